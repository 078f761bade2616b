"""What happened, kept apart from what was asked."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from delphic.domain.errors import InputError, suggestion
from delphic.domain.question import Question
from delphic.domain.utc import EndMoment, is_known

VOID_WORDS = frozenset({"void", "annulled", "ambiguous", "cancel", "canceled", "cancelled"})
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("false", "no", "n", "0", "0.0"), False)


class Result(BaseModel):
    """Whether an outcome happened or, on a scale, the value that came."""

    model_config = ConfigDict(frozen=True)

    happened: bool | float | str
    known_at: EndMoment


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

    def settles(self, question: Question) -> bool:
        """Whether nothing is left to resolve."""
        return self.void or len(self.results) == len(question.space.labels)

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
