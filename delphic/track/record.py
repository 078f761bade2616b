"""Fits of the track record, made when first needed and shared by every moment that knows the same outcomes."""

from collections import deque
from collections.abc import Hashable, Sequence
from datetime import datetime
from threading import Lock

from delphic.domain.forecast import BaseRate, Blend
from delphic.domain.question import Probabilities, Question
from delphic.domain.resolution import Case
from delphic.ledger import Ledger
from delphic.track.classes import ReferenceClasses
from delphic.track.known import KnownOutcomes, Opinions, Settled, read_known
from delphic.track.signals import Known, Signal
from delphic.track.weights import Weights

_FITS_KEPT = 4
# A question that is itself on record is forecast from a fit without its fold. One fit each would be too slow.
_FOLDS = 10


class Fitted:
    """Base rates and weights from one set of settled questions. Safe to share between threads."""

    def __init__(self, settled: list[Settled]) -> None:
        self._settled = settled
        self._cases = tuple(Case(case.question, case.resolution) for case in settled)
        self._fold_of = {case.key: position % _FOLDS for position, case in enumerate(settled)}
        self._classes: dict[int | None, ReferenceClasses] = {}
        self._weights: dict[Hashable, Weights] = {}
        self._lock = Lock()

    def base_rate(self, question: Question, subcategory: str | None) -> BaseRate:
        """How often questions like this one resolved each way."""
        fold = self._fold_of.get(question.key)
        with self._lock:
            if fold not in self._classes:
                self._classes[fold] = ReferenceClasses(self._without(fold))
        return self._classes[fold].base_rate(question, subcategory)

    def resolved(self, question: Question) -> Sequence[Case]:
        """The questions on record but this one, with the results that were known."""
        if question.key not in self._fold_of:
            return self._cases
        return [one for one, case in zip(self._cases, self._settled, strict=True) if case.key != question.key]

    def blend(
        self, question: Question, known: Known, signals: Sequence[Signal], setup: str
    ) -> tuple[Probabilities, Blend]:
        """The final probabilities, and how they were put together."""
        fold, cold = self._fold_of.get(question.key), {signal.name: signal.cold_weight for signal in signals}
        key = fold, setup, tuple(cold.items())
        with self._lock:
            if key not in self._weights:
                self._weights[key] = Weights(self._without(fold), setup, cold)
        return self._weights[key].blend(question, Opinions.of(question, known, signals))

    def _without(self, fold: int | None) -> list[Settled]:
        return [case for case in self._settled if self._fold_of[case.key] != fold]


class TrackRecord:
    """Resolutions are shared by all arms; the forecasts that earn the weights are this arm's own."""

    def __init__(self, ledger: Ledger, arm: str) -> None:
        self._ledger = ledger
        self._arm = arm
        self._revision = 0
        self._fits: deque[tuple[KnownOutcomes, Fitted]] = deque(maxlen=_FITS_KEPT)
        self._lock = Lock()

    def at(self, as_of: datetime | None) -> Fitted:
        """The record as it stood at `as_of`, or all of it. Store the forecasts of earlier times before asking."""
        revision = self._ledger.revision()
        with self._lock:
            if revision > self._revision:
                self._revision = revision
                self._fits.clear()
            for history, fitted in self._fits:
                if history.holds_at(as_of):
                    return fitted
            history = read_known(self._ledger, self._arm, as_of)
            fitted = Fitted(history.settled)
            self._fits.appendleft((history, fitted))
            return fitted
