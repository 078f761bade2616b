"""Scales whose values are dates, or go in steps."""

import math
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.domain.spaces.distribution import Array
from delphic.domain.spaces.range import Range
from delphic.domain.spaces.scale import Scale

_FIRST, _LAST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1002, 9998))
_YEAR = 365.25 * 86400
_MOST_BUCKETS = 10_000


class Dates(Scale):
    """A moment. Its number is in Unix seconds, and a bare day stands for its middle."""

    _value_type = Annotated[str, Field(description="A date, as YYYY-MM-DD.", max_length=32)]
    _what = "a date, written YYYY-MM-DD"
    _pattern = r"^20[0-9][0-9]-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$"

    def number(self, value: Any) -> float:
        return round((utc.start_of(value).timestamp() + utc.end_of(value).timestamp()) / 2)

    def value(self, number: float) -> str:
        return datetime.fromtimestamp(round(min(max(number, _FIRST), _LAST)), UTC).isoformat()

    def spell(self, value: Any, *, unit: bool = True) -> str:
        return f"{utc.start_of(value):%Y-%m-%d}"

    @property
    def yardstick(self) -> float:
        return _YEAR

    def _end(self, value: Any, *, upper: bool) -> float:
        return round((utc.end_of if upper else utc.start_of)(value).timestamp())

    def _outcome(self, given: Any) -> str:
        return self.value(self.number(given))

    def _check_unit(self, median: float) -> None:
        """Dates have one unit."""


class Discrete(Scale):
    """A count, or another value that goes in steps from the range's lower end. Each value is the middle of a bucket."""

    @property
    def step(self) -> float:
        return self.range.step or 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.range.zero_point is not None:
            raise InputError("range: a discrete question cannot have a log scale")
        if all(map(math.isfinite, self.ends)) and not math.isclose(
            steps := (self.ends[1] - self.ends[0]) / self.step, round(steps), abs_tol=1e-6
        ):
            raise InputError(f"range: max is not a whole number of steps of {self.step:g} above min; give its `step`")

    @property
    def wording(self) -> dict[str, Any]:
        wording = super().wording
        return wording | {"lines": [*wording["lines"], f"It goes in steps of {self.step:g}."]}

    def value(self, number: float) -> Any:
        return super().value(float(self.snapped(np.array(number))))

    def snapped(self, numbers: Array) -> Array:
        origin = next(filter(math.isfinite, self.ends), 0)
        snapped: Array = np.round(origin + np.round((numbers - origin) / self.step) * self.step, 12) + 0.0
        return snapped

    @property
    def _buckets(self) -> int:
        return min(round((self.ends[1] - self.ends[0]) / self.step) + 1, _MOST_BUCKETS)

    def _outer(self, ends: tuple[float, float]) -> tuple[float, float]:
        return ends[0] - self.step / 2, ends[1] + self.step / 2

    def _knots(self, quantiles: dict[float, float]) -> dict[float, float]:
        """Quantiles that share a value are spread over its bucket, which reaches halfway to the levels around them."""
        levels, knots = list(quantiles), {}
        edges = [0, *((lower + upper) / 2 for lower, upper in pairwise(levels)), 1]
        for number, places in groupby(range(len(levels)), lambda at: quantiles[levels[at]]):
            first, last = (tied := list(places))[0], tied[-1] + 1
            low, high = edges[first], edges[last]
            adjoins = first and math.isclose(number - quantiles[levels[first - 1]], self.step)
            for level in [low] * bool(adjoins) + levels[first:last]:
                knots[level] = number + self.step * ((level - low) / (high - low) - 0.5)
        return knots


@lru_cache(maxsize=1024)  # A space keeps its reply model, which is slow to build.
def scale(kind: str, unit: str, ends: Range, latest: float | None, usual_change: float | None) -> Scale:
    return {"numeric": Scale, "date": Dates, "discrete": Discrete}[kind](unit, ends, latest, usual_change)
