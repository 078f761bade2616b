"""The fields of a question about a number, a date or a series, as people write them."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import SERIES_NAME, Question
from delphic.domain.series import Series
from delphic.sources.cells import day_if_midnight, is_blank, number, structured
from delphic.sources.dates import from_epoch
from delphic.sources.fields import Reading
from delphic.sources.rows import compact

RANGE_COLUMNS = {
    "min": "range_min minimum lower_bound",
    "max": "range_max maximum upper_bound",
    "open_min": "open_lower_bound",
    "open_max": "open_upper_bound",
    "zero_point": "",
    "step": "",
}
QUANTITY_FIELDS = frozenset({"kind", "range", "history", "above", "usual_change", *RANGE_COLUMNS})
OpenHistory = Callable[[str], Series]
_KINDS = {
    **dict.fromkeys(("numeric", "numerical", "number", "continuous"), "numeric"),
    **dict.fromkeys(("discrete", "integer", "count"), "discrete"),
    "date": "date",
    **dict.fromkeys(("binary", "yesno", "multiplechoice", "choice", "categorical"), None),
}


def quantity_fields(reading: Reading, open_history: OpenHistory | None) -> dict[str, Any]:
    """Without `open_history` no file is read, since the fields may be a remote caller's."""
    if reading.columns.keys().isdisjoint(QUANTITY_FIELDS):
        return {}
    kind = _kind(reading)
    above = reading.take("above")
    return {
        "kind": kind,
        "range": _range(reading, kind),
        "history": _history(reading.take("history"), open_history),
        "above": None if is_blank(above) else number(day_if_midnight(above), "above"),
        "usual_change": number(reading.take("usual_change"), "usual_change"),
    }


def quantity(question: Question, cell: Any, field: str) -> Any:
    """A value on the question's scale."""
    if isinstance(cell, str) and question.unit:
        cell = cell.removeprefix(question.unit).removesuffix(question.unit)
    return _value(cell, question.kind, field)


def _kind(reading: Reading) -> str | None:
    """A column of that name may also hold a topic of the user's own, and is then left unused."""
    for column, value in reading.columns.get("kind", ()):
        if (word := compact(value)) in _KINDS:
            reading.used.add(column)
            return _KINDS[word]
        if compact(column) == "kind" and (meant := get_close_matches(word, ["numeric", "discrete", "date"], 1, 0.8)):
            raise InputError(f"kind: {str(value)[:60]!r} is not numeric, date or discrete. Did you mean {meant[0]!r}?")
    return None


def _range(reading: Reading, kind: str | None) -> Any:
    given = reading.take("range")
    if is_blank(given):
        given = {}
    elif isinstance(given, str):
        given = structured(given, "range") if given[0] in "[{" else re.split(r"\s*(?:\.\.|[|;]| to )\s*", given)
    if isinstance(given, list | tuple):
        if len(given) != 2:
            raise InputError('range: write it as 0..100, or as {"min": 0, "max": 100}')
        given = dict(zip(("min", "max"), given, strict=True))
    if not isinstance(given, Mapping):
        return given
    columns = {name: reading.take(name) for name in RANGE_COLUMNS if kind and name in reading.columns}
    ends = {name: value for name, value in {**given, **columns}.items() if not is_blank(value)}
    for name in ends.keys() & {"min", "max", "zero_point", "step"}:
        ends[name] = _value(ends[name], kind if name in ("min", "max") else None, name)
        if kind != "date" and not (isinstance(ends[name], int | float) and math.isfinite(ends[name])):
            raise InputError(f"{name}: {str(ends[name])[:60]!r} is not a finite number. Leave it out if there is none.")
    return ends or None


def _value(cell: Any, kind: str | None, field: str) -> Any:
    if kind == "date":
        return str(day_if_midnight(from_epoch(cell)))
    cell = number(cell, field)
    with suppress(ValueError):
        return float(cell) if isinstance(cell, str) else cell
    return cell


def _history(cell: Any, open_history: OpenHistory | None) -> Any:
    if hasattr(cell, "itertuples"):  # A data frame, with its dates in a column or as its index.
        return list(cell.itertuples(index=len(cell.columns) == 1))
    if not isinstance(cell, str) or SERIES_NAME.fullmatch(cell):
        return cell
    if is_blank(cell):
        return None
    if cell[0] in "[{":
        return structured(cell, "history")
    return open_history(cell) if open_history else cell
