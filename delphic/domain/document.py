"""Documents, and the ids by which agents cite them."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, model_validator

from delphic.domain import limits
from delphic.domain.given import GivenFields
from delphic.domain.utc import KnownMoment


class Document(GivenFields):
    """One piece of evidence."""

    id: str = Field("", max_length=limits.MAX_ID_CHARS, description="What agents cite. Numbered if left out.")
    title: str = ""
    text: str = ""
    url: str = ""
    published: KnownMoment | None = Field(None, description="A bare day, or its midnight, counts from its end, in UTC.")

    @model_validator(mode="before")
    @classmethod
    def _from_any_shape(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"text": given}
        if isinstance(given, Mapping):
            return {name: value for name, value in given.items() if value not in (None, "")}
        return given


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
