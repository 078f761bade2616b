"""Scores of distributions against what happened. They are never averaged with Brier scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

from delphic.domain.spaces.distribution import Array, Distribution, crps

if TYPE_CHECKING:
    from delphic.domain.spaces.scale import Scale
    from delphic.domain.spaces.space import Answer

INTERVALS = (50, 80, 90)
_EVEN_LEVELS = (np.arange(200) + 0.5) / 200
# The flat forecast gives this to each open end, and is mixed in at this share so that no log score is infinite.
_FLAT_TAIL, _FLAT_SHARE = 0.05, 0.01


@dataclass(frozen=True, slots=True)
class ScaleScore:
    """`crps` is in units of the question's own yardstick, and `log_score` is against a flat forecast over its range.

    `rank` is the chance that was given to less than the outcome, and `covered` says which central intervals held it.
    """

    crps: float
    log_score: float | None
    rank: float
    covered: dict[int, bool]

    @property
    def loss(self) -> float:
        return self.crps


def score_on(scale: "Scale", answer: "Answer", outcome: Any) -> ScaleScore:
    distribution, side = scale.distribution(answer), {"below": -1, "above": 1}.get(outcome, 0)
    number = scale.ends[side > 0] if side else scale.number(outcome)
    position = scale.positions([number])
    quantiles = _numbers(scale, distribution, _EVEN_LEVELS)
    below, upto = float(distribution.below(position)[0]), float(distribution.cdf(position)[0])
    rank = (below + upto) / 2
    if side:  # Only the side is known, so all that lies there is alike.
        quantiles = np.minimum(quantiles, number) if side > 0 else np.maximum(quantiles, number)
        rank = (upto + 1) / 2 if side > 0 else below / 2
    intervals = {
        size: _numbers(scale, distribution, np.array([0.5 - size / 200, 0.5 + size / 200])) for size in INTERVALS
    }
    return ScaleScore(
        crps=crps(_by_yardstick(scale, quantiles), _EVEN_LEVELS, _by_yardstick(scale, np.array([number]))[0]),
        log_score=_log_score(scale, distribution, number, side),
        rank=rank,
        covered={
            size: abs(rank - 0.5) <= size / 200 if side else bool(low <= number <= high)
            for size, (low, high) in intervals.items()
        },
    )


def mean_scale_scores(scores: Sequence[ScaleScore]) -> dict[str, Any]:
    """`log_score` is the mean over the `n_ranged` questions that have a range."""
    logs = [one.log_score for one in scores if one.log_score is not None]
    return {
        "n": len(scores),
        "crps": fmean(one.crps for one in scores) if scores else None,
        "n_ranged": len(logs),
        "log_score": fmean(logs) if logs else None,
    } | {f"cover_{size}": fmean(one.covered[size] for one in scores) if scores else None for size in INTERVALS}


def _numbers(scale: "Scale", distribution: Distribution, levels: Array) -> Array:
    return scale.snapped(scale.numbers(distribution.quantiles(levels)).clip(*scale.limits))


def _by_yardstick(scale: "Scale", numbers: Array) -> Array:
    """A yardstick never depends on the forecast or the outcome, so the score stays proper."""
    if all(map(math.isfinite, scale.ends)):
        # A quarter of the range is the mean error of its middle, if the outcome could be anywhere in it.
        least, most = scale.positions(scale.ends)
        lengths: Array = scale.positions(numbers) / ((most - least) / 4)
        return lengths
    return numbers / scale.yardstick if scale.yardstick else np.arcsinh(numbers)


def _log_score(scale: "Scale", distribution: Distribution, number: float, side: int) -> float | None:
    if (grid := scale.grid) is None:
        return None
    edges = scale.positions(grid)
    upto = np.append(distribution.below(edges[:1]), distribution.cdf(edges[1:]))
    tails = [_FLAT_TAIL * scale.range.open_min, _FLAT_TAIL * scale.range.open_max]
    upto[0], upto[-1] = upto[0] if tails[0] else 0, upto[-1] if tails[1] else 1
    slack = 1e-9 * (grid[-1] - grid[0])
    if side < 0 or number < grid[0] - slack:
        chance, flat = upto[0], _FLAT_TAIL
    elif side > 0 or number > grid[-1] + slack:
        chance, flat = 1 - upto[-1], _FLAT_TAIL
    else:
        bucket = min(max(int(np.searchsorted(grid, number - slack)), 1), len(grid) - 1)
        chance, flat = upto[bucket] - upto[bucket - 1], (1 - sum(tails)) / (len(grid) - 1)
    return -math.log((1 - _FLAT_SHARE) * chance / flat + _FLAT_SHARE)
