"""From several agents' probabilities to one."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from delphic.domain.errors import ForecastError

if TYPE_CHECKING:
    from delphic.domain.question import Probabilities, Question

# Keeps the logit of a reply of 0 or 1 finite.
EPSILON = 1e-4


def clipped(probability: float) -> float:
    return min(max(probability, EPSILON), 1 - EPSILON)


def logit(probability: float) -> float:
    probability = clipped(probability)
    return math.log(probability / (1 - probability))


def sigmoid(log_odds: float) -> float:
    return 0.5 * (1 + math.tanh(log_odds / 2))


def normalised(probabilities: Probabilities) -> Probabilities:
    total = sum(probabilities.values())
    return {label: probability / total for label, probability in probabilities.items()}


def confidence_pool(probabilities: Sequence[float]) -> float:
    """InfoDelphi's pool: the mean logit, each weighted by its own size."""
    logits = [logit(probability) for probability in probabilities]
    weight = sum(map(abs, logits))
    return sigmoid(sum(abs(value) * value for value in logits) / weight) if weight else 0.5


POOLS: dict[str, Callable[[Sequence[float]], float]] = {
    "confidence": confidence_pool,
    "mean": statistics.fmean,
    "median": statistics.median,
}


def pool(answers: Sequence[Probabilities], method: str, *, exclusive: bool) -> Probabilities:
    """Pool each outcome by itself, then restore a sum of 1 if exactly one outcome will happen."""
    pooled = {
        label: min(max(POOLS[method]([answer[label] for answer in answers]), EPSILON), 1 - EPSILON)
        for label in answers[0]
    }
    return normalised(pooled) if exclusive else pooled


def spread(answers: Sequence[Probabilities]) -> float:
    """The widest disagreement on any outcome."""
    by_outcome = ([answer[label] for answer in answers] for label in answers[0])
    return round(max(max(values) - min(values) for values in by_outcome), 9)


def checked(question: Question, given: Any, maker: str) -> Probabilities:
    """Probabilities from a node or graph that may be a user's, or an error that names it."""
    try:
        probabilities = {label: float(given[label]) for label in question.outcomes}
    except (KeyError, TypeError, ValueError, IndexError):
        raise ForecastError(f"{maker} must give a probability for each outcome, keyed by its label.") from None
    total = sum(probabilities.values())
    if not all(0 <= probability <= 1 for probability in probabilities.values()) or (question.exclusive and not total):
        raise ForecastError(f"{maker} gave numbers that are not probabilities: {probabilities}")
    return normalised(probabilities) if question.exclusive and not math.isclose(total, 1) else probabilities
