"""Scores of probabilities against what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

_BINS = 10


def brier(probabilities: dict[str, float], results: Mapping[str, bool]) -> float:
    """The mean over resolved outcomes, which for yes/no is the usual Brier score."""
    return fmean((probabilities[label] - happened) ** 2 for label, happened in results.items())


@dataclass(frozen=True, slots=True)
class Scored:
    """One question's scores, and the (probability, happened) pairs that calibration is measured on."""

    brier: float
    log_score: float
    accuracy: float
    pairs: list[tuple[float, bool]]

    @property
    def loss(self) -> float:
        return self.brier


def reliability(pairs: Sequence[tuple[float, bool]]) -> list[dict[str, float]]:
    """Ten bins of equal width, closed on the left; the empty ones are left out."""
    bins: dict[int, list[tuple[float, bool]]] = {}
    for pair in pairs:
        bins.setdefault(min(int(pair[0] * _BINS), _BINS - 1), []).append(pair)
    return [
        {"predicted": fmean(p for p, _ in members), "observed": fmean(y for _, y in members), "n": len(members)}
        for _, members in sorted(bins.items())
    ]


def ece(pairs: Sequence[tuple[float, bool]]) -> float:
    return sum(one["n"] * abs(one["observed"] - one["predicted"]) for one in reliability(pairs)) / len(pairs)


def auc(pairs: Sequence[tuple[float, bool]]) -> float | None:
    """The chance that an outcome that happened was given more than one that did not. None without both."""
    if len({happened for _, happened in pairs}) < 2:
        return None
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score([happened for _, happened in pairs], [probability for probability, _ in pairs]))


def summarise(scores: Sequence[Scored]) -> dict[str, Any]:
    """Every measure. `mean_scores` is much quicker to load."""
    return mean_scores(scores) | {"auc": auc([pair for one in scores for pair in one.pairs])}


def mean_scores(scores: Sequence[Scored]) -> dict[str, Any]:
    """Means over questions. `row_brier` weighs each outcome equally instead, as ForecastBench does."""
    if not scores:
        return {"n": 0, "rows": 0} | dict.fromkeys(("brier", "row_brier", "log_score", "ece", "accuracy"))
    pairs = [pair for one in scores for pair in one.pairs]
    return {
        "n": len(scores),
        "rows": len(pairs),
        "brier": fmean(one.brier for one in scores),
        "row_brier": fmean((probability - happened) ** 2 for probability, happened in pairs),
        "log_score": fmean(one.log_score for one in scores),
        "ece": ece(pairs),
        "accuracy": fmean(one.accuracy for one in scores),
    }
