"""The ingredients of the blend: each gives a prediction with its strength, or none."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from numbers import Real
from typing import Any

from delphic.domain.errors import ForecastError, InputError
from delphic.domain.forecast import BaseRate, Turn
from delphic.domain.question import Document, Probabilities, Question
from delphic.domain.resolution import Case


@dataclass(frozen=True, slots=True)
class Prediction:
    """`strength` is how much stands behind it, from 0 (no pull) to 1 (the signal's whole weight)."""

    probabilities: Probabilities
    strength: float = 1.0


@dataclass(frozen=True, slots=True)
class Known:
    """What a signal may use. All of it was known at `as_of`, and `resolved` never holds the question itself."""

    as_of: datetime
    resolved: Sequence[Case] = ()
    documents: Sequence[Document] = ()
    subcategory: str | None = None
    base_rate: BaseRate | None = None
    panel: Sequence[Turn] = ()
    pooled: Probabilities | None = None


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
        return Prediction(known.base_rate["probabilities"]) if known.base_rate else None


class Price(Signal):
    """The market's price, which may cover only some outcomes."""

    name = "price"
    cold_weight = 1.0

    def predict(self, question: Question, known: Known) -> Prediction | None:
        return Prediction(question.market) if question.market else None


class Panel(Signal):
    """The agents' pooled answer."""

    name = "panel"

    def __init__(self, cold_weight: float = 1.0) -> None:
        self.cold_weight = cold_weight

    def predict(self, question: Question, known: Known) -> Prediction | None:
        return Prediction(known.pooled) if known.pooled else None


def stock_signals(panel_cold_weight: float = 1.0) -> list[Signal]:
    return [Prior(), Price(), Panel(panel_cold_weight)]


def predictions(signals: Sequence[Signal], question: Question, known: Known) -> dict[str, Prediction]:
    """What each signal says, by name. A user's is checked, and its fault fails the forecast."""
    said = {}
    for signal in signals:
        if (prediction := signal.predict(question, known)) is not None:
            is_stock = isinstance(signal, Prior | Price | Panel)
            said[signal.name] = (
                prediction if is_stock else _checked(prediction, question, f"The signal {signal.name!r}")
            )
    return said


def _checked(given: object, question: Question, maker: str) -> Prediction:
    if not isinstance(given, Prediction) or not isinstance(given.strength, Real) or not 0 <= given.strength <= 1:
        raise ForecastError(f"{maker} must give None, or a Prediction with a strength from 0 to 1.")
    return Prediction(question.space.checked(given.probabilities, maker), float(given.strength))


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
        if not 0 <= signal.cold_weight <= 1:
            raise InputError(f"signals: the cold_weight of {name!r} must be from 0 to 1.")
        taken.add(name)
    return signals
