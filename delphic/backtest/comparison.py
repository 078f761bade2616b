"""Paired differences between arms, and how diverse a panel is."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from delphic.backtest.rows import ScoredAttempt
from delphic.domain.scoring import brier

Floats = NDArray[np.float64]

_RESAMPLES = 2000
_FEWEST_CLUSTERS = 5


def paired(arms: Mapping[str, Sequence[ScoredAttempt]], recordings: Collection[str] = ()) -> list[dict[str, Any]]:
    """The `score` of `arm` minus that of `against`, with a 95% interval: Brier on lists, and apart, CRPS on scales.

    Arms that were run are compared on the questions that all of them answered, and a recording with each other arm on
    the rows that both have.
    """
    lists = {name: [row for row in rows if not row.question.kind] for name, rows in arms.items()}
    scales = {name: [row for row in rows if row.question.kind] for name, rows in arms.items()}
    by_score = ("brier", lists), ("crps", scales)
    return [one | {"score": score} for score, some in by_score for one in _every_pair(some, recordings)]


def _every_pair(arms: Mapping[str, Sequence[ScoredAttempt]], recordings: Collection[str]) -> list[dict[str, Any]]:
    run = {name: rows for name, rows in arms.items() if name not in recordings}
    found = _compared(run) if len(run) > 1 else {}
    for pair in combinations(arms, 2):
        if not run.keys() >= set(pair):
            found |= _compared({name: arms[name] for name in pair})
    return [found[pair] for pair in combinations(arms, 2) if pair in found]


def _compared(arms: Mapping[str, Sequence[ScoredAttempt]]) -> dict[tuple[str, str], dict[str, Any]]:
    """Each pair of these arms, on the outcomes that every seed of them all was scored on.

    Askings of one question move together, and so do the questions of one day. Each grouping is resampled whole, and the
    interval spans both. An arm's score is the mean of its seeds, which are resampled too.
    """
    seeds = {name: sorted({row.seed for row in rows if row.loss is not None}) for name, rows in arms.items()}
    by_question: dict[str, dict[tuple[str, int], ScoredAttempt]] = defaultdict(dict)
    for name, attempts in arms.items():
        for row in attempts:
            if row.loss is not None:
                by_question[row.question.key][name, row.seed] = row
    runs = [(name, seed) for name in arms for seed in seeds[name]]
    whole = [[found[run] for run in runs] for _, found in sorted(by_question.items()) if len(found) == len(runs)]
    common = [(rows[0], shared) for rows in whole if (shared := _shared_losses(rows))]
    if not common or not all(seeds.values()):
        return {}
    columns = np.array([shared for _, shared in common])
    losses = dict(zip(arms, _by_arm(columns, seeds), strict=True))
    groupings = [row.question.subject for row, _ in common], [row.as_of.date() for row, _ in common]
    resampled = [means for clusters in groupings if (means := _resampled_means(columns, seeds, clusters))]

    comparisons = {}
    for against, arm in combinations(arms, 2):
        ends = [np.quantile(means[arm] - means[against], [0.025, 0.975]) for means in resampled]
        comparisons[against, arm] = {
            "arm": arm,
            "against": against,
            "n": len(common),
            "difference": float(np.mean(losses[arm].mean(axis=1) - losses[against].mean(axis=1))),
            "low": float(np.min(ends)) if ends else None,
            "high": float(np.max(ends)) if ends else None,
            "failed": {name: sum(bool(row.error) for row in arms[name]) for name in (arm, against)},
        }
    return comparisons


def _shared_losses(rows: Sequence[ScoredAttempt]) -> list[float]:
    """Each attempt's loss on the outcomes that all of them answered. Empty if there is none."""
    if rows[0].question.kind:
        return [row.scale_score.crps for row in rows if row.scale_score]
    known = [row.resolution.known() for row in rows if row.resolution]
    shared = {label: happened for label, happened in known[0].items() if all(label in one for one in known)}
    return [brier(row.answer, shared) for row in rows if row.answer and shared]


def _by_arm(columns: Floats, seeds: Mapping[str, list[int]]) -> list[Floats]:
    return np.hsplit(columns, np.cumsum([len(some) for some in seeds.values()])[:-1])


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
    columns: Floats, seeds: Mapping[str, list[int]], clusters: Sequence[Hashable]
) -> dict[str, Floats]:
    """Each arm's mean in every draw, from losses by question and seed. Empty if the clusters are too few."""
    numbers = {cluster: number for number, cluster in enumerate(dict.fromkeys(clusters))}
    if len(numbers) < _FEWEST_CLUSTERS:
        return {}
    members = np.array([numbers[cluster] for cluster in clusters])
    sums, sizes = np.zeros((len(numbers), columns.shape[1])), np.bincount(members)
    np.add.at(sums, members, columns)
    random = np.random.default_rng(0)
    draws = (random.integers(len(numbers), size=len(numbers)) for _ in range(_RESAMPLES))
    means = np.array([sums[draw].sum(axis=0) / sizes[draw].sum() for draw in draws])
    return {name: _over_drawn_seeds(some, seeds[name]) for name, some in zip(seeds, _by_arm(means, seeds), strict=True)}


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
