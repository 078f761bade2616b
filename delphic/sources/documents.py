"""Documents from users' records. A document is known from the latest date that it carries."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from delphic.domain import limits
from delphic.domain.document import Document
from delphic.domain.errors import InputError
from delphic.sources.cells import is_blank, read_date, structured
from delphic.sources.dates import dates_in
from delphic.sources.fields import Fields

DOCUMENT = Fields(
    {
        "id": "doc_id",
        "title": "headline",
        "text": "content page_content body snippet summary",
        "url": "link",
        "published": "published_at published_on published_date publish_date publication_date date_published date",
    },
    dates=["published"],
)
_OWN_NAMES = frozenset(Document.model_fields)


def read_evidence(cell: Any) -> list[Any]:
    """Texts, records or LangChain documents."""
    if isinstance(cell, str) and re.match(r"""\{|\[\s*[\]{"']""", cell):
        cell = structured(cell, "evidence")
    entries = cell if isinstance(cell, list | tuple) else [cell]
    if len(entries) > limits.MAX_DOCUMENTS:
        raise InputError(f"evidence: more than {limits.MAX_DOCUMENTS:,} documents for one question")
    documents = []
    for position, entry in enumerate(entries, 1):
        if hasattr(entry, "page_content"):
            entry = {"id": entry.id, "text": entry.page_content, "metadata": entry.metadata}
        try:
            documents.append(read_document(entry) if isinstance(entry, Mapping) else entry)
        except InputError as error:
            raise InputError(f"evidence {position}: {error}") from None
    return documents


def read_document(given: Mapping[str, Any]) -> Document:
    document = _as_it_stands(given) or Document.parse(document_fields(given))
    if not (document.text or document.title):
        raise InputError("the document has no 'text'")
    return document


def document_fields(given: Mapping[str, Any]) -> dict[str, Any]:
    reading = DOCUMENT.read(given)
    fields = {name: reading.take(name) for name in ("id", "title", "text", "url")}
    # `published: true` marks no date.
    stated = [
        read_date(value, column, vague=True)
        for column, value in reading.take_all("published")
        if str(value).casefold() not in ("true", "false")
    ]
    rest = reading.unused()
    for key in rest.keys() & {"metadata", "meta"}:
        if isinstance(rest[key], str) and rest[key].startswith("{"):
            rest[key] = structured(rest[key], key)
        if isinstance(rest[key], Mapping):
            inner = document_fields(rest.pop(key))
            stated += filter(None, [inner.pop("published")])
            fields = {name: inner[name] if value is None else value for name, value in fields.items()}
    return fields | {"published": latest_date(rest, stated) if rest else max(stated, default=None)}


def _as_it_stands(given: Mapping[str, Any]) -> Document | None:
    """Most records need no interpreting, and a large file has hundreds of thousands."""
    if given.keys() <= _OWN_NAMES and all(value is None or type(value) is str for value in given.values()):
        with suppress(ValidationError):
            return Document.model_validate(given)
    return None


def latest_date(record: Mapping[str, Any], stated: list[datetime]) -> datetime | None:
    """A date of expiry or the like counts only if there is no other, and a bare year only if it is a later one."""
    dates = dates_in(record)
    if unclear := next((one for one in dates if one.moment is None), None):
        raise InputError(
            f"{unclear.name[:60]}: {unclear.value!r} gives no year. Write it as 2026-03-01, or remove the field."
        )
    past = [*stated, *(one.moment for one in dates if one.moment and not one.looks_ahead)]
    latest = max(past or (one.moment for one in dates if one.moment), default=None)
    year = next((str(value) for key, value in record.items() if str(key).casefold() == "year"), "")
    if not is_blank(year) and re.fullmatch(r"[12]\d{3}", year) and (latest is None or int(year) > latest.year):
        return read_date(year, "year", vague=True)
    return latest
