"""Dates and times, always in UTC.

A day stands for its start when it says when a forecast is made, and for its end when it says when something became
known. So a forecast made "on 1 March" never sees what was published "on 1 March".
"""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from pydantic import BeforeValidator

from delphic.domain.errors import InputError

BEGINNING = datetime(1900, 1, 1, tzinfo=UTC)
_MIDNIGHT = re.compile(r"[T ](0?0:00(:00(\.0+)?)?(?![:.\d])|12:00(:00)? ?AM)")
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}


def now() -> datetime:
    return datetime.now(UTC)


def start_of(value: object) -> datetime:
    """A moment, where a bare day means its start."""
    return _moment(value, time.min)


def end_of(value: object) -> datetime:
    """A moment, where a bare day means its end."""
    return _moment(value, time.max)


def known_from(value: object) -> datetime:
    """When a document or outcome was known. Exports pad a bare day with midnight, in UTC or in their own zone."""
    moment = end_of(value)
    if isinstance(value, datetime):
        is_local_midnight = value.time() == time.min
    else:
        is_local_midnight = isinstance(value, str) and len(value) > 10 and bool(_MIDNIGHT.search(value))
    if is_local_midnight or moment.time() == time.min:
        return moment + timedelta(days=1, microseconds=-1)
    return moment


def is_known(known_at: datetime, as_of: datetime | None) -> bool:
    """The one time gate. A live run has no `as_of`, and may use all that is at hand."""
    return as_of is None or known_at <= as_of


def last_whole_day(as_of: datetime) -> date:
    """The last day that had ended by then."""
    return as_of.date() - timedelta(days=as_of.time() < time.max)


def since(moment: str) -> timedelta:
    """The time that has passed since a stored moment."""
    return now() - datetime.fromisoformat(moment)


def spell(moment: datetime, *, clock: bool = True) -> str:
    """A moment for people and prompts: the day alone where no time was given."""
    return moment.strftime("%Y-%m-%d %H:%M UTC" if clock and time.min < moment.time() < time.max else "%Y-%m-%d")


StartMoment = Annotated[datetime, BeforeValidator(start_of)]
EndMoment = Annotated[datetime, BeforeValidator(end_of)]
KnownMoment = Annotated[datetime, BeforeValidator(known_from)]


def _moment(value: object, time_of_day: time) -> datetime:
    parsed = _parse(value.strip()) if isinstance(value, str) else value
    if not isinstance(parsed, date) or not 1000 < parsed.year < 9999:
        raise InputError(f"{str(value)[:60]!r} is not a date. Write it as 2026-03-01 or 2026-03-01T14:00Z.")
    if not isinstance(parsed, datetime):
        return datetime.combine(parsed, time_of_day, UTC)
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _parse(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    except ValueError:
        return _parse_spelled(text) if len(text) < 80 else None


def _parse_spelled(text: str) -> date | None:
    from dateutil import parser

    # Two readings with different defaults expose both missing parts and an unclear order of day and month.
    defaults = datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1)  # noqa: DTZ001
    year_first = bool(re.match(r"\d{4}", text))
    try:
        first = parser.parse(text, default=defaults[0], tzinfos=_zone_offset)
        second = parser.parse(text, default=defaults[1], tzinfos=_zone_offset)
        swapped = parser.parse(text, default=defaults[0], tzinfos=_zone_offset, dayfirst=not year_first)
    except (ValueError, ArithmeticError):
        return None
    if first.date() != second.date() or (year_first and first.month != _second_number(text, first.month)):
        return None
    if swapped != first:
        raise InputError(f"{text!r} could be {first:%Y-%m-%d} or {swapped:%Y-%m-%d}. Write the one you mean that way.")
    return first if first.hour == second.hour else first.date()


def _second_number(text: str, default: int) -> int:
    found = re.match(r"\d{4}[-/.](\d+)", text)
    return int(found[1]) if found else default


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in _ZONE_HOURS:
        raise ValueError(name)
    return _ZONE_HOURS[name] * 3600
