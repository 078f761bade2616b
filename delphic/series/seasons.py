"""Patterns that repeat each year or each week, kept only as far as they do repeat."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from delphic.domain.spaces.distribution import Array
from delphic.series.cadence import YEAR, Whole

_DAYS = 365
_LEAST_YEARS, _MOST_YEARS = 1.5, 20
_LEAST_WEEKS, _MOST_WEEKS = 3, 104


@dataclass(frozen=True)
class Season:
    """What to add to the level on each day of the year, and of the week.

    `past` has this for each value, judged from the other years alone. Otherwise any wandering series would seem to
    have had a season that foretold it.
    """

    past: Array
    annual: Array
    weekly: Array

    @classmethod
    def of(cls, days: Whole, values: Array, gap: float, waves: int = _DAYS // 2) -> Self:
        """`waves` is the most sine waves that a year's pattern may have."""
        weekly = _weekly(days, values) if gap < 2 else np.zeros(7)
        past, annual = _annual(days, values - weekly[days % 7], gap, waves)
        return cls(past + weekly[days % 7], annual, weekly)

    def on(self, day: int) -> float:
        return float(self.annual[_day_of_year(np.array(day))] + self.weekly[day % 7])


def _day_of_year(days: Whole) -> Whole:
    return np.round(days % YEAR * (_DAYS / YEAR)).astype(np.int64) % _DAYS


def _weekly(days: Whole, values: Array) -> Array:
    recent = days > days[-1] - 7 * _MOST_WEEKS
    days, values = days[recent], values[recent]
    counts = np.bincount(days % 7, minlength=7)
    present = counts >= _LEAST_WEEKS
    if present.sum() < 2:
        return np.zeros(7)
    excess = values - _centred_mean(days, values, 7)
    means = np.bincount(days % 7, excess, 7) / np.maximum(counts, 1) * present
    signal, noise = np.mean(means[present] ** 2), np.var(excess - means[days % 7]) / counts[present].mean()
    return means * max(0.0, 1 - 3 * noise / signal) if signal else means


def _annual(days: Whole, values: Array, gap: float, waves: int) -> tuple[Array, Array]:
    span = (days[-1] - days[0] + gap) / YEAR
    if span < _LEAST_YEARS or gap > YEAR / 1.9:
        return np.zeros(len(days)), np.zeros(_DAYS)
    every_day = np.arange(days[0], days[-1] + 1)
    filled = np.interp(every_day, days, values)
    excess = filled - _trend(filled)
    count = min(round(span), _MOST_YEARS)
    starts = np.linspace(max(days[0], days[-1] - count * YEAR), days[-1] - YEAR + 1, count)
    phases = np.arange(_DAYS) * (YEAR / _DAYS)
    sampled = np.round(starts[:, None] + (phases - starts[:, None]) % YEAR).astype(np.int64)
    spectra = np.fft.rfft(excess[(sampled - days[0]).clip(0, len(excess) - 1)])
    mean = spectra.mean(axis=0)
    noise = (abs(spectra - mean) ** 2).sum(axis=0) / (count * (count - 1))
    noise[1:] = np.maximum(noise[1:], np.convolve(np.pad(noise[1:], 2, "edge"), np.ones(5) / 5, "valid"))
    # Fast waves are many, so each needs more proof.
    order = np.arange(len(mean))
    proof = 1 + np.log(np.clip(order, 1, YEAR / gap / 2) / 2).clip(0) * (1 + 3 / count) * (gap < 20)
    kept = (1 - proof * noise / np.maximum(abs(mean) ** 2, 1e-300)).clip(0) * (order > 0) * (order <= waves)
    without_each = np.fft.irfft(kept * (count * mean - spectra) / (count - 1), _DAYS)
    own_year = np.searchsorted((starts[1:] + starts[:-1] + YEAR) / 2, days)
    return without_each[own_year, _day_of_year(days)], np.fft.irfft(kept * mean, _DAYS)


def _trend(daily: Array) -> Array:
    """The mean of the year around each day, carried on in a straight line to both ends."""
    sums = np.cumsum(np.append(0, daily))
    width = min(_DAYS, len(daily) - 1)
    means = (sums[width:] - sums[:-width]) / width
    reach = min(_DAYS, len(means) - 1)
    before, after = np.arange(-(width // 2), 0), np.arange(1, width - width // 2)
    first, last = (means[reach] - means[0]) / reach, (means[-1] - means[-1 - reach]) / reach
    return np.concatenate([means[0] + first * before, means, means[-1] + last * after])


def _centred_mean(days: Whole, values: Array, width: int) -> Array:
    sums = np.cumsum(np.append(0, values))
    centres = days.clip(days[0] + width // 2, days[-1] - width // 2)
    first, last = np.searchsorted(days, centres - width // 2), np.searchsorted(days, centres + width // 2, "right")
    means: Array = (sums[last] - sums[first]) / (last - first)
    return means
