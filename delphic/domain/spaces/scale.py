"""Numeric scales: the answer is a distribution, given by its quantiles."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, create_model

from delphic.domain.errors import ForecastError, InputError
from delphic.domain.spaces.distribution import Array, Distribution
from delphic.domain.spaces.range import Range
from delphic.domain.spaces.rough import rough_numbers, rough_reply
from delphic.domain.spaces.scale_scores import ScaleScore, score_on
from delphic.domain.spaces.space import Answer, AnswerSpace

# Those of a forecast, and the fewer that an agent is asked for.
LEVELS = (0.01, 0.025, *(step / 20 for step in range(1, 20)), 0.975, 0.99)
PERCENTILES = (5, 10, 25, 50, 75, 90, 95)
# The central intervals that people are shown, by the levels of their ends.
SHOWN_INTERVALS = {"50%": ("0.25", "0.75"), "80%": ("0.1", "0.9"), "90%": ("0.05", "0.95")}
# A scale has one result, under this label: a value or, past an open end, perhaps only "below" or "above".
VALUE = "value"
_PAST_AN_END = {"below": "below", "below_lower_bound": "below", "above": "above", "above_upper_bound": "above"}
# A median this many times too large or small is taken to be in another unit, such as percent or thousands.
_ANOTHER_UNIT = 50
_USUAL_CHANGES = 3
_ANYWHERE = Range()


@dataclass(frozen=True)
class Scale(AnswerSpace):
    """Any number. A subclass may spell its values in another way.

    Distributions are over *positions*: the numbers themselves or, on a log scale, their logarithms.
    `latest` and `usual_change` say where the quantity stood, and how far it moves over such a span.
    """

    unit: str = ""
    range: Range = _ANYWHERE
    latest: float | None = None
    usual_change: float | None = None

    field: ClassVar[str] = "quantiles"
    _value_type: ClassVar[Any] = Annotated[float, Field(strict=True, allow_inf_nan=False)]
    _what: ClassVar[str] = "a number"
    _pattern: ClassVar[str] = r"^-?[0-9]{1,12}(\.[0-9]{1,4})?$"

    def __post_init__(self) -> None:
        least, most = self.ends
        if least >= most:
            raise InputError(f"range: min ({self.range.min}) must be below max ({self.range.max})")
        if (zero := self.range.zero_point) is not None and least <= zero <= most:
            raise InputError("range: a log scale needs its zero_point outside the range")

    def number(self, value: Any) -> float:
        """A value as users and models give it."""
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"{str(value)[:60]!r} is not a number")
        return number

    def value(self, number: float) -> Any:
        """A number as a forecast holds it."""
        return float(f"{number:.12g}")

    def snapped(self, numbers: Array) -> Array:
        """The nearest numbers that can be the outcome."""
        return numbers

    @property
    def yardstick(self) -> float | None:
        """What counts as a usual error where there is no range."""
        return self.usual_change

    def spell(self, value: Any, *, unit: bool = True) -> str:
        number = self.number(value)
        digits = f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.5g}"
        return f"{digits} {self.unit}".strip() if unit else digits

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The range as numbers; an end that was not given is infinite."""
        least, most = self.range.min, self.range.max
        return (
            -math.inf if least is None else self._end(least, upper=False),
            math.inf if most is None else self._end(most, upper=True),
        )

    @cached_property
    def limits(self) -> tuple[float, float]:
        """What cannot be passed."""
        return -math.inf if self.range.open_min else self.ends[0], math.inf if self.range.open_max else self.ends[1]

    @property
    def bounds(self) -> Array:
        """The same as positions."""
        return self.positions(self._outer(self.limits))

    def positions(self, numbers: Iterable[float]) -> Array:
        given = np.fromiter(numbers, float)
        if self.range.zero_point is None:
            return given
        nearest = 1e-9 * min(abs(end - self.range.zero_point) for end in self.ends)
        logs: Array = self._side * np.log(np.maximum(self._side * (given - self.range.zero_point), nearest))
        return logs

    def numbers(self, positions: Array) -> Array:
        if self.range.zero_point is None:
            return positions
        numbers: Array = self.range.zero_point + self._side * np.exp(np.minimum(self._side * positions, 700))
        return numbers

    def distribution(self, answer: Answer) -> Distribution:
        knots = self._knots(dict(sorted((float(level), self.number(value)) for level, value in answer.items())))
        return Distribution.through(list(knots), self.positions(knots.values())).within(*self.bounds)

    def answer(self, distribution: Distribution) -> Answer:
        numbers = self.numbers(distribution.quantiles(LEVELS)).clip(*self.limits)
        return {f"{level:g}": self.value(number) for level, number in zip(LEVELS, numbers.tolist(), strict=True)}

    def cdf(self, answer: Answer, numbers: Iterable[float]) -> Array:
        """The chance of each number or less."""
        return self.distribution(answer).cdf(self.positions(numbers))

    @property
    def grid(self) -> Array | None:
        """The edges of equal buckets that cover the range, if it has both ends."""
        if not all(map(math.isfinite, self.ends)):
            return None
        least, most = self.positions(self._outer(self.ends))
        return self.numbers(np.linspace(least, most, self._buckets + 1))

    @property
    def labels(self) -> tuple[str, ...]:
        return (VALUE,)

    @property
    def wording(self) -> dict[str, Any]:
        lines = [f"Unit: {self.unit}"] if self.unit else []
        for side, end, is_open in (
            ("below", self.range.min, self.range.open_min),
            ("above", self.range.max, self.range.open_max),
        ):
            if end is not None:
                verb = "could be, but is not expected to be," if is_open else "cannot be"
                lines.append(f"It {verb} {side} {self.spell(end)}.")
        names = ", ".join(f"p{percent}" for percent in PERCENTILES)
        wanted = (
            f"the percentiles {names} of the answer, in rising order, each {self._what}. You give p10 a one in ten "
            "chance of being too high, so leave room for surprises"
        )
        return {"heading": f"The answer is {self._what}", "lines": lines, "wanted": wanted}

    @property
    def search_terms(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def reply(self) -> type[BaseModel]:
        fields: dict[str, Any] = {f"p{percent}": (self._value_type, ...) for percent in PERCENTILES}
        each = create_model("percentiles", **fields)
        return create_model("answer", percentiles=(Annotated[each, AfterValidator(self._believable)], ...))

    @cached_property
    def simple_reply(self) -> type[BaseModel]:
        return rough_reply(self, self._pattern)

    def read(self, reply: Any) -> Answer:
        levels = [percent / 100 for percent in PERCENTILES]
        if hasattr(reply, "percentiles"):
            numbers = [self.number(value) for value in vars(reply.percentiles).values()]
        else:
            numbers = rough_numbers(self, reply, levels)
        return {f"{level:g}": self.value(number) for level, number in zip(levels, numbers, strict=True)}

    def checked(self, given: Any, maker: str) -> Answer:
        try:
            pairs = sorted((float(level), self.number(value)) for level, value in given.items())
            if len({level for level, _ in pairs}) < max(len(pairs), 2) or not 0 < pairs[0][0] <= pairs[-1][0] < 1:
                raise InputError("they need two or more levels between 0 and 1")
            self.check([number for _, number in pairs])
        except (AttributeError, TypeError, ValueError) as error:
            cause = f": {error}" if isinstance(error, InputError) else ""
            raise ForecastError(f'{maker} must give quantiles keyed by level, such as "0.5"{cause}.') from None
        return {f"{level:g}": self.value(number) for level, number in pairs}

    def pool(self, answers: Sequence[Answer], method: str) -> Answer:
        """Chances are pooled, not quantiles, so that agents who disagree widen the answer."""
        weights = None if method == "median" else [1.0] * len(answers)
        return self.answer(Distribution.mixture([self.distribution(answer) for answer in answers], weights))

    def spread(self, answers: Sequence[Answer]) -> float:
        """The widest disagreement on the chance of staying below any value."""
        parts = [self.distribution(answer) for answer in answers]
        points = np.concatenate([part.quantiles(LEVELS) for part in parts])
        return round(float(np.ptp([part.cdf(points) for part in parts], axis=0).max()), 9)

    def headline(self, answer: Answer) -> str:
        low, median, high = self.numbers(self.distribution(answer).quantiles([0.1, 0.5, 0.9])).clip(*self.limits)
        ends = " to ".join(self.spell(self.value(end), unit=False) for end in (low, high))
        return f"{self.spell(self.value(median))} (80%: {ends})"

    def results(self, outcome: Any) -> dict[str, Any]:
        if isinstance(outcome, Mapping) and outcome.keys() == {VALUE}:
            outcome = outcome[VALUE]
        side = _PAST_AN_END.get(str(outcome).strip().casefold())
        if side is None:
            if not self.limits[0] <= self.number(outcome) <= self.limits[1]:
                raise InputError(f"{self.spell(outcome)} is past a closed end of the question's range")
            return {VALUE: self._outcome(outcome)}
        end = side == "above"
        if not math.isfinite(self.ends[end]) or math.isfinite(self.limits[end]):
            raise InputError(f"the outcome cannot be {side} the range, which has no open end there")
        return {VALUE: side}

    def score(self, answer: Answer, results: Mapping[str, Any]) -> ScaleScore:
        return score_on(self, answer, results[VALUE])

    def score_price(self, prices: Answer | None, results: Mapping[str, Any]) -> None:
        return None

    def in_words(self, results: Mapping[str, Any]) -> str:
        value = results[VALUE]
        if value in _PAST_AN_END:
            return f"{value} {self.spell(self.range.max if value == 'above' else self.range.min)}"
        return self.spell(value)

    @property
    def _side(self) -> int:
        return 1 if self.ends[0] > (self.range.zero_point or 0) else -1

    @property
    def _buckets(self) -> int:
        return 200

    def _end(self, value: Any, *, upper: bool) -> float:
        return self.number(value)

    def _outer(self, ends: tuple[float, float]) -> tuple[float, float]:
        return ends

    def _knots(self, quantiles: dict[float, float]) -> dict[float, float]:
        return quantiles

    def _outcome(self, given: Any) -> Any:
        return self.number(given)

    def _believable(self, percentiles: Any) -> Any:
        numbers = [self.number(value) for value in vars(percentiles).values()]
        self.check(numbers)
        self._check_unit(numbers[len(numbers) // 2])
        return percentiles

    def check(self, numbers: list[float]) -> None:
        """Refuse quantiles that are out of order, or past a closed end."""
        if any(lower > higher for lower, higher in pairwise(numbers)):
            raise InputError("the values are out of order; each must be at least the one before")
        for number, limit, side in (numbers[0], self.limits[0], -1), (numbers[-1], self.limits[1], 1):
            if side * (number - limit) > 1e-11 * abs(number):
                raise InputError(f"no value can be {'above' if side > 0 else 'below'} {self.spell(self.value(limit))}")

    def _check_unit(self, median: float) -> None:
        known = [end for end in self.ends if math.isfinite(end)]
        if len(known) < 2:
            margin = _USUAL_CHANGES * (self.usual_change or 0)
            known = [] if self.latest is None else [self.latest - margin, self.latest + margin]
        if not any(known):
            return
        smallest = min(map(abs, known)) if known[0] * known[1] > 0 else 0
        if not smallest / _ANOTHER_UNIT <= abs(median) <= _ANOTHER_UNIT * max(map(abs, known)):
            expected = " to ".join(dict.fromkeys(map(self.spell, known)))
            raise InputError(f"a median of {median:g} seems to be in another unit; values lie near {expected}")
