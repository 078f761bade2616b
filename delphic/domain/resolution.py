"""What happened, kept apart from what was asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Protocol, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from delphic.domain.errors import InputError, suggestion
from delphic.domain.question import Question
from delphic.domain.utc import EndMoment, is_known, start_of

VOID_WORDS = frozenset({"void", "annulled", "ambiguous", "cancel", "canceled", "cancelled"})
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("false", "no", "n", "0", "0.0"), False)
# An as_of of today or yesterday, in any time zone, is not back-dating.
_BACK_DATED = timedelta(days=2)


class Timed(Protocol):
    """A forecast's two times. In a backtest only `as_of` matters, and `made_at` is None."""

    @property
    def as_of(self) -> datetime: ...

    @property
    def made_at(self) -> datetime | None: ...


Made = TypeVar("Made", bound=Timed)


class Result(BaseModel):
    """Whether an outcome happened or, on a scale, the value that came.

    `undated` says that `known_at` only stands in for a date that nobody gave. The ledger sets `recorded_at` where it
    had a result before its `known_at`.
    """

    model_config = ConfigDict(frozen=True)

    happened: bool | float | str
    known_at: EndMoment
    undated: bool = Field(False, exclude_if=lambda undated: not undated)
    recorded_at: datetime | None = Field(None, exclude_if=lambda moment: moment is None)


class Resolution(BaseModel):
    """The results so far, by label. The outcomes of a non-exclusive list may resolve apart."""

    model_config = ConfigDict(frozen=True)

    results: dict[str, Result] = {}
    void: bool = False

    @classmethod
    def of(cls, question: Question, outcome: object, known_at: datetime) -> Self:
        """Read an outcome as users give it.

        That is true or false, a label, a list of the labels that happened, a word such as "void", or a mapping of
        only the labels that have resolved to true or false. On a scale it is a number or a date.
        """
        if isinstance(outcome, str) and outcome.strip().casefold() in VOID_WORDS - _folded(question).keys():
            return cls(void=True)
        said: Any = outcome if question.kind else _by_label(question, outcome)
        happened = question.space.results(said)
        return cls(results={label: Result(happened=value, known_at=known_at) for label, value in happened.items()})

    def known(self, as_of: datetime | None = None) -> dict[str, Any]:
        """The results that were known at `as_of`; all of them without it."""
        return {label: result.happened for label, result in self.results.items() if is_known(result.known_at, as_of)}

    def unknown(self, as_of: datetime) -> dict[str, Any]:
        """The results that a forecast made at `as_of` could not have seen."""
        return {label: result.happened for label, result in self.results.items() if result.known_at > as_of}

    def foreseen(self, question: Question, as_of: datetime, made_at: datetime | None) -> dict[str, Any]:
        """The results that came after a forecast was really made. Only those can show skill.

        An undated result may be old news to a forecast that was back-dated, or made when the result was due, or made
        after the day that is the answer.
        """
        if made_at is None:
            return self.unknown(as_of)
        doubtful = question.due <= made_at if question.due else made_at - as_of > _BACK_DATED
        if question.kind == "date":
            days = [str(value) for value in self.known().values() if value not in ("below", "above")]
            doubtful |= any(start_of(day).date() < made_at.date() for day in days)
        return {
            label: one.happened
            for label, one in self.results.items()
            if as_of < one.known_at and made_at < (one.recorded_at or one.known_at) and not (one.undated and doubtful)
        }

    def counting(self, question: Question, forecasts: Sequence[Made]) -> Made:
        """Of forecasts in time order, the last that foresaw most. Without one, the last dated before any result."""
        foresaw = [len(self.foreseen(question, one.as_of, one.made_at)) for one in forecasts]
        if most := max(foresaw):
            return [one for one, count in zip(forecasts, foresaw, strict=True) if count == most][-1]
        before = [one for one in forecasts if not self.known(one.as_of)]
        return before[-1] if before else forecasts[0]

    def narrowed(self, question: Question) -> Self:
        """For the outcomes that one forecast listed, since a market may gain and lose contenders."""
        labels = question.outcomes
        if question.kind or self.results.keys() == set(labels):
            return self
        results = {label: self.results[label] for label in labels if label in self.results}
        if winner := question.exclusive and next((one for one in self.results.values() if one.happened), None):
            results = dict.fromkeys(labels, winner.model_copy(update={"happened": False})) | results
        return self.model_copy(update={"results": results})

    def undated(self) -> Self:
        """The same, marked as having come with no date."""
        results = {label: one.model_copy(update={"undated": True}) for label, one in self.results.items()}
        return self.model_copy(update={"results": results})

    def settles(self, question: Question) -> bool:
        """Whether nothing is left to resolve."""
        return self.void or len(self.narrowed(question).results) >= (len(question.outcomes) or 1)

    @property
    def first_known(self) -> datetime | None:
        return min((result.known_at for result in self.results.values()), default=None)


@dataclass(frozen=True, slots=True)
class Case:
    """A question beside its resolution, if it has one. Only `question` may go to the forecast graph."""

    question: Question
    resolution: Resolution | None = None


def _by_label(question: Question, outcome: object) -> dict[str, bool]:
    if isinstance(outcome, dict):
        return {_label(question, label): _truth(value) for label, value in outcome.items()}
    if len(question.outcomes) == 1 and str(outcome).strip().casefold() in _TRUTH.keys() - _folded(question):
        return {question.outcomes[0]: _truth(outcome)}
    winners = {_label(question, one) for one in (outcome if isinstance(outcome, list | tuple) else [outcome])}
    return {label: label in winners for label in question.outcomes}


def _folded(question: Question) -> dict[str, str]:
    return {label.casefold(): label for label in question.outcomes}


def _truth(value: object) -> bool:
    text = str(value).strip().casefold()
    if text not in _TRUTH:
        raise InputError(f"{str(value)[:60]!r} is neither true nor false")
    return _TRUTH[text]


def _label(question: Question, given: object) -> str:
    text = str(given).strip()
    if text in question.outcomes:
        return text
    folded = _folded(question)
    if text.casefold() in folded and len(folded) == len(question.outcomes):
        return folded[text.casefold()]
    if folded.keys() == {"yes", "no"} and text.casefold() in _TRUTH:
        return folded["yes" if _truth(text) else "no"]
    raise InputError(f"{text[:60]!r} is not an outcome of this question. {suggestion(text, list(question.outcomes))}")
