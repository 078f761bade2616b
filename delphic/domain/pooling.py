"""From several agents' probabilities to one."""

import math
import statistics
from collections.abc import Callable, Sequence

# Keeps the logit of a reply of 0 or 1 finite.
EPSILON = 1e-4


def clipped(probability: float) -> float:
    return min(max(probability, EPSILON), 1 - EPSILON)


def logit(probability: float) -> float:
    probability = clipped(probability)
    return math.log(probability / (1 - probability))


def sigmoid(log_odds: float) -> float:
    return 0.5 * (1 + math.tanh(log_odds / 2))


def normalised(probabilities: dict[str, float]) -> dict[str, float]:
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
