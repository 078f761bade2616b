"""A smooth distribution through a few quantiles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

# The curve is held at these log odds, which reach to one chance in 160,000.
_LOG_ODDS = np.linspace(-12, 12, 481)


def _logit(levels: ArrayLike) -> Array:
    inside = np.clip(np.asarray(levels, float), 1e-9, 1 - 1e-9)
    log_odds: Array = np.log(inside / (1 - inside))
    return log_odds


def _sigmoid(log_odds: Array) -> Array:
    levels: Array = 0.5 + 0.5 * np.tanh(log_odds / 2)
    return levels


@dataclass(frozen=True)
class Distribution:
    """Rising `values` at rising `log_odds`, joined by straight lines. Equal values are a mass on that value."""

    log_odds: Array
    values: Array

    @classmethod
    def through(cls, levels: Sequence[float], values: ArrayLike) -> "Distribution":
        """A monotone cubic between the quantiles. Past the outer ones the chance falls off exponentially."""
        from scipy.interpolate import PchipInterpolator

        knots, given = _logit(levels), np.asarray(values, float)
        grid = np.union1d(_LOG_ODDS, knots)
        inner = np.clip(grid, knots[0], knots[-1])
        slopes = np.diff(given) / np.diff(knots)
        curve = PchipInterpolator(knots, given)(inner).clip(given[0], given[-1])
        curve += (grid - inner) * np.where(grid < inner, slopes[0], slopes[-1])
        curve[np.searchsorted(grid, knots)] = given
        return cls(grid, np.maximum.accumulate(curve))

    @classmethod
    def mixture(cls, parts: Sequence["Distribution"], weights: Sequence[float] | None = None) -> "Distribution":
        """The weighted mean of their chances or, with no weights, the median."""
        # Each value comes twice, with the chance below it and that up to it, so that a mass on one value survives.
        points = np.unique(np.concatenate([part.values for part in parts]))
        chances = np.array([np.column_stack([part.below(points), part.cdf(points)]).ravel() for part in parts])
        pooled = np.median(chances, axis=0) if weights is None else np.average(chances, axis=0, weights=weights)
        return cls(np.maximum.accumulate(_logit(pooled)), points.repeat(2))

    def quantiles(self, levels: ArrayLike) -> Array:
        found: Array = np.interp(_logit(levels), self.log_odds, self.values)
        return found

    def cdf(self, points: ArrayLike) -> Array:
        """The chance of each point or less."""
        at = np.asarray(points, float)
        between = _sigmoid(np.interp(at, self.values, self.log_odds))
        return np.where(at < self.values[0], 0.0, np.where(at >= self.values[-1], 1.0, between))

    def below(self, points: ArrayLike) -> Array:
        """The chance of less than each point."""
        return 1 - Distribution(-self.log_odds[::-1], -self.values[::-1]).cdf(-np.asarray(points, float))

    def within(self, least: float, most: float) -> "Distribution":
        """With whatever lies past a bound moved onto it."""
        return Distribution(self.log_odds, self.values.clip(least, most))

    def widened(self, factor: float) -> "Distribution":
        """Stretched about its median."""
        median = self.quantiles(0.5)
        return Distribution(self.log_odds, median + factor * (self.values - median))


def crps(quantiles: Array, levels: Array, outcome: float) -> float:
    """The continuous ranked probability score, as twice the mean pinball loss over evenly spaced levels."""
    misses = outcome - quantiles
    return float(2 * np.mean(np.maximum(levels * misses, (levels - 1) * misses)))
