"""A tick or a round, for a person at a terminal or reading a log."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from delphic.cli.printer import in_brief
from delphic.cli.terminal import emit, mention, report_unread, say, spelled_usage
from delphic.domain.forecast import Forecast, total_usage
from delphic.models.profiles import caveats_among

if TYPE_CHECKING:
    from delphic.live.rounds import Round
    from delphic.live.tick import Handled, Tick


@dataclass(frozen=True)
class TickView:
    """`posts` is whether the venue takes forecasts at all."""

    posts: bool
    submit: bool
    as_json: bool

    def take(self, handled: "Handled") -> None:
        question, forecast = handled.question, handled.forecast
        if self.as_json:
            emit({"id": question.id} | {name: value for name, value in vars(handled).items() if name != "question"})
        elif forecast:
            say(in_brief(question, forecast) + self._fate(handled))

    def close(self, tick: "Tick") -> None:
        report_unread(tick.failures, {})
        for note in tick.notes:
            mention(note)
        _mention_caveats([one.forecast for one in tick.handled if one.forecast and one.is_new])
        tell = mention if self.as_json else say
        if tick.synced.checked:
            learned = f"; learned from {tick.revision['questions']}" if tick.revision else ""
            tell(f"Checked {tick.synced.checked} earlier question(s): {len(tick.synced.resolved)} resolved{learned}.")
        counts = [f"{tick.done} already done", f"{sum(one.is_new for one in tick.handled)} forecast"]
        if self.submit:
            counts.append(f"{sum(one.commented for one in tick.handled)} posted with a comment")
        if failed := sum(one.error is not None for one in tick.handled):
            counts.append(f"{failed} failed")
        tell(f"{tick.open} open: {', '.join(counts)}. {spelled_usage(tick.usage)}")
        if self.posts and not self.submit and any(one.forecast for one in tick.handled):
            tell("Nothing was posted. Add --submit to post these forecasts, each with a private comment.")

    def _fate(self, handled: "Handled") -> str:
        if not self.submit:
            return "  (would be posted)" if self.posts else ""
        if handled.posted:
            return "  (posted)" if handled.commented else "  (posted; the next tick adds its comment)"
        return "  (not posted)" if handled.error else "  (not posted: the account has just forecast it)"


def show_round(result: "Round", path: Path, as_json: bool) -> None:
    report_unread(result.errors, {})
    _mention_caveats([one.forecast for one in result.attempts if one.forecast])
    if not result.is_live:
        mention(f"This round was due on {result.due}, so it was forecast as of that day, and not live.")
    if result.missing:
        mention(
            f"{result.missing} of {result.questions} questions have no forecast, and so no row. ForecastBench counts "
            "a missing row as 0.5, and leaves out a set that lacks over 5%. Run the same command again to add them."
        )
    rows = len(result.submission["forecasts"])
    usage = total_usage(one.forecast["usage"] for one in result.attempts if one.forecast and not one.stored)
    if as_json:
        emit({"file": str(path) if rows else None, "rows": rows, "missing": result.missing, "usage": usage})
    elif rows:
        say(f"Wrote {rows:,} rows to {path}. {spelled_usage(usage)}")


def _mention_caveats(forecasts: list[Forecast]) -> None:
    for caveat in sorted(caveats_among(note for forecast in forecasts for note in forecast["notes"])):
        mention(caveat)
