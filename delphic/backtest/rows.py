"""One scored row for each attempt in a run's ledger."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any

from delphic.domain.forecast import Forecast, Usage, answer_of
from delphic.domain.question import Probabilities, Question
from delphic.domain.resolution import Resolution, Result
from delphic.domain.scoring import Scored
from delphic.domain.spaces import Answer, AnyOf, Pair
from delphic.domain.spaces.scale_scores import ScaleScore
from delphic.ledger import Entry


@dataclass(frozen=True, slots=True)
class ScoredAttempt:
    """A list of outcomes has a `score`, and a number or date a `scale_score`, unless it failed or is unresolved.

    `errors[round][agent]` are an agent's errors, by outcome.
    """

    arm: str
    seed: int
    key: str
    question: Question
    as_of: datetime
    period: str
    subcategory: str | None
    answer: Answer | None
    resolution: Resolution | None
    score: Scored | None
    scale_score: ScaleScore | None
    market: Scored | None
    errors: dict[int, dict[int, list[float]]]
    usage: Usage | None
    searched: bool
    profiles: frozenset[str]
    error: str | None

    @property
    def loss(self) -> float | None:
        """Brier or CRPS, which are never to be averaged together."""
        score = self.score or self.scale_score
        return score.loss if score else None

    def flat(self, *, numeric: bool) -> dict[str, Any]:
        """As a row of a table. The probability is that of Yes or, in a list, of the likeliest outcome."""
        given, question = self.answer, self.question
        label = likeliest(question, given) if given and not question.kind else None
        happened = self.resolution.known() if self.resolution else {}
        return {
            "arm": self.arm,
            "id": question.id,
            "question": question.question,
            "as_of": self.as_of.isoformat(),
            "period": self.period,
            "source": question.source or None,
            "subcategory": self.subcategory,
            "outcome": label,
            "probability": given[label] if given and label else None,
            "happened": happened.get(label) if label else None,
            "brier": self.score and self.score.brier,
            "log_score": self.score and self.score.log_score,
            "market_brier": self.market and self.market.brier,
            "calls": self.usage and self.usage["calls"],
            "cost_usd": self.usage and self.usage["cost_usd"],
            "error": self.error,
            "seed": self.seed,
        } | (self._numeric_columns() if numeric else {})

    def _numeric_columns(self) -> dict[str, Any]:
        quantiles, score = (self.answer if self.question.kind else None) or {}, self.scale_score
        known = self.resolution.known() if self.resolution and self.question.kind else {}
        return {
            "kind": self.question.kind,
            **{name: quantiles.get(level) for name, level in (("p10", "0.1"), ("median", "0.5"), ("p90", "0.9"))},
            "value": next(iter(known.values()), None),
            "crps": score and score.crps,
            "range_log_score": score and score.log_score,
            "rank": score and score.rank,
        }


def likeliest(question: Question, probabilities: Probabilities) -> str:
    """Yes or, in a list, the likeliest outcome."""
    return max(filter(probabilities.__contains__, question.choices.scored), key=probabilities.__getitem__)


def row_of(entry: Entry, arm: str, seed: int, resolution: Resolution | None, starts: list[datetime]) -> ScoredAttempt:
    forecast, question = entry.forecast, entry.question
    answer = answer_of(forecast) if forecast else None
    if answer and resolution and len(answer) < len(question.outcomes):
        # A recording may lack rows of a list. It is scored on the others, as are the baselines beside it.
        answered = {label: one for label, one in resolution.results.items() if label in answer}
        resolution = resolution.model_copy(update={"results": answered})
    results = resolution.known() if resolution else {}
    score = question.space.score(answer, results) if answer and results else None
    return ScoredAttempt(
        arm=arm,
        seed=seed,
        key=entry.key,
        question=question.model_copy(update={"description": ""}),
        as_of=entry.as_of,
        period=f"{starts[bisect_right(starts, entry.as_of) - 1]:%Y-%m-%d}",
        subcategory=forecast["subcategory"] if forecast else None,
        answer=answer,
        resolution=resolution,
        score=score if isinstance(score, Scored) else None,
        scale_score=score if isinstance(score, ScaleScore) else None,
        market=question.space.score_price(question.market, results),
        errors=_errors(question, forecast, results) if forecast and isinstance(score, Scored) else {},
        usage=forecast["usage"] if forecast else None,
        profiles=frozenset(model["profile"] for model in forecast["models"] or ()) if forecast else frozenset(),
        searched=bool(forecast and forecast["research"]),
        error=entry.error,
    )


def base_rate_scores(rows: Sequence[ScoredAttempt]) -> dict[str, Scored]:
    """By row key: the score of always answering with how often this source's outcomes have happened so far."""
    resolved = [
        (row, row.resolution) for row in rows if row.resolution and row.resolution.results and not row.question.kind
    ]
    outcomes: dict[str, dict[tuple[str, str], Result]] = defaultdict(dict)
    for row, resolution in resolved:
        question = row.question
        if isinstance(question.choices, Pair | AnyOf):
            labels = resolution.results.keys() & question.choices.scored
            outcomes[question.source] |= {(question.key, label): resolution.results[label] for label in labels}
    events = {
        source: sorted((one.known_at, bool(one.happened)) for one in some.values()) for source, some in outcomes.items()
    }
    hits = {source: list(accumulate((happened for _, happened in some), initial=0)) for source, some in events.items()}

    scores = {}
    for row, resolution in resolved:
        source, space = row.question.source, row.question.choices
        rate = 1 / len(space.labels)
        if isinstance(space, Pair | AnyOf):
            known = bisect_right(events[source], (row.as_of, True))
            rate = (hits[source][known] + 1) / (known + 2)
        scores[row.key] = space.score(space.completed(dict.fromkeys(space.scored, rate)), resolution.known())
    return scores


def _errors(question: Question, forecast: Forecast, results: Mapping[str, bool]) -> dict[int, dict[int, list[float]]]:
    labels = [label for label in question.choices.scored if label in results]
    errors: dict[int, dict[int, list[float]]] = defaultdict(dict)
    for turn in forecast["panel"]:
        errors[turn["round"]][turn["agent"]] = [turn["probabilities"][label] - results[label] for label in labels]
    return errors
