"""Simple rules for where a series goes and how far it may stray. Each can be applied at any past value, its origin."""

from typing import NamedTuple

import numpy as np

from delphic.domain.spaces.distribution import Array
from delphic.series.cadence import YEAR, Cadence, Whole
from delphic.series.seasons import Season

# Windows, as days and as the fewest values.
_LEVELS = (7, 3), (30, 6), (120, 12), (730, 24), (3650, 60)
_DRIFTS = (30, 2), (120, 4), (365, 12), (1826, 40)
_TRENDS = (365, 12), (3650, 60)
_SWINGS = (14, 4), (60, 8), (240, 16), (1000, 40)
# By rule, the power of the span that errors grow with: a half if the series wanders, less if it returns to a level.
GROWTH = np.array([0.5, 0.5, 0.5, 0.5, 0.4, 0.25, 0.1, 0.1, 0.8, 0.8, 0.8, 0.8, 0.5, 0.5])


class Rules:
    """All of them for one series, at chosen origins: a row for each rule, and a column for each origin."""

    def __init__(self, days: Whole, values: Array, cadence: Cadence, origins: Whole, size: Array | None) -> None:
        """`size` is how far above zero each value is, if the series might swing in proportion to that."""
        self._days, self._origins, self._gap = days, origins, cadence.gap
        self._last = values[origins]
        self._season = Season.of(days, values, cadence.gap)
        plain = values - self._season.past
        self._lines = [
            _Line(plain[origins], 0, np.inf),
            _Line(np.median(plain[(origins[:, None] - np.arange(5)).clip(0)], axis=1), 0, np.inf),
            *(_Line(self._mean(plain, self._count(*window)), 0, np.inf) for window in _LEVELS),
            *(self._drift(plain, self._count(*window)) for window in _DRIFTS),
            *(self._trend(plain, self._count(*window) // 2) for window in _TRENDS),
        ]
        moves = abs(np.diff(plain, prepend=plain[1])) / np.sqrt(np.diff(days, prepend=days[0]).clip(4 * self._gap))
        moves /= moves.mean() or 1
        self._swing_season = Season.of(days, np.sqrt(moves), cadence.gap, waves=2)
        self._mean_root = float(np.sqrt(moves).mean()) or 1
        calm = moves / self._by_season(self._swing_season.past)
        # Each window leans on the longer ones, so that a quiet spell never promises certainty.
        swing, self._swings = np.ones(len(origins)), []
        for window in reversed(_SWINGS):
            swing = 0.75 * self._mean(calm, self._count(*window)) + 0.25 * swing
            self._swings.append(swing)
        _, self.volatility, self.recent_volatility, _ = self._swings
        self._size = None if size is None else self._mean(size, 3) / size.mean() + 0.01

    def expected(self, ahead: Array, targets: Whole, day: int) -> Array:
        """Where each rule puts the value `ahead` days on. `targets` are those values' places; the last is on `day`."""
        season = np.append(self._season.past[targets[:-1]], self._season.on(day))
        return np.array([self._last, *(line.at(ahead) + season for line in self._lines)])

    def spreads(self, targets: Whole, day: int) -> Array:
        """How large each rule expects the error to be, up to a factor. The first expects no change in that."""
        season = self._by_season(np.append(self._swing_season.past[targets[:-1]], self._swing_season.on(day)))
        rows = [np.ones(len(season)), *self._swings, season, self.volatility * season]
        return np.array(rows if self._size is None else [*rows, self._size])

    def _by_season(self, pattern: Array) -> Array:
        factors: Array = (1 + pattern / self._mean_root).clip(0.3) ** 2
        return factors

    def _count(self, days: int, least: int) -> int:
        return max(round(days / self._gap), least)

    def _mean(self, values: Array, count: int | Whole, ends: Whole | None = None) -> Array:
        """Of the `count` values up to each origin, or of as many as there are."""
        sums, after = np.cumsum(np.append(0, values)), (self._origins if ends is None else ends) + 1
        first = (after - count).clip(0)
        means: Array = (sums[after] - sums[first]) / (after - first)
        return means

    def _drift(self, values: Array, count: int) -> "_Line":
        """The last value, carried on at the pace of a window. That of a short one fades."""
        first = (self._origins - count).clip(0)
        elapsed = np.maximum(self._days[self._origins] - self._days[first], self._gap)
        slope = (values[self._origins] - values[first]) / elapsed
        return _Line(values[self._origins], slope, np.inf if count * self._gap > 2 * YEAR else 3 * count * self._gap)

    def _trend(self, values: Array, half: int) -> "_Line":
        """The line through the means of two halves of a window, which noise in the last value does not move."""
        halves = np.minimum(half, (self._origins + 1) // 2).clip(1)
        days, middle = (self._days - self._days[-1]).astype(float), (self._origins - halves).clip(0)
        (early, late), (then, lately) = (
            [self._mean(one, halves, ends) for ends in (middle, self._origins)] for one in (values, days)
        )
        slope = (late - early) / np.maximum(lately - then, self._gap)
        return _Line(late + slope * (days[self._origins] - lately), slope, np.inf)


class _Line(NamedTuple):
    """A level, and a slope a day that fades over `lasts` days."""

    level: Array
    slope: Array | float
    lasts: float

    def at(self, ahead: Array) -> Array:
        run = ahead if np.isinf(self.lasts) else -self.lasts * np.expm1(-ahead / self.lasts)
        return self.level + self.slope * run
