"""A question from its fields, under our own names and the usual others."""

import logging
import re
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.domain.question import YES_NO, Question
from delphic.sources.cells import day_if_midnight, is_blank, listed, number
from delphic.sources.dates import Dated, dates_in, from_epoch
from delphic.sources.documents import read_evidence
from delphic.sources.fields import IGNORE, Fields, Reading
from delphic.sources.layout import option
from delphic.sources.quantities import QUANTITY_FIELDS, RANGE_COLUMNS, OpenHistory, quantity_fields
from delphic.sources.rows import compact

IDS = "question_id qid"
OUTCOMES = "resolution resolved_to answer ground_truth result"
RESULT_DATES = "resolved_at resolved_date resolution_date resolution_time resolve_time actual_resolve_time settled_at"
QUESTION = Fields(
    {
        "id": IDS,
        "question": "question_text question_title title",
        "description": "resolution_criteria criteria rules fine_print body background details",
        "outcomes": "options choices",
        "exclusive": "",
        "as_of": "as_of_date asked_on asked_at forecast_date forecast_due_date",
        "closes": "close close_date close_time closes_at closes_on scheduled_close_time end_date end_time deadline",
        "market": "market_price",
        "market_at": "",
        "market_spread": "",
        "evidence": "documents",
        "url": "",
        "source": "",
        "series": "",
        "current_value": "",
        "kind": "question_type type",
        "unit": "units",
        "range": "",
        **RANGE_COLUMNS,
        "target_date": "",
        "history": "",
        "above": "",
        "usual_change": "",
        "outcome": OUTCOMES,
        "resolved_on": RESULT_DATES,
    },
    dates=["as_of", "closes", "target_date", "market_at", "above", "resolved_on"],
)
_ANSWER = "outcome", "resolved_on"
_READ_APART = QUANTITY_FIELDS.union(_ANSWER)
# To lose one of these to a typo would waste a paid run, so that is refused. Any other column is only named.
_VITAL = (
    "question",
    "description",
    "outcomes",
    "exclusive",
    "market",
    "evidence",
    "outcome",
    "current_value",
    "history",
)
_NESTS, _NESTED = ("meta", "metadata"), (Mapping, list, tuple)
_SAYS_AS_OF = re.compile(r"^date$|asof|asfo|cutoff|forecast|asked")
_SAYS_END = re.compile(r"resol|settle|(?<!dis)clos|^end|end(date|time)|deadline|expir|target|due")


def read_question(given: Mapping[str, Any], open_history: OpenHistory | None = None) -> Question:
    """The one parser of a question's fields, for files, Python and the server. An outcome goes no further."""
    reading = QUESTION.read(given)
    question = question_in(reading, QUESTION, open_history)
    # As a subgraph it is also given its parent's state, whose nested dates are not the question's.
    own = {name: value for name, value in reading.unknown.items() if name in _NESTS or not isinstance(value, _NESTED)}
    for column in lost_dates(question, dates_in(own), utc.now()):
        raise lost_date_error(column)
    for name in _ANSWER:
        reading.take_all(name)
    if unused := reading.unused():
        _say_once(f"Not used: {spelled(unused)}.")
    return question


def read_as_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """Only `as_of`, under the names that a question's goes by."""
    reading = QUESTION.read(given)
    as_of = reading.take("as_of")
    for one in dates_in({name: value for name, value in reading.unknown.items() if not isinstance(value, _NESTED)}):
        if as_of is None and says_as_of(one.name):
            raise InputError(f"{one.name[:60]!r} is not a field. Rename it to 'as_of', or remove it.")
    return {} if as_of is None else {"as_of": as_of}


def spelled(columns: Collection[str]) -> str:
    more = f" and {len(columns) - 40} more" if len(columns) > 40 else ""
    return ", ".join(repr(column[:60]) for column in list(columns)[:40]) + more


def lost_date_error(column: str, more: str = "") -> InputError:
    return InputError(
        f"{column[:60]!r} holds a date, and there is no as_of. Rename it to 'as_of' to forecast as of then "
        f"({option('as_of', column)}), or remove it ({option(IGNORE, column)}).{more}"
    )


def question_in(reading: Reading, known: Fields, open_history: OpenHistory | None) -> Question:
    missing = [name for name in _VITAL if name not in reading.columns] if reading.unknown else []
    for column in reading.unknown:
        if meant := known.misspelt(column, missing):
            raise InputError(
                f"{column[:60]!r} is not a field. Rename it to {meant!r} ({option(meant, column)}), "
                f"or remove it ({option(IGNORE, column)})."
            )
    if "question" not in reading.columns and (texts := _texts(reading.unknown)):
        raise InputError(
            f"there is no 'question'. If it is in {texts[0][:60]!r}, rename that ({option('question', texts[0])})."
        )
    fields = {name: reading.take(name) for name in reading.columns if name not in _READ_APART}
    for name in ("exclusive", "market", "current_value"):
        if is_blank(fields.get(name)):
            fields[name] = None
    for name in fields.keys() & {"as_of", "closes", "target_date", "market_at"}:
        fields[name] = day_if_midnight(from_epoch(fields[name]))
    labels = _labels(fields.get("outcomes", YES_NO))
    return Question.parse(
        fields
        | quantity_fields(reading, open_history)
        | {
            "question": fields.get("question", ""),
            "description": _description(reading.take_all("description")),
            "outcomes": labels,
            "market": _prices(fields["market"], labels),
            "market_spread": _prices(fields.get("market_spread"), labels),
            "current_value": number(fields["current_value"], "current_value"),
            "evidence": read_evidence(fields.get("evidence", [])),
        }
    )


def lost_dates(question: Question, dates: list[Dated], now: datetime) -> list[str]:
    """A question with no `as_of` is live and reads all there is. These columns may hold the `as_of` that it lacks."""
    is_open = question.due is not None and question.due > now

    def may_be_as_of(one: Dated) -> bool:
        is_past = one.moment is None or one.moment.date() < now.date()
        return is_past and not (is_open or one.looks_ahead or _SAYS_END.search(_last_name(one.name)))

    return [] if question.as_of else [one.name for one in dates if says_as_of(one.name) or may_be_as_of(one)]


def says_as_of(column: str) -> bool:
    return bool(_SAYS_AS_OF.search(_last_name(column)))


def _texts(columns: Mapping[str, Any]) -> list[str]:
    """The columns that may hold a question, the likeliest first."""
    texts = [name for name, value in columns.items() if isinstance(value, str) and (" " in value or "?" in value)]
    return sorted(texts, key=lambda name: not columns[name].endswith("?"))


def _description(parts: list[tuple[str, Any]]) -> Any:
    """Rules and background often have a column each."""
    parts = [part for part in parts if compact(part[0]) == "description" or not is_blank(part[1])]
    if len(parts) == 1 and compact(parts[0][0]) == "description":
        return parts[0][1]
    headings = {str(text): column.replace("_", " ").capitalize() for column, text in reversed(parts)}
    texts = dict.fromkeys(str(text) for _, text in parts)
    return "\n\n".join(text if headings[text] == "Description" else f"{headings[text]}: {text}" for text in texts)


def _last_name(path: str) -> str:
    return compact(path.rpartition(".")[2])


@lru_cache(maxsize=256)
def _say_once(message: str) -> None:
    logging.getLogger(__name__).warning("%s", message)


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
