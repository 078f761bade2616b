"""The live ledger at a glance: each question's forecast, and the running score against the market."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from delphic.domain.question import Probabilities, Question
from delphic.domain.resolution import Resolution
from delphic.domain.scoring import Scored, mean_scores
from delphic.ledger import Entry
from delphic.runtime.workspace import Workspace


@dataclass(frozen=True, slots=True)
class HistoryLine:
    """A question and the forecast that counts: the last one made before it resolved.

    If there is only one made afterwards, it is `late`, and is scored apart.
    """

    key: str
    question: Question
    as_of: datetime
    status: Literal["open", "resolved", "void", "failed"]
    probabilities: Probabilities | None
    outcome: str | None
    late: bool
    score: Scored | None
    market: Scored | None
    error: str | None

    def flat(self) -> dict[str, Any]:
        return {
            "id": self.question.id,
            "question": self.question.question,
            "as_of": self.as_of.isoformat(),
            "status": self.status,
            "probabilities": self.probabilities,
            "market": self.question.market,
            "outcome": self.outcome,
            "late": self.late,
            "brier": self.score and self.score.brier,
            "market_brier": self.market and self.market.brier,
            "error": self.error,
        }


def positions(workspace: Workspace) -> list[HistoryLine]:
    """Newest first."""
    ledger = workspace.ledger
    resolutions = ledger.resolutions({one.question_key for one in ledger.answered(arm=workspace.arm)})
    counting: dict[str, HistoryLine] = {}
    for entry in ledger.entries(arm=workspace.arm):
        key = entry.question.key
        position, earlier = _position(entry, resolutions.get(key)), counting.get(key)
        if not earlier or earlier.error or not (position.error or position.late):
            counting[key] = position
    return sorted(counting.values(), key=lambda position: position.as_of, reverse=True)


def running_score(all_positions: list[HistoryLine]) -> dict[str, Any]:
    def scores(some: list[HistoryLine]) -> dict[str, Any]:
        priced = [one for one in some if one.market and one.score]
        ours = mean_scores([one.score for one in priced if one.score])
        market = mean_scores([one.market for one in priced if one.market]) | {"our_brier": ours["brier"]}
        return mean_scores([one.score for one in some if one.score]) | {"market": market}

    counts = {
        status: sum(one.status == status for one in all_positions) for status in ("open", "resolved", "void", "failed")
    }
    late = scores([one for one in all_positions if one.late])
    return counts | scores([one for one in all_positions if not one.late]) | {"late": late}


def _position(entry: Entry, resolution: Resolution | None) -> HistoryLine:
    question, forecast = entry.question, entry.forecast
    results = resolution.known() if resolution and forecast else {}
    void = bool(resolution and resolution.void)
    return HistoryLine(
        key=entry.key,
        question=question.model_copy(update={"description": ""}),
        as_of=entry.as_of,
        status="failed" if not forecast else "void" if void else "resolved" if results else "open",
        probabilities=forecast["probabilities"] if forecast else None,
        outcome=question.space.in_words(results) if results else None,
        late=bool(resolution and resolution.known(entry.as_of)),
        score=question.space.score(forecast["probabilities"], results) if forecast and results else None,
        market=question.space.score_price(question.market, results),
        error=entry.error,
    )
