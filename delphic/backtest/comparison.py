"""Paired differences between arms, and how diverse a panel is."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from delphic.backtest.rows import ScoredAttempt

_RESAMPLES = 2000
_FEWEST_CLUSTERS = 5


def paired(arms: Mapping[str, Sequence[ScoredAttempt]]) -> list[dict[str, Any]]:
    """Brier of `arm` minus that of `against`, on the questions that all arms answered, with a 95% interval.

    Askings of one question move together, and so do the questions of one day. Each grouping is resampled whole, and the
    interval spans both.
    """
    scored = [{row.question.key: row for row in rows if row.score} for rows in arms.values()]
    common = sorted(set.intersection(*map(set, scored)))
    if len(arms) < 2 or not common:
        return []
    briers = np.array([[rows[key].score.brier for rows in scored] for key in common])  # type: ignore[union-attr]
    rows = [scored[0][key] for key in common]
    by_subject = _resampled_means(briers, [row.question.subject for row in rows])
    by_day = _resampled_means(briers, [row.as_of.date() for row in rows])
    resampled = [means for means in (by_subject, by_day) if means is not None]

    names, comparisons = list(arms), []
    for against, arm in combinations(range(len(names)), 2):
        ends = [np.quantile(means[:, arm] - means[:, against], [0.025, 0.975]) for means in resampled]
        comparisons.append(
            {
                "arm": names[arm],
                "against": names[against],
                "n": len(common),
                "difference": float(np.mean(briers[:, arm] - briers[:, against])),
                "low": float(np.min(ends)) if ends else None,
                "high": float(np.max(ends)) if ends else None,
                "failed": {names[one]: sum(bool(row.error) for row in arms[names[one]]) for one in (arm, against)},
            }
        )
    return comparisons


def diversity(rows: Sequence[ScoredAttempt]) -> list[dict[str, Any]]:
    """For each round: the mean correlation of two agents' errors, their variance, and how much of it has gone.

    The share removed compares a round with round 1 on the same questions, since some stop early.
    """
    rounds = []
    for number in sorted({number for row in rows for number in row.errors}):
        reached = [row.errors for row in rows if len(row.errors.get(number, ())) > 1 and 1 in row.errors]
        if not reached:
            continue
        first, variance = (fmean(_variance(errors[one]) for errors in reached) for one in (1, number))
        rounds.append(
            {
                "round": number,
                "n": len(reached),
                "error_correlation": _mean_correlation([errors[number] for errors in reached]),
                "variance": variance,
                "variance_removed": 1 - variance / first if first > 1e-12 else None,
            }
        )
    return rounds


def _resampled_means(briers: NDArray[np.float64], clusters: Sequence[Hashable]) -> NDArray[np.float64] | None:
    numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
    if len(numbers) < _FEWEST_CLUSTERS:
        return None
    members = np.array([numbers[cluster] for cluster in clusters])
    sums, sizes = np.zeros((len(numbers), briers.shape[1])), np.bincount(members)
    np.add.at(sums, members, briers)
    random = np.random.default_rng(0)
    draws = (random.integers(len(numbers), size=len(numbers)) for _ in range(_RESAMPLES))
    return np.array([sums[draw].sum(axis=0) / sizes[draw].sum() for draw in draws])


def _variance(by_agent: dict[int, list[float]]) -> float:
    return float(np.var(list(by_agent.values()), axis=0).mean())


def _mean_correlation(questions: list[dict[int, list[float]]]) -> float | None:
    correlations = []
    for pair in combinations(sorted({agent for by_agent in questions for agent in by_agent}), 2):
        both = [by_agent for by_agent in questions if by_agent.keys() >= set(pair)]
        errors = np.array([[error for by_agent in both for error in by_agent[agent]] for agent in pair])
        if errors.shape[1] > 2 and errors.std(axis=1).min() > 1e-9:
            correlations.append(float(np.corrcoef(errors)[0, 1]))
    return fmean(correlations) if correlations else None
