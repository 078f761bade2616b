"""Fits of the track record, made when first needed and shared by every moment that knows the same outcomes."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache, partial
from threading import Lock, RLock
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import BaseRate
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.ledger import Ledger, outcomes
from delphic.track.blend import Blended, blended
from delphic.track.classes import ReferenceClasses
from delphic.track.fit_cache import FitCache
from delphic.track.known import WINDOW, Opinions, Settled, Span, read_known
from delphic.track.signals import Known, Signal
from delphic.track.weights import Weights

if TYPE_CHECKING:
    from delphic.track.scale_blend import ScaleWeights

Part = TypeVar("Part")

_FITS_AT_HAND = 4
# A question that is itself on record is forecast from a fit without its fold. One fit each would be too slow.
_FOLDS = 10
# From so many resolved questions a fit takes seconds, and serves live forecasts until they have grown by this share.
_LARGE, _GROWTH = 1000, 0.01


class Fitted:
    """All that is learned from one set of settled questions, which is read only if needed. Safe between threads."""

    def __init__(self, read: Callable[[], Sequence[Settled]], cache: FitCache, span: Span) -> None:
        self._read, self._cache, self._span = read, cache, span
        self._parts: dict[str, Any] = {}
        self._lock = RLock()
        self._fold_of: dict[str, int] = self._part("folds", lambda: _folds(read()), dict)

    def base_rate(self, question: Question, subcategory: str | None) -> BaseRate | None:
        """How often questions like this one resolved each way. A number or a date has no such rate."""
        return None if question.kind else self._classes(question).base_rate(question, subcategory)

    def resolved(self, question: Question) -> Sequence[Case]:
        """The questions on record but this one, with the results that were known."""
        own = _occasion(question)
        others = (case for case in self._read() if own not in self._fold_of or _occasion(case.question) != own)
        return [Case(case.question, case.resolution) for case in others]

    def blend(self, question: Question, known: Known, signals: Sequence[Signal], setup: str) -> Blended:
        """The final answer, and how it was put together."""
        opinions, cold = Opinions.of(question, known, signals), {one.name: one.cold_weight for one in signals}
        if question.kind:
            said = {name: (one.answer, one.strength_of("")) for name, one in opinions.said.items()}
            widths = self._learned(f"scales {setup}", question, partial(_scale_weights, setup=setup))
            return Blended(*widths.blend(question.scale, said, cold))
        classes = self._classes(question)
        weights = self._learned(
            f"weights {fingerprint(setup, cold)}",
            question,
            lambda settled: Weights.of(settled, setup, cold, classes.kind),
            lambda data: Weights(**data),
        )
        return blended(opinions, weights, classes.kind(question))

    def is_close_to_any(self, question: Question, others: Sequence[Question]) -> bool:
        return bool(question.kind) or self._classes(question).is_close_to_any(question, others)

    def _learned(
        self,
        name: str,
        question: Question,
        learn: Callable[[list[Settled]], Part],
        restore: Callable[[Any], Part] | None = None,
    ) -> Part:
        """What `learn` makes of the other questions with such an answer space: lists, or scales."""
        fold = self._fold_of.get(_occasion(question))

        def make() -> Part:
            others = (
                case for case in self._read() if fold is None or self._fold_of.get(_occasion(case.question)) != fold
            )
            return learn([case for case in others if bool(case.question.kind) == bool(question.kind)])

        return self._part(name if fold is None else f"{name} without fold {fold}", make, restore)

    def _classes(self, question: Question) -> ReferenceClasses:
        return self._learned("classes", question, ReferenceClasses.of, ReferenceClasses.restored)

    def _part(self, name: str, make: Callable[[], Part], restore: Callable[[Any], Part] | None) -> Part:
        """Made once. A part that `restore` can rebuild from its JSON data also goes in the cache."""
        with self._lock:
            if name not in self._parts:
                if restore and (data := self._cache.get(self._span, name)) is not None:
                    self._parts[name] = restore(data)
                else:
                    self._parts[name] = make()
                    if restore:
                        self._cache.put(self._span, name, self._parts[name])
            part: Part = self._parts[name]
        return part


def _occasion(question: Question) -> str:
    """What tells a question on record from a new occasion of it. One with no dates is new each time."""
    return fingerprint(question.key, question.as_of, question.due, length=16) if question.as_of or question.due else ""


def _folds(settled: Sequence[Settled]) -> dict[str, int]:
    return {occasion: at % _FOLDS for at, case in enumerate(settled) if (occasion := _occasion(case.question))}


def _scale_weights(settled: list[Settled], setup: str) -> "ScaleWeights":
    from delphic.track.scale_blend import ScaleTrial, ScaleWeights

    tried = (case for case in settled if setup in case.trials)
    trials = []
    for case in sorted(tried, key=lambda case: max(one.known_at for one in case.resolution.results.values())):
        opinions, [result] = case.trials[setup].opinions, case.trials[setup].results.values()
        said = {name: one.answer for name, one in opinions.said.items()}
        trials.append(ScaleTrial(opinions.question.scale, said, result.happened))
    return ScaleWeights(trials)


class TrackRecord:
    """Resolutions are shared by all arms; the forecasts that earn the weights are this arm's own."""

    def __init__(self, ledger: Ledger, arm: str) -> None:
        self._ledger, self._arm = ledger, arm
        self._fits: _Fits | None = None
        self._lock = Lock()

    def at(self, as_of: datetime | None, question: Question | None = None) -> Fitted:
        """The record as it stood at `as_of`, or all of it. Store the forecasts of earlier times before asking.

        For a live `question`, a large record may lack its few latest outcomes, if none is close to that question.
        """
        fits = self._current()
        if as_of is None and question:
            with self._lock:
                recent = fits.recent
            if recent and not recent.fitted.is_close_to_any(question, recent.lacks):
                return recent.fitted
        with self._lock:
            if as_of is None:
                fits.recent = None  # Its place in the ledger goes to the new fit.
            return fits.at(as_of)

    def fit_ahead(self) -> None:
        """After outcomes were recorded: do now what the next live forecast would have to wait seconds for."""
        if outcomes.count_resolved(self._ledger) >= _LARGE and not self._current().recent:
            self.at(None).base_rate(Question(question="Any question"), None)

    def _current(self) -> "_Fits":
        revision = self._ledger.revision()
        with self._lock:
            if self._fits is None or revision > self._fits.cache.revision:
                self._fits = _Fits(self._ledger, self._arm, FitCache(self._ledger, self._arm, revision))
            return self._fits


class _Recent(NamedTuple):
    fitted: Fitted
    lacks: list[Question]


class _Fits:
    """Those of one revision of the ledger. A few are at hand, and the others wait in the cache."""

    def __init__(self, ledger: Ledger, arm: str, cache: FitCache) -> None:
        self._ledger, self._arm, self.cache = ledger, arm, cache
        self._read = lru_cache(2)(partial(read_known, ledger, arm))
        self._fitted = lru_cache(_FITS_AT_HAND)(self._open)
        # Each span that has been met, with a moment in it.
        self._spans: dict[Span, datetime | None] = {}
        if stored := cache.stored("span"):
            self._spans[Span(stored["since"] and datetime.fromisoformat(stored["since"]), None)] = None

    def at(self, as_of: datetime | None) -> Fitted:
        span = next((span for span in reversed(self._spans) if span.holds_at(as_of)), None)
        if span is None:
            _ = self.cache.stamp  # Taken before the reading, so that no fit passes for newer than it is.
            span = self._read(as_of).span
            self._spans[span] = as_of
            self.cache.put(span, "span", span)
        return self._fitted(span)

    @cached_property
    def recent(self) -> _Recent | None:
        """The stored fit of a large record, if no outcome has been corrected since and few have been added."""
        size = outcomes.count_resolved(self._ledger)
        if size < _LARGE or not (earlier := self.cache.earlier()):
            return None
        few = int(_GROWTH * min(size, WINDOW))
        added = outcomes.added_since(self._ledger, earlier.revision, few)
        if added is None or self.cache.forecasts - earlier.forecasts > max(few, _GROWTH * earlier.forecasts):
            return None
        lacks = [Question.model_validate(fields) for fields in added]
        return _Recent(_Fits(self._ledger, self._arm, earlier).at(None), lacks)

    def _open(self, span: Span) -> Fitted:
        return Fitted(lambda: self._read(self._spans[span]).settled, self.cache, span)
