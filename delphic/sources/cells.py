"""Values as people and spreadsheets write them."""

import ast
import json
import re
import warnings
from contextlib import suppress
from datetime import datetime
from typing import Any

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.domain.utc import known_from
from delphic.sources.dates import from_epoch, latest_reading

TOO_DEEP = "lists or objects are nested too deeply"
_BLANKS = frozenset({"", "n/a", "na", "#n/a", "nan", "nat", "<na>", "null", "none", "-", "–", "—"})
_MIDNIGHT = re.compile(r"[T ](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$")
_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(?P<group>[ ,.'])\d{3}((?P=group)\d{3})*)((?!(?P=group))[.,]\d+)?")


def is_blank(value: object) -> bool:
    """Whether a cell that should hold a date or a number says that there is none."""
    return value is None or (not isinstance(value, list | tuple | dict) and str(value).strip().casefold() in _BLANKS)


def parse_json(text: str) -> Any:
    """JSON, where NaN is a missing value and a repeated key is a fault."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def structured(cell: Any, field: str) -> Any:
    """The list or object in a cell, written as JSON or as a Python literal."""
    if not isinstance(cell, str):
        return cell
    try:
        return parse_json(cell)
    except json.JSONDecodeError as error:
        fault = InputError(f"{field}: {cell[:60]!r} is not valid JSON ({error.msg} at character {error.pos + 1})")
    if len(cell) > limits.MAX_LITERAL_CHARS:
        raise fault
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(re.sub(r"UUID\(('[-0-9a-f]*')\)", r"\1", cell))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise fault from None


def listed(cell: Any, field: str) -> Any:
    """A list written in brackets, or with | or ; between its items."""
    if not isinstance(cell, str) or cell.startswith(("[", "{")):
        return structured(cell, field)
    return [item.strip() for item in cell.split("|" if "|" in cell else ";") if item.strip()]


def number(cell: Any, field: str) -> Any:
    """A number, with a decimal point or comma and perhaps grouped digits."""
    text = re.sub(r"\s", " ", cell.strip()).replace("−", "-") if isinstance(cell, str) else ""
    found = _NUMBER.fullmatch(text)
    if not found or re.fullmatch(r"[-+]?\d+\.\d+", text):
        return text or cell
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        whole, fraction = text.replace(",", ""), text.replace(",", ".")
        raise InputError(f"{field}: {text!r} could be {whole} or {fraction}. Write the one you mean that way.")
    return text.replace(found["group"] or " ", "").replace(",", ".")


def read_date(cell: object, column: str, *, vague: bool = False) -> datetime:
    """When something became known. With `vague`, a month or a year will do, and counts from its end."""
    try:
        return known_from(from_epoch(cell))
    except InputError as error:
        if vague and re.fullmatch(r"\d{4}(-\d\d)?|[A-Za-z]{3,9}\.?,? \d{4}", str(cell)):
            with suppress(InputError):
                return latest_reading(cell)
        raise InputError(f"{column[:60]}: {error}") from None


def day_if_midnight(value: Any) -> Any:
    """Spreadsheets and data frames write a day as its midnight, with no zone."""
    is_naive = getattr(value, "tzinfo", True) is None
    return _MIDNIGHT.sub("", str(value).strip()) if isinstance(value, str) or is_naive else value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise InputError(f"{name[:60]!r} is given twice")
    return fields


_DECODER = json.JSONDecoder(
    object_pairs_hook=_without_repeats, parse_constant=lambda name: None if name == "NaN" else float(name)
)
