"""The ingredients of the blend: each gives a prediction with its strength, or none."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from numbers import Real
from typing import Any

from delphic.domain.document import Document
from delphic.domain.errors import ForecastError, InputError
from delphic.domain.forecast import BaseRate, Turn
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.domain.series import Series
from delphic.domain.spaces import Answer, OneOf, Pair

_HALF_STRENGTH_CASES = 3
_HALF_STRENGTH_AGE = timedelta(days=7)
_HALF_STRENGTH_SPREAD = 0.06
_HALF_STRENGTH_EXCESS = 0.25


@dataclass(frozen=True, slots=True)
class Prediction:
    """Probabilities by outcome or, on a scale, quantiles by level.

    `strength` is how much stands behind it, from 0 (no pull) to 1 (the signal's whole weight).
    """

    answer: Answer
    strength: float | dict[str, float] = 1.0

    def strength_of(self, label: str) -> float:
        return self.strength[label] if isinstance(self.strength, dict) else self.strength


@dataclass(frozen=True, slots=True)
class Known:
    """What a signal may use. All of it was known at `as_of`, and `resolved` never holds the question itself."""

    as_of: datetime
    resolved: Sequence[Case] = ()
    documents: Sequence[Document] = ()
    subcategory: str | None = None
    base_rate: BaseRate | None = None
    panel: Sequence[Turn] = ()
    pooled: Answer | None = None
    researched: bool = False
    history: Series | None = None


class Signal(ABC):
    """One ingredient of the blend.

    Its record is kept under `name`. `cold_weight` is the trust that it starts with: 0 for none until it has shown
    skill, and 1 for as much as a panel of hosted models gets.
    """

    name: str
    cold_weight: float = 0.0

    @abstractmethod
    def predict(self, question: Question, known: Known) -> Prediction | None:
        """Called on a worker thread. None means that it has nothing to say of this question."""

    def identity(self) -> dict[str, Any]:
        """What tells it from another signal, so that a run is never resumed with a different one."""
        plain = {key: value for key, value in vars(self).items() if isinstance(value, str | int | float)}
        return plain | {"class": type(self).__qualname__, "name": self.name, "cold_weight": self.cold_weight}


class Prior(Signal):
    """The base rate of like questions."""

    name = "prior"
    cold_weight = 1.0

    def predict(self, question: Question, known: Known) -> Prediction | None:
        if not known.base_rate:
            return None
        cases = known.base_rate["sample_size"]
        return Prediction(known.base_rate["probabilities"], cases / (cases + _HALF_STRENGTH_CASES))


class Price(Signal):
    """The market's price, which may cover only some outcomes. An old or wide quote is a weak one."""

    name = "price"
    cold_weight = 1.0

    def predict(self, question: Question, known: Known) -> Prediction | None:
        age = known.as_of - (question.market_at or known.as_of)
        if not question.market or age < timedelta(0):
            return None
        # News matters more when little time is left.
        left = question.due - known.as_of if question.due else _HALF_STRENGTH_AGE
        strength = 1 / (1 + age / min(max(left, timedelta(hours=1)), _HALF_STRENGTH_AGE))
        if isinstance(question.space, OneOf):  # Prices that add up to far more than 1 are not what anyone believes.
            strength /= 1 + (max(0, sum(question.market.values()) - 1) / _HALF_STRENGTH_EXCESS) ** 2
        spreads = question.market_spread or {}
        if isinstance(question.space, Pair):  # One book stands behind both outcomes.
            spreads = dict.fromkeys(question.market, min(spreads.values(), default=0))
        tightness = {label: 1 / (1 + (spreads.get(label, 0) / _HALF_STRENGTH_SPREAD) ** 4) for label in question.market}
        return Prediction(question.market, {label: strength * one for label, one in tightness.items()})


class Panel(Signal):
    """The agents' pooled answer."""

    name = "panel"

    def __init__(self, cold_weight: float = 1.0) -> None:
        self.cold_weight = cold_weight

    def predict(self, question: Question, known: Known) -> Prediction | None:
        return Prediction(known.pooled) if known.pooled else None


class SeriesHistory(Signal):
    """A statistical forecast from the history of the series that is asked about."""

    name = "series"
    cold_weight = 1.0

    def predict(self, question: Question, known: Known) -> Prediction | None:
        if known.history is None:
            return None
        from delphic.series.answers import series_answer

        found = series_answer(question, known.history)
        return found and Prediction(found.answer, found.strength)


def stock_signals(panel_cold_weight: float = 1.0) -> list[Signal]:
    return [Prior(), Price(), SeriesHistory(), Panel(panel_cold_weight)]


def predictions(signals: Sequence[Signal], question: Question, known: Known) -> dict[str, Prediction]:
    """What each signal says, by name. A user's is checked, and its fault fails the forecast."""
    said = {}
    for signal in signals:
        if (prediction := signal.predict(question, known)) is not None:
            is_stock = isinstance(signal, Prior | Price | SeriesHistory | Panel)
            said[signal.name] = (
                prediction if is_stock else _checked(prediction, question, f"The signal {signal.name!r}")
            )
    return said


def _checked(given: object, question: Question, maker: str) -> Prediction:
    if not isinstance(given, Prediction) or not _is_share(given.strength):
        raise ForecastError(f"{maker} must give None, or a Prediction with a strength from 0 to 1.")
    return Prediction(question.space.checked(given.answer, maker), float(given.strength_of("")))


def _is_share(number: object) -> bool:
    return isinstance(number, Real) and 0 <= float(number) <= 1


def checked_signals(given: Sequence[Signal]) -> tuple[Signal, ...]:
    """A user's signals, or an error that says what is wrong with them."""
    taken = {signal.name for signal in stock_signals()}
    signals = (given,) if isinstance(given, Signal) else tuple(given)
    for signal in signals:
        if not isinstance(signal, Signal):
            raise InputError(f"signals: {signal!r} is not an instance of a subclass of delphic.Signal.")
        name = getattr(signal, "name", None)
        if not name or not isinstance(name, str):
            raise InputError(f"signals: {type(signal).__name__} needs a `name`, under which its record is kept.")
        if name in taken:
            raise InputError(f"signals: the name {name!r} is taken. Each signal needs its own.")
        if not 0 <= signal.cold_weight < math.inf:
            raise InputError(f"signals: the cold_weight of {name!r} must be 0 or more.")
        taken.add(name)
    return signals
