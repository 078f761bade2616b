"""Paired differences between arms, and how diverse a panel is."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from delphic.backtest.rows import ScoredAttempt

Floats = NDArray[np.float64]

_RESAMPLES = 2000
_FEWEST_CLUSTERS = 5


def paired(arms: Mapping[str, Sequence[ScoredAttempt]]) -> list[dict[str, Any]]:
    """Brier of `arm` minus that of `against`, on the questions that all arms answered, with a 95% interval.

    Askings of one question move together, and so do the questions of one day. Each grouping is resampled whole, and the
    interval spans both. An arm's Brier is the mean of its seeds, which are resampled too.
    """
    scored: dict[tuple[str, int], dict[str, ScoredAttempt]] = {}
    for name, attempts in arms.items():
        for row in attempts:
            if row.score:
                scored.setdefault((name, row.seed), {})[row.question.key] = row
    seeds = {name: sorted(seed for arm, seed in scored if arm == name) for name in arms}
    if len(arms) < 2 or not all(seeds.values()):
        return []
    common = sorted(set.intersection(*map(set, scored.values())))
    if not common:
        return []
    rows = list(map(next(iter(scored.values())).__getitem__, common))
    briers = {
        name: np.array([[scored[name, seed][key].score.brier for seed in seeds[name]] for key in common])  # type: ignore[union-attr]
        for name in arms
    }
    groupings = [row.question.subject for row in rows], [row.as_of.date() for row in rows]
    resampled = [means for clusters in groupings if (means := _resampled_means(briers, seeds, clusters))]

    comparisons = []
    for against, arm in combinations(arms, 2):
        ends = [np.quantile(means[arm] - means[against], [0.025, 0.975]) for means in resampled]
        comparisons.append(
            {
                "arm": arm,
                "against": against,
                "n": len(common),
                "difference": float(np.mean(briers[arm].mean(axis=1) - briers[against].mean(axis=1))),
                "low": float(np.min(ends)) if ends else None,
                "high": float(np.max(ends)) if ends else None,
                "failed": {name: sum(bool(row.error) for row in arms[name]) for name in (arm, against)},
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


def _resampled_means(
    briers: Mapping[str, Floats], seeds: Mapping[str, list[int]], clusters: Sequence[Hashable]
) -> dict[str, Floats]:
    """Each arm's mean in every draw, from its Briers by question and seed. Empty if the clusters are too few."""
    numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
    if len(numbers) < _FEWEST_CLUSTERS:
        return {}
    members, columns = np.array([numbers[cluster] for cluster in clusters]), np.hstack(list(briers.values()))
    sums, sizes = np.zeros((len(numbers), columns.shape[1])), np.bincount(members)
    np.add.at(sums, members, columns)
    random = np.random.default_rng(0)
    draws = (random.integers(len(numbers), size=len(numbers)) for _ in range(_RESAMPLES))
    means = np.array([sums[draw].sum(axis=0) / sizes[draw].sum() for draw in draws])
    by_arm = np.hsplit(means, np.cumsum([len(seeds[name]) for name in briers])[:-1])
    return {name: _over_drawn_seeds(some, seeds[name]) for name, some in zip(briers, by_arm, strict=True)}


def _over_drawn_seeds(means: Floats, seeds: list[int]) -> Floats:
    # Arms on the same seeds share samples, so they get the same draws.
    drawn = np.random.default_rng([1, *seeds]).integers(len(seeds), size=means.shape)
    averaged: Floats = np.take_along_axis(means, drawn, axis=1).mean(axis=1)
    return averaged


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
