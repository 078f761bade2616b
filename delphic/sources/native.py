"""Delphic's own format for questions and documents."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.domain.question import YES_NO, Document, Question
from delphic.domain.resolution import Case, Resolution
from delphic.domain.utc import end_of
from delphic.sources.cells import is_blank, listed, number, structured
from delphic.sources.fields import Fields

QUESTION = Fields(
    {
        "id": "question_id qid",
        "question": "",
        "description": "",
        "outcomes": "options choices",
        "exclusive": "",
        "as_of": "as_of_date",
        "closes": "close close_date close_time closes_at closes_on",
        "market": "market_price",
        "evidence": "documents",
        "url": "",
        "source": "",
        "series": "",
        "current_value": "",
        "outcome": "",
        "resolved_on": "resolved_at resolved_date resolution_date",
    },
    dates={"as_of": "^date$|asof|cutoff|forecast", "closes": "^clos", "resolved_on": "resol|settle"},
)
DOCUMENT = Fields(
    {
        "id": "doc_id",
        "title": "headline",
        "text": "content page_content body snippet summary",
        "url": "link",
        "published": "published_at published_on published_date publish_date publication_date date_published date",
    },
    dates={"published": "date|time|pub|posted|created"},
)


def read_question(given: Mapping[str, Any]) -> Question:
    """The one parser of a question's fields, for files, Python and the server. An outcome goes no further."""
    return _question(QUESTION.read(given))


def read_case(given: Mapping[str, Any], now: datetime) -> Case:
    """An outcome with neither `resolved_on` nor `closes` is known from `now`."""
    fields = QUESTION.read(given)
    question, outcome, resolved_on = _question(fields), fields.get("outcome"), fields.get("resolved_on")
    known_at = read_resolved_on(resolved_on) or question.closes or now
    if outcome is None or (is_blank(outcome) and not _is_label(question, outcome)):
        return Case(question)
    return Case(question, read_resolution(question, outcome, known_at))


def read_resolved_on(value: object) -> datetime | None:
    try:
        return None if value is None else end_of(value)
    except InputError as error:
        raise InputError(f"resolved_on: {error}") from None


def read_resolution(question: Question, outcome: object, known_at: datetime) -> Resolution:
    """Like `Resolution.of`, but text may also spell a list: "A|B" is one label only if the question has it."""
    if isinstance(outcome, str) and re.search(r"^[\[{]|[|;]", outcome) and not _is_label(question, outcome):
        outcome = listed(outcome, "outcome")
    try:
        return Resolution.of(question, outcome, known_at)
    except InputError as error:
        raise InputError(f"outcome: {error}") from None


def read_document(given: Mapping[str, Any]) -> Document:
    metadata = given.get("metadata")
    document = Document.parse(DOCUMENT.read({**metadata, **given} if isinstance(metadata, Mapping) else given))
    if not (document.text or document.title):
        raise InputError("the document has no 'text'")
    return document


def _question(given: Mapping[str, Any]) -> Question:
    fields = {name: value for name, value in given.items() if name not in ("outcome", "resolved_on")}
    for name in ("exclusive", "market", "current_value"):
        if is_blank(fields.get(name)):
            fields[name] = None
    labels = _labels(fields.get("outcomes", YES_NO))
    return Question.parse(
        fields
        | {
            "question": fields.get("question", ""),
            "outcomes": labels,
            "market": _prices(fields["market"], labels),
            "current_value": number(fields["current_value"], "current_value"),
            "evidence": read_evidence(fields.get("evidence", [])),
        }
    )


def _is_label(question: Question, outcome: object) -> bool:
    return str(outcome).casefold() in map(str.casefold, question.outcomes)


def _labels(cell: Any) -> Any:
    labels = listed(cell, "outcomes")
    if labels == [cell] and ", " in cell:
        raise InputError(f"outcomes: put | between the labels of {cell[:60]!r}, or write a JSON list")
    return labels


def _prices(cell: Any, labels: Any) -> Any:
    prices = listed(cell, "market") if isinstance(cell, str) and re.search(r"[\[{|;]", cell) else cell
    if isinstance(prices, Mapping):
        return {label: price for label, price in prices.items() if not is_blank(price)}
    if not isinstance(prices, list | tuple) or not isinstance(labels, list | tuple):
        return prices
    if len(prices) != len(labels):
        raise InputError(f"market: {len(prices)} prices for {len(labels)} outcomes")
    return _prices(dict(zip(map(str, labels), prices, strict=True)), labels)


def read_evidence(cell: Any) -> list[Any]:
    """Texts, records or LangChain documents, whatever name their date goes by."""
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
