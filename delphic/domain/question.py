"""A question and its evidence. Neither can carry the answer: see `resolution.py`."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from delphic.domain import limits
from delphic.domain.errors import InputError, describe_invalid
from delphic.domain.fingerprint import fingerprint
from delphic.domain.spaces import Choices, Pair, choices
from delphic.domain.utc import EndMoment, StartMoment

YES_NO = ("Yes", "No")
Probabilities = dict[str, float]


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


class _Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
    )

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """Like the constructor, but None means absent and a fault is one plain message."""
        try:
            return cls.model_validate({name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise InputError(describe_invalid(error)) from None


class Document(_Record):
    """One piece of evidence."""

    id: str = Field("", max_length=limits.MAX_ID_CHARS, description="What agents cite. Numbered if left out.")
    title: str = ""
    text: str = ""
    url: str = ""
    published: EndMoment | None = Field(None, description="A bare day counts from its end, in UTC.")

    @model_validator(mode="before")
    @classmethod
    def _from_any_shape(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"text": given}
        if isinstance(given, Mapping):
            return {name: value for name, value in given.items() if value not in (None, "")}
        return given


class Question(_Record):
    """A list of outcomes, exclusive or not, to be given probabilities."""

    question: str = Field(max_length=limits.MAX_QUESTION_CHARS, description="What is to be forecast.")
    id: str = Field("", max_length=limits.MAX_ID_CHARS, description="Derived from the question if left out.")
    description: str = Field("", max_length=limits.MAX_DESCRIPTION_CHARS, description="Rules and background.")
    outcomes: tuple[Annotated[str, Field(min_length=1, max_length=limits.MAX_LABEL_CHARS)], ...] = Field(
        YES_NO, min_length=1, max_length=limits.MAX_OUTCOMES
    )
    exclusive: bool = Field(True, description="Whether exactly one outcome will happen.")
    as_of: StartMoment | None = Field(None, description="Use only what was known by then. Leave out for a live run.")
    closes: EndMoment | None = None
    market: dict[str, Annotated[float, BeforeValidator(parse_probability)]] | None = Field(
        None, description="Prices by outcome, or one number for the first of two outcomes."
    )
    evidence: tuple[Document, ...] = Field((), max_length=limits.MAX_DOCUMENTS)
    url: str = Field("", description="The page of the market or data series.")
    source: str = Field("", description="Where the question came from. Scores are also given by source.")
    series: str = Field("", description="Shared by every asking of a recurring question.")
    current_value: float | None = Field(None, description="The latest value of the quantity that is asked about.")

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
        if self.exclusive and len(self.outcomes) == 1:
            raise ValueError("outcomes: an exclusive list needs two or more labels")
        prices = dict(self.market or {})
        if unknown := prices.keys() - set(self.outcomes):
            raise ValueError(f"market: {min(unknown)!r} is not one of the outcomes")
        if isinstance(self.space, Pair) and len(prices) == 1:
            prices = self.space.completed(prices)
        self.__dict__["market"] = prices or None
        if not self.id:
            content = self.question, self.description, self.outcomes, self.as_of, self.closes
            self.__dict__["id"] = "q-" + fingerprint(*content, length=10)
        return self

    @property
    def space(self) -> Choices:
        return choices(self.outcomes, self.exclusive)

    @property
    def key(self) -> str:
        """Its identity in the ledger. Two files that both use the id "q1" must not share an outcome."""
        return fingerprint(self.id, self.question, sorted(self.outcomes), length=16)

    @property
    def subject(self) -> str:
        """The same for every asking of a recurring question, whatever its id."""
        return fingerprint(self.series or self.question.casefold(), length=12)

    def without_evidence(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"evidence"})


def with_unique_ids(documents: tuple[Document, ...]) -> tuple[Document, ...]:
    """Number the documents whose id is missing or already taken."""
    given = {document.id for document in documents}
    free = (f"d{number}" for number in range(1, 2 * len(documents) + 1) if f"d{number}" not in given)
    taken = {""}
    unique = []
    for document in documents:
        unique.append(document.model_copy(update={"id": next(free)}) if document.id in taken else document)
        taken.add(document.id)
    return tuple(unique)
