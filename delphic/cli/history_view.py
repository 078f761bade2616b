"""The live history, for a person at a terminal."""

from collections import Counter
from typing import Any

from delphic.cli.terminal import say, show_table
from delphic.domain.scoring import Scored
from delphic.domain.spaces.scale_scores import ScaleScore
from delphic.live.history import STATUSES, HistoryLine


def show_history(lines: list[HistoryLine], score: dict[str, Any]) -> None:
    if not lines:
        say("There are no forecasts yet. Make one with `delphic forecast`.")
        return
    uses = Counter(one.question.id for one in lines)
    rows = [_cells(one, id_is_shared=uses[one.question.id] > 1) for one in lines]
    columns = [name for name in rows[0] if any(row[name] for row in rows)]
    show_table([columns, *([row[name] for name in columns] for row in rows)])
    say("\n" + ", ".join(f"{score[status]} {status}" for status in STATUSES) + ".")
    for sentence in _sentences(score):
        say(sentence)
    if late := _sentences(score["late"]):
        say("\nMade when the outcome may have been known (late), so scored apart:")
        say(" ".join(late))


def _cells(line: HistoryLine, *, id_is_shared: bool) -> dict[str, str]:
    question, score = line.question, line.score
    marks = " (late)" * line.late + " (corrected)" * bool(line.replaced)
    return {
        "Id": question.id,
        "Key": question.key if id_is_shared else "",
        "As of": f"{line.as_of:%Y-%m-%d}",
        "Question": " ".join(question.question.split())[:70],
        "Forecast": question.space.headline(line.answer)[:60] if line.answer else "",
        "Outcome": (line.outcome or line.status)[:40] + marks,
        "Brier": f"{score.brier:.3f}" if isinstance(score, Scored) else "",
        "Market": f"{line.market.brier:.3f}" if line.market else "",
        "CRPS": f"{score.crps:.3f}" if isinstance(score, ScaleScore) else "",
        "Baseline": "" if line.baseline_score is None else f"{line.baseline_score:+.1f}",
        "Peer": "" if line.peer_score is None else f"{line.peer_score:+.1f}",
    }


def _sentences(score: dict[str, Any]) -> list[str]:
    market, numeric, said = score["market"], score["numeric"], []
    if score["n"]:
        said.append(f"Brier {score['brier']:.4f} over {score['n']} question(s), log score {score['log_score']:.4f}.")
    if market["n"]:
        said.append(f"On the {market['n']} priced: {market['our_brier']:.4f}; the market scored {market['brier']:.4f}.")
    if numeric["n"]:
        held = f"the 80% interval held {numeric['cover_80']:.0%} of outcomes"
        said.append(f"CRPS {numeric['crps']:.4f} over {numeric['n']} numeric question(s); {held}.")
    for name, part in ("Baseline score", score["baseline"]), ("Metaculus's peer score", score["peer"]):
        if part["n"]:
            said.append(f"{name} {part['mean']:+.1f} over {part['n']} (higher is better).")
    return said
