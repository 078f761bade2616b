"""The live history, for a person at a terminal."""

from typing import TYPE_CHECKING, Any

from delphic.cli.forecast_view import headline
from delphic.cli.terminal import say, show_table

if TYPE_CHECKING:
    from delphic.live.history import HistoryLine


def show_history(positions: "list[HistoryLine]", score: dict[str, Any]) -> None:
    if not positions:
        say("There are no forecasts yet. Make one with `delphic forecast`.")
        return
    lines = [
        [
            one.question.id,
            f"{one.as_of:%Y-%m-%d}",
            " ".join(one.question.question.split())[:70],
            headline(one.probabilities, 1) if one.probabilities else "",
            (one.outcome or one.status)[:40] + (" (late)" if one.late else ""),
            *(f"{scored.brier:.3f}" if scored else "" for scored in (one.score, one.market)),
        ]
        for one in positions
    ]
    show_table([["Id", "As of", "Question", "Forecast", "Outcome", "Brier", "Market"], *lines])
    say("\n" + ", ".join(f"{score[status]} {status}" for status in ("open", "resolved", "void", "failed")) + ".")
    for heading, part in (
        ("Brier", score),
        ("Made after the outcome was known, so scored apart: Brier", score["late"]),
    ):
        market = part["market"]
        if part["n"]:
            say(f"{heading} {part['brier']:.4f} over {part['n']} question(s).")
        if market["n"]:
            say(f"On the {market['n']} priced: {market['our_brier']:.4f}; the market scored {market['brier']:.4f}.")
