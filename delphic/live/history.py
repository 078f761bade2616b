"""The live ledger at a glance: each occasion's forecast, beside its outcome."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean
from typing import Any, Literal, NamedTuple

from delphic.domain.forecast import answer_of
from delphic.domain.question import Question
from delphic.domain.resolution import Resolution
from delphic.domain.scoring import Scored, mean_scores
from delphic.domain.spaces import Answer
from delphic.domain.spaces.scale_scores import ScaleScore, mean_scale_scores
from delphic.ledger import Entry
from delphic.ledger.rows import Answered, Replaced
from delphic.live.matching import in_words
from delphic.runtime.workspace import Workspace

STATUSES = "open", "resolved", "void", "failed"
_READ_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class HistoryLine:
    """An occasion and the forecast that counts: the last one really made before it resolved.

    If there are only later ones, it is `late`, and is scored apart.
    """

    key: str
    question: Question
    as_of: datetime
    made_at: datetime | None
    status: Literal["open", "resolved", "void", "failed"]
    answer: Answer | None
    outcome: str | None
    late: bool
    score: Scored | ScaleScore | None
    market: Scored | None
    peer_score: float | None
    replaced: list[Replaced]
    error: str | None

    @property
    def baseline_score(self) -> float | None:
        """Metaculus's formulas: 0 is a flat forecast's, and higher is better."""
        if self.score is None or self.score.log_score is None:
            return None
        if self.question.kind:
            return -50 * self.score.log_score
        options = len(self.question.outcomes) if self.question.exclusive else 2
        return 100 * (1 - self.score.log_score / math.log(options))

    def flat(self) -> dict[str, Any]:
        question, score = self.question, self.score
        return {
            "id": question.id,
            "question_key": question.key,
            "question": question.question,
            "as_of": self.as_of.isoformat(),
            "made_at": self.made_at and self.made_at.isoformat(),
            "status": self.status,
            "probabilities": None if question.kind else self.answer,
            "quantiles": self.answer if question.kind else None,
            "market": question.market,
            "outcome": self.outcome,
            "late": self.late,
            "brier": score.brier if isinstance(score, Scored) else None,
            "market_brier": self.market and self.market.brier,
            "crps": score.crps if isinstance(score, ScaleScore) else None,
            "log_score": score and score.log_score,
            "baseline_score": self.baseline_score,
            "peer_score": self.peer_score,
            "replaced": [
                {"outcome": in_words(question, one.resolution), "until": one.at.isoformat()} for one in self.replaced
            ],
            "error": self.error,
        }


class LiveHistory:
    """Only the lines that are asked for are read. `attempts` are by occasion, in the order first asked."""

    def __init__(self, workspace: Workspace) -> None:
        self.ledger, self.arm = workspace.ledger, workspace.arm
        self.attempts: dict[str, list[Answered]] = defaultdict(list)
        for one in self.ledger.attempts(self.arm):
            self.attempts[one.question_key].append(one)
        self.peer, self._replaced = self.ledger.peer_scores(), self.ledger.replaced()

    def latest(self, limit: int | None = None) -> list[HistoryLine]:
        """The occasions that were asked last, newest first."""
        keys = sorted(self.attempts, key=lambda key: self.attempts[key][-1].as_of, reverse=True)[:limit]
        lines = [
            line for at in range(0, len(keys), _READ_AT_ONCE) for line in self.lines(keys[at : at + _READ_AT_ONCE])
        ]
        return sorted(lines, key=lambda line: line.as_of, reverse=True)

    def lines(self, keys: list[str]) -> Iterator[HistoryLine]:
        ledger, resolutions = self.ledger, self.ledger.resolutions(keys)
        made = {key: [one for one in self.attempts[key] if one.setup] or self.attempts[key][-1:] for key in keys}
        updated = [forecasts[-1].key for key, forecasts in made.items() if len(forecasts) > 1 and key in resolutions]
        counting = {key: forecasts[-1].key for key, forecasts in made.items()}
        for question in ledger.asked(updated):
            counting[question.key] = resolutions[question.key].counting(question, made[question.key]).key
        entries = ledger.entries_by_key(list(counting.values()))
        for key in keys:
            yield _line(entries[counting[key]], resolutions.get(key), self.peer.get(key), self._replaced.get(key, []))


class LineScores(NamedTuple):
    """What the running score needs of a line."""

    status: str
    late: bool
    baseline_score: float | None
    peer_score: float | None
    score: Scored | ScaleScore | None
    market: Scored | None


def running_score(lines: Sequence[HistoryLine | LineScores]) -> dict[str, Any]:
    """The counts, and the scores of lists of outcomes. Those of `numeric` questions and `late` forecasts are apart."""
    counts = {status: sum(one.status == status for one in lines) for status in STATUSES}
    late = _scores([one for one in lines if one.late])
    return counts | _scores([one for one in lines if not one.late]) | {"late": late}


def _scores(lines: Sequence[HistoryLine | LineScores]) -> dict[str, Any]:
    listed = [(one.score, one.market) for one in lines if isinstance(one.score, Scored)]
    ours = _mean([score.brier for score, market in listed if market])["mean"]
    return mean_scores([score for score, _ in listed]) | {
        "market": mean_scores([market for _, market in listed if market]) | {"our_brier": ours},
        "numeric": mean_scale_scores([one.score for one in lines if isinstance(one.score, ScaleScore)]),
        "baseline": _mean([one.baseline_score for one in lines]),
        "peer": _mean([one.peer_score for one in lines]),
    }


def _mean(values: list[float | None]) -> dict[str, Any]:
    given = [value for value in values if value is not None]
    return {"n": len(given), "mean": fmean(given) if given else None}


def _line(entry: Entry, resolution: Resolution | None, peer: float | None, replaced: list[Replaced]) -> HistoryLine:
    question, answer = entry.question, answer_of(entry.forecast) if entry.forecast else None
    resolution = resolution or Resolution()
    narrowed = resolution.narrowed(question) if answer else Resolution()
    foreseen = narrowed.foreseen(question, entry.as_of, entry.made_at)
    results, space = foreseen or narrowed.known(), question.space
    return HistoryLine(
        key=entry.key,
        question=question.model_copy(update={"description": ""}),
        as_of=entry.as_of,
        made_at=entry.made_at,
        status="failed" if not answer else "void" if resolution.void else "resolved" if results else "open",
        answer=answer,
        outcome=space.in_words(resolution.known()) if results else None,
        late=bool(results and not foreseen),
        score=space.score(answer, results) if answer and results else None,
        market=space.score_price(question.market, results),
        peer_score=peer,
        replaced=replaced,
        error=entry.error,
    )
