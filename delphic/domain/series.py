"""The dated values of one quantity."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from operator import lt
from statistics import fmean
from typing import Any

from delphic.domain import limits, utc
from delphic.domain.errors import InputError

_YEARS_OF_CHANGES, _CHANGES_SAMPLED = 5, 250
_WRITTEN_DAY = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True, repr=False)
class Series:
    """One value a day at most, in time order. `days` are ordinals. Questions about one series share one of these."""

    days: tuple[int, ...]
    values: tuple[float, ...]

    @classmethod
    def of(cls, pairs: Iterable[Any]) -> "Series":
        """From `[[date, value], ...]` in any order. A value of None or NaN is a gap."""
        found: dict[int, float] = {}
        for pair in pairs:
            day, value = _observation(pair)
            if not math.isnan(value) and found.setdefault(day.toordinal(), value) != value:
                raise InputError(f"{day} has two values, {found[day.toordinal()]:g} and {value:g}")
            if len(found) > limits.MAX_SERIES_VALUES:
                raise InputError(f"it has more than {limits.MAX_SERIES_VALUES:,} values")
        days = tuple(sorted(found))
        return cls(days, tuple(found[day] for day in days))

    @classmethod
    def unpacked(cls, packed: Mapping[str, Any]) -> "Series":
        days, values = tuple(map(int, packed["days"])), tuple(map(float, packed["values"]))
        sound = len(days) == len(values) and all(map(math.isfinite, values)) and all(map(lt, days, days[1:]))
        if not sound or not 0 < min(days, default=1) <= max(days, default=1) <= date.max.toordinal():
            raise InputError("give it as [[date, value], ...]")
        return cls(days, values)

    def packed(self) -> dict[str, list[Any]]:
        """As JSON for a graph's state. It is read many times faster than dates."""
        return {"days": list(self.days), "values": list(self.values)}

    def pairs(self) -> list[list[Any]]:
        return [[date.fromordinal(day).isoformat(), value] for day, value in zip(self.days, self.values, strict=True)]

    def known(self, as_of: datetime | None) -> "Series":
        """The values known at `as_of`. A day's value is known from its end."""
        count = (
            len(self.days) if as_of is None else bisect_right(self.days, as_of.toordinal() - (as_of.time() < time.max))
        )
        return self if count == len(self.days) else Series(self.days[:count], self.values[:count])

    def latest(self, count: int) -> "Series":
        return Series(self.days[-count:], self.values[-count:])

    def usual_change(self, span: int) -> float | None:
        """The mean size of its changes over `span` days in its last years, if it has moved at all."""
        if len(self.days) < 2:
            return None
        span = min(max(span, 1), max((self.days[-1] - self.days[0]) // 2, 1))
        first = bisect_right(self.days, max(self.days[0] + span - 1, self.days[-1] - 365 * _YEARS_OF_CHANGES))
        ends = range(len(self.days) - 1, first - 1, -max(1, (len(self.days) - first) // _CHANGES_SAMPLED))
        starts = (bisect_right(self.days, self.days[end] - span) - 1 for end in ends)
        return (
            fmean(abs(self.values[end] - self.values[start]) for end, start in zip(ends, starts, strict=True)) or None
        )

    def __repr__(self) -> str:
        return f"Series of {len(self.days):,} values"


def _observation(pair: Any) -> tuple[date, float]:
    try:
        when, given = pair
        value = math.nan if given is None else float(given)
    except (TypeError, ValueError):
        value = math.inf
    if math.isinf(value):
        raise InputError(f"{str(pair)[:60]} is not a date and a number")
    return _day(when), value


def _day(when: Any) -> date:
    """The day that is written, whatever the zone. In UTC, Tokyo's midnight would put a value a day early."""
    when = getattr(when, "end_time", when)  # A period of pandas.
    moment = utc.start_of(when)
    written = _WRITTEN_DAY.match(str(when).strip())
    return date.fromisoformat(written[0]) if written else moment.date()
