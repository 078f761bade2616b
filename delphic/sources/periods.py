"""The dates of a series. A week, month, quarter or year stands for its last day, before which its value is unknown."""

import re
from contextlib import suppress
from datetime import date

from delphic.domain.utc import start_of
from delphic.sources.dates import NUMERIC_DATE, from_epoch, latest_reading, plain_dates

_PERIOD = re.compile(r"(1[6-9]|20)\d\d(-\d\d)?|[A-Za-z]{3,9}\.?,? \d{4}")
_YEAR = r"(?P<year>(?:1[6-9]|20)\d\d)"
_PARTS_OF_A_YEAR = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[- ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[- /]?{_YEAR}",
        rf"{_YEAR}(?:-?M|[-/])(?P<month>0?[1-9]|1[0-2])",
        rf"(?P<month>0?[1-9]|1[0-2])[-/]{_YEAR}",
    )
]
_WEEK = re.compile(r"\d{4}-?W\d\d")
_SPREADSHEET_MONTH = re.compile(r"([A-Za-z]{3})-(\d\d|\d{4})")


def day_of(cell: str) -> date:
    # The day is the one that is written, whatever the zone.
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d([T ]\d|$)", cell):
            return date.fromisoformat(cell[:10])
        if _WEEK.fullmatch(cell):
            return date.fromisoformat(f"{cell.replace('-', '')}7")
    if found := next(filter(None, (pattern.fullmatch(cell) for pattern in _PARTS_OF_A_YEAR)), None):
        part = found.groupdict()
        cell = f"{part['year']}-{int(part.get('month') or 3 * int(part['quarter'])):02}"
    elif found := _SPREADSHEET_MONTH.fullmatch(cell):
        century = "" if len(found[2]) == 4 else "19" if found[2] > "68" else "20"
        cell = f"{found[1]} {century}{found[2]}"
    return (latest_reading(cell) if _PERIOD.fullmatch(cell) else start_of(from_epoch(cell))).date()


def with_plain_days(cells: list[str]) -> list[str]:
    """In a monthly series no day passes 12, but over the years the day is the number that never changes."""
    found = [one for one in map(NUMERIC_DATE.match, cells) if one]
    firsts, seconds, years = ({int(one[place]) for one in found} for place in (1, 2, 3))
    if len(years) > 1 and max(firsts | seconds) <= 12 and (len(firsts) == 1) != (len(seconds) == 1):
        telling = "31/12/2000" if len(firsts) == 1 else "12/31/2000"
        return plain_dates([*cells, telling])[:-1]
    return plain_dates(cells)
