"""A question. Neither it nor its evidence can carry the answer: see `resolution.py`."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from delphic.domain import limits
from delphic.domain.document import Document, with_unique_ids
from delphic.domain.errors import InputError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.given import GivenFields
from delphic.domain.series import Series
from delphic.domain.spaces import Choices, Pair, choices
from delphic.domain.spaces.range import Range
from delphic.domain.utc import EndMoment, StartMoment, now, start_of

if TYPE_CHECKING:
    from delphic.domain.spaces.scale import Scale

YES_NO = ("Yes", "No")
Probabilities = dict[str, float]
SERIES_NAME = re.compile(r"(fred|yahoo|dbnomics):[\w^=&@+][\w^=&@+./-]{0,200}", re.IGNORECASE | re.ASCII)


def parse_probability(value: object) -> float:
    """A price as people type it: 0.62, "0,62" or "62%"."""
    text = str(value).strip().replace(",", ".")
    try:
        number = round(float(text.removesuffix("%")) / 100, 12) if text.endswith("%") else float(text)
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        raise InputError(f"{str(value)[:60]!r} is not a probability. Write it as 0.62 or 62%.")
    return number


def _optional(description: str) -> Any:
    """Left out of a dump while it is unset, so that most questions are stored, and fingerprinted, without it."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


def _history(given: Any) -> Series | str | None:
    if isinstance(given, str):
        if not SERIES_NAME.fullmatch(given.strip()):
            raise ValueError(
                f"{given[:60]!r} is not fred:ID, yahoo:TICKER or dbnomics:PATH. Only a question file or the command "
                "line can name a CSV file; elsewhere, give its rows as [[date, value], ...]"
            )
        source, _, name = given.strip().partition(":")
        return f"{source.casefold()}:{name}"
    if given is None or isinstance(given, Series):
        return given
    if isinstance(given, Mapping) and given.keys() == {"days", "values"}:
        return Series.unpacked(given)
    if not isinstance(given, Iterable):
        raise ValueError("give it as [[date, value], ...]")
    return Series.of(given.items() if hasattr(given, "items") else given)


def _level(given: Any) -> float | date | None:
    try:
        return None if given is None else float(given)
    except (TypeError, ValueError):
        return start_of(given).date()


_History = Annotated[
    Series | str | None,
    PlainValidator(_history, json_schema_input_type=list[tuple[str, float | None]] | str | None),
    PlainSerializer(lambda given: given.pairs() if isinstance(given, Series) else given),
]
_Level = Annotated[float | date | None, BeforeValidator(_level)]


class Question(GivenFields):
    """A list of outcomes to be given probabilities or, with a `kind`, a number or a date."""

    question: str = Field(max_length=limits.MAX_QUESTION_CHARS, description="What is to be forecast.")
    id: str = Field("", max_length=limits.MAX_ID_CHARS, description="Derived from the question if left out.")
    description: str = Field("", max_length=limits.MAX_DESCRIPTION_CHARS, description="Rules and background.")
    outcomes: tuple[Annotated[str, Field(min_length=1, max_length=limits.MAX_LABEL_CHARS)], ...] = Field(
        YES_NO, max_length=limits.MAX_OUTCOMES
    )
    exclusive: bool = Field(True, description="Whether exactly one outcome will happen.")
    as_of: StartMoment | None = Field(None, description="Use only what was known by then. Leave out for a live run.")
    closes: EndMoment | None = None
    market: dict[str, Annotated[float, BeforeValidator(parse_probability)]] | None = Field(
        None, description="Prices by outcome, or one number for the first of two outcomes."
    )
    market_at: StartMoment | None = _optional("When the prices were quoted, if not at as_of.")
    market_spread: dict[str, Annotated[float, Field(ge=0, le=1)]] | None = _optional(
        "The ask less the bid, by outcome."
    )
    evidence: tuple[Document, ...] = Field((), max_length=limits.MAX_DOCUMENTS)
    url: str = Field("", description="The page of the market or data series.")
    source: str = Field("", description="Where the question came from. Scores are also given by source.")
    series: str = Field("", description="Shared by all the questions that recur as one series.")
    current_value: float | None = Field(None, description="The latest value of the quantity that is asked about.")
    kind: Literal["numeric", "date", "discrete"] | None = _optional("Leave it out for a list of outcomes.")
    unit: Annotated[str, Field(max_length=limits.MAX_LABEL_CHARS)] | None = _optional("The unit of the answer.")
    range: Range | None = _optional("Where a numeric answer is expected, or must be.")
    target_date: EndMoment | None = _optional("The day whose value is asked about, or on which the result is due.")
    history: _History = _optional(
        "[[date, value], ...], or fred:ID, yahoo:TICKER or dbnomics:PATH. It is cut at as_of."
    )
    above: _Level = _optional("For yes/no about a series: the number to pass, or the date whose value is. A tie is No.")
    usual_change: Annotated[float, Field(gt=0)] | None = _optional("Over such a span. By default, from the history.")

    @model_validator(mode="before")
    @classmethod
    def _price_by_outcome(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or given.get("market") is None or isinstance(given["market"], Mapping):
            return given
        labels = given.get("outcomes", YES_NO)
        if not isinstance(labels, list | tuple) or not 1 <= len(labels) <= 2:
            raise ValueError("market: one price cannot cover this list of outcomes. Give a price for each label.")
        labels = [str(label).strip() for label in labels]
        priced = next((label for label in labels if label.casefold() == "yes"), labels[0])
        return {**given, "market": {priced: given["market"]}}

    @field_validator("question")
    @classmethod
    def _not_empty(cls, text: str) -> str:
        if not text:
            raise ValueError("the question is empty")
        return text

    @field_validator("id")
    @classmethod
    def _printable(cls, text: str) -> str:
        if not text.isprintable():
            raise ValueError("an id cannot hold line breaks or control characters")
        return text

    @field_validator("outcomes")
    @classmethod
    def _distinct(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(labels)) < len(labels):
            twice = next(label for label in labels if labels.count(label) > 1)
            raise ValueError(f"duplicate label {twice!r}")
        return labels

    @field_validator("evidence")
    @classmethod
    def _citable(cls, documents: tuple[Document, ...]) -> tuple[Document, ...]:
        if sum(len(document.text) for document in documents) > limits.MAX_EVIDENCE_CHARS:
            raise ValueError(f"more than {limits.MAX_EVIDENCE_CHARS:,} characters for one question")
        return with_unique_ids(documents)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self._check_scale() if self.kind else self._check_list()
        if not self.id:
            content = self.question, self.description, self.outcomes, self.as_of, self.closes
            more = self.model_dump(mode="json", include={"kind", "unit", "range", "target_date", "above"}).values()
            named = [self.history] if isinstance(self.history, str) else []
            self.__dict__["id"] = "q-" + fingerprint(*content, *more, *named, length=10)
        return self

    def _check_scale(self) -> None:
        if self.outcomes not in (YES_NO, ()) or self.market or self.above is not None:
            raise ValueError(f"a {self.kind} question has no outcomes, market or above; leave those out, or the kind")
        if self.kind == "date" and self.history:
            raise ValueError("history: a date question cannot be forecast from a series of values")
        self.__dict__["outcomes"] = ()
        self._scale(None, None)

    def _check_list(self) -> None:
        if len(self.outcomes) <= self.exclusive:
            raise ValueError(
                f"outcomes: {'an exclusive list needs two' if self.exclusive else 'give one'} or more labels"
            )
        if self.range:
            raise ValueError("range: only a question with a kind (numeric, date or discrete) has one")
        prices = dict(self.market or {})
        if unknown := prices.keys() - set(self.outcomes):
            raise ValueError(f"market: {min(unknown)!r} is not one of the outcomes")
        if isinstance(self.space, Pair) and len(prices) == 1:
            prices = self.space.completed(prices)
        if unknown := (self.market_spread or {}).keys() - set(self.outcomes):
            raise ValueError(f"market_spread: {min(unknown)!r} is not one of the outcomes")
        self.__dict__["market"] = prices or None

    @property
    def space(self) -> "Choices | Scale":
        return self.scale if self.kind else self.choices

    @property
    def choices(self) -> Choices:
        """The answer space, for code that serves only lists of outcomes."""
        assert not self.kind
        return choices(self.outcomes, self.exclusive, self.question)

    @property
    def scale(self) -> "Scale":
        """The answer space, for code that serves only questions with a kind."""
        return self._scale(**self._recent_values())

    @property
    def due(self) -> datetime | None:
        """When the result is expected."""
        return self.target_date or self.closes

    def _scale(self, current_value: float | None, usual_change: float | None) -> "Scale":
        from delphic.domain.spaces.scale_kinds import scale

        return scale(self.kind, self.unit or "", self.range or Range(), current_value, usual_change)

    def _recent_values(self) -> dict[str, Any]:
        """What a scale needs of the history, which a stored question no longer has."""
        stated = self.model_dump(include={"current_value", "usual_change"}, exclude_none=True)
        found: dict[str, Any] = {"current_value": None, "usual_change": None}
        if isinstance(self.history, Series) and (known := self.history.known(self.as_of)).days:
            span = (self.due or self.as_of or now()).toordinal() - known.days[-1]
            found = {"current_value": known.values[-1], "usual_change": known.usual_change(span)}
        return found | stated

    @property
    def key(self) -> str:
        """Its identity in the ledger. Two files that both use the id "q1" must not share an outcome."""
        return fingerprint(self.id, self.question, sorted(self.outcomes), length=16)

    @property
    def subject(self) -> str:
        """The same each time a recurring question is asked, whatever its id."""
        return fingerprint(self.series or self.question.casefold(), length=12)

    def packed(self) -> dict[str, Any]:
        """As JSON for a graph's input, with its history cut at `as_of`."""
        if not isinstance(self.history, Series):
            return self.model_dump(mode="json")
        return self.model_dump(mode="json", exclude={"history"}) | {"history": self.history.known(self.as_of).packed()}

    def without_evidence(self) -> dict[str, Any]:
        """As JSON. A history's values are evidence too, and may run past `as_of`."""
        fields = self.model_dump(mode="json", exclude={"evidence", *["history"] * isinstance(self.history, Series)})
        return fields | self._recent_values() if self.kind else fields
