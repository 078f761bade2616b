"""On which days a series has its values."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Whole = NDArray[np.int64]

YEAR = 365.2425
_RECENT = 400
_EPOCH = date(1970, 1, 1).toordinal()
# The share of recent values that must keep to a pattern.
_MOSTLY = 0.9


@dataclass(frozen=True)
class Cadence:
    """Numbers the *periods* on which values are due: each trading day, say, or each month.

    A day belongs to the last period that began by then, so a value is carried over weekends and through its month.
    `gap` is the usual number of days between values. An irregular series has a period for every day.
    """

    gap: float
    last: int
    stride: int = 1
    weekdays: tuple[bool, ...] | None = None
    day_of_month: int | None = None

    @classmethod
    def of(cls, days: Whole) -> Self:
        recent, last = days[-_RECENT:], int(days[-1])
        gaps = np.diff(recent)
        gap = float(np.median(gaps))
        if gap >= 28:
            _, places, lengths = _in_months(recent)
            places = np.where(places == lengths, 31, places)
            # The first or last working day of each month wanders by a few days.
            if np.mean(abs(places - np.median(places)) <= 4) >= _MOSTLY:
                first = int(np.quantile(places, 0.05, method="lower"))
                return cls(gap, last, round(gap * 12 / YEAR), day_of_month=first)
        if gap > 3 and np.mean(gaps % gap == 0) >= _MOSTLY:
            return cls(gap, last, round(gap))
        counts = np.bincount((recent - 1) % 7, minlength=7)
        if gap <= 3 and counts.max() >= 2 and not (used := counts > counts.max() / 10).all():
            return cls(7 / int(used.sum()), last, weekdays=tuple(used.tolist()))
        return cls(gap, last)

    @property
    def period_days(self) -> float:
        if self.day_of_month:
            return self.stride * YEAR / 12
        return self.gap if self.weekdays else self.stride

    def periods(self, days: ArrayLike) -> Whole:
        """Counted from that of the last value."""
        both = np.append(np.asarray(days, np.int64), self.last)
        if self.day_of_month:
            months, places, lengths = _in_months(both)
            both = months - (places < np.minimum(self.day_of_month, lengths))
        elif self.weekdays:
            weeks, weekday = np.divmod(both - 1, 7)
            both = weeks * sum(self.weekdays) + np.cumsum(self.weekdays)[weekday]
        counted: Whole = (both[:-1] - both[-1]) // self.stride
        return counted

    def day_of(self, period: int) -> int:
        """When a coming period begins."""
        near = self.last + round(period * self.period_days) + np.arange(-40, 41)
        return int(near[min(int(np.searchsorted(self.periods(near), period)), len(near) - 1)])


def _in_months(days: Whole) -> tuple[Whole, Whole, Whole]:
    """Each day's month, its place in it from 1, and that month's length."""
    dates = (days - _EPOCH).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    starts, ends = months.astype("datetime64[D]"), (months + 1).astype("datetime64[D]")
    return months.astype(np.int64), (dates - starts).astype(np.int64) + 1, (ends - starts).astype(np.int64)
