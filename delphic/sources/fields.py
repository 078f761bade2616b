"""The fields of users' own records. A misspelt one is understood or refused, since a lost date means look-ahead."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.utc import end_of
from delphic.sources.cells import is_blank
from delphic.sources.rows import Row, compact

_NUMERIC_DATE = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?![-/.\d])")
_MIDNIGHT = re.compile(r"[T ](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)$")
_EPOCH = re.compile(r"1\d{9}(\d{3})?\b")
_WORDS_OF_THEIR_OWN = frozenset({"publisher", "marker", "test", "sources", "resource", "markets", "questions"})


class Fields:
    """A record's fields, each with the other names that it goes by, the preferred ones first.

    `dates` gives, for each field that holds a date, a pattern of the names under which it could be hiding.
    """

    def __init__(self, names: Mapping[str, str], dates: Mapping[str, str]) -> None:
        self._dates = dates
        self._spellings = {
            compact(spelling): (rank, name)
            for name, others in names.items()
            for rank, spelling in enumerate([name, *others.split()])
        }

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The known fields that have a value, under their proper names."""
        ranked: dict[tuple[int, str], Any] = {}
        unknown = {}
        for key, value in given.items():
            value = _plain(value)
            if value is None:
                continue
            if not (known := self._spellings.get(_compact(key))):
                unknown[key] = value
            elif ranked.setdefault(known, value) is not value:
                raise InputError(f"{known[1]!r} is given twice")
        fields = {name: ranked[rank, name] for rank, name in sorted(ranked, reverse=True)}
        for name in self._dates.keys() & fields.keys():
            fields[name] = None if is_blank(fields[name]) else day_if_midnight(fields[name])
        for key, value in unknown.items():
            if meant := self._meant(_compact(key), value, fields):
                raise InputError(f"{str(key)[:60]!r} is not a field. Rename it to {meant!r}, or remove it.")
        return fields

    def knows(self, key: str) -> bool:
        return _compact(key) in self._spellings

    def with_plain_dates(self, rows: list[Row]) -> list[Row]:
        """Rewrite dates such as 01/02/2026, where others of their column show which number is the day."""
        found = [
            (index, key, date)
            for index, row in enumerate(rows)
            for key, value in row.fields.items()
            if isinstance(value, str) and (date := _NUMERIC_DATE.match(value))
            if self._spellings.get(_compact(key), (0, ""))[1] in self._dates
        ]
        day_first = {key for _, key, date in found if 12 < int(date[1]) <= 31 and int(date[2]) <= 12}
        month_first = {key for _, key, date in found if 12 < int(date[2]) <= 31 and int(date[1]) <= 12}
        rows = list(rows)
        for index, key, date in found:
            day, month = (date[1], date[2]) if key in day_first else (date[2], date[1])
            if (key in day_first) != (key in month_first):
                year = date[3] if len(date[3]) == 4 else f"20{date[3]}"
                plain = f"{year}-{month:0>2}-{day:0>2}{date.string[date.end() :]}"
                rows[index] = replace(rows[index], fields={**rows[index].fields, key: plain})
        return rows

    def _meant(self, key: str, value: object, present: Collection[str]) -> str | None:
        for spelling, (rank, name) in self._spellings.items():
            if name in present:
                continue
            if (rank == 0 or name in self._dates) and _is_typo(key, spelling) and (rank == 0 or _is_date(value)):
                return name
            if rank == 0 and name in self._dates and re.search(self._dates[name], key) and _is_date(value):
                return name
        return None


def day_if_midnight(value: Any) -> Any:
    """Spreadsheets and data frames write a day as its midnight, which would make it known a day early."""
    is_naive = getattr(value, "tzinfo", True) is None
    return _MIDNIGHT.sub("", str(value).strip()) if isinstance(value, str) or is_naive else value


_compact = lru_cache(maxsize=4096)(compact)


@lru_cache(maxsize=65536)
def _is_typo(key: str, name: str) -> bool:
    if len(name) < 4 or abs(len(key) - len(name)) > 1 or key in _WORDS_OF_THEIR_OWN:
        return False
    return sorted(key) == sorted(name) or SequenceMatcher(None, key, name).ratio() >= 0.75 + 0.05 * (len(name) > 4)


def _is_date(value: object) -> bool:
    try:
        end_of(value)
    except InputError:
        return isinstance(value, str | int | float) and bool(
            _NUMERIC_DATE.match(str(value)) or _EPOCH.match(str(value))
        )
    return True


def _plain(value: Any) -> Any:
    """None for an empty cell, and Python's own types for NumPy's."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return value.strip() or None
    return None if not isinstance(value, Collection) and is_blank(value) else value
