"""The fields of users' own records, by their usual names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from delphic.domain.errors import InputError, suggestion
from delphic.sources.cells import is_blank
from delphic.sources.dates import NUMERIC_DATE, plain_dates
from delphic.sources.rows import Row, compact

IGNORE = "ignore"
_WORDS_OF_THEIR_OWN = frozenset({"marker", "markets", "questions"})


@dataclass
class Reading:
    """`columns` has, for each field, every column that could give it, the preferred one first."""

    columns: dict[str, list[tuple[str, Any]]] = field(default_factory=dict)
    unknown: dict[str, Any] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)

    def take(self, name: str) -> Any:
        """The field's value, or None."""
        if name not in self.columns:
            return None
        column, value = self.columns[name][0]
        self.used.add(column)
        return value

    def take_all(self, name: str) -> list[tuple[str, Any]]:
        self.used.update(column for column, _ in self.columns.get(name, ()))
        return self.columns.get(name, [])

    def unused(self) -> dict[str, Any]:
        given = dict(pair for pairs in self.columns.values() for pair in pairs) | self.unknown
        return {column: value for column, value in given.items() if column not in self.used}


class Fields:
    """A record's fields, each with the other names that it goes by, the preferred ones first.

    `chosen` gives fields the columns that a user named for them, in place of the usual ones.
    """

    def __init__(
        self, names: Mapping[str, str], dates: Collection[str], chosen: Mapping[str, list[str]] | None = None
    ) -> None:
        self._names, self._dates, self.chosen = names, dates, chosen or {}
        self._spellings: dict[str, list[tuple[int, str]]] = {
            compact(spelling): [(rank, name)]
            for name, others in names.items()
            if name not in self.chosen
            for rank, spelling in enumerate([name, *others.split()])
        }
        wanted = [(compact(one), rank, name) for name, theirs in self.chosen.items() for rank, one in enumerate(theirs)]
        for key, _, _ in wanted:
            self._spellings[key] = [(rank, name) for other, rank, name in wanted if other == key]

    def choosing(self, columns: Mapping[str, list[str]]) -> "Fields":
        for name in columns.keys() - {*self._names, IGNORE}:
            is_swapped = all(compact(theirs) in map(compact, self._names) for theirs in columns[name])
            advice = "Put our name first, and then yours." if is_swapped else suggestion(name, [*self._names, IGNORE])
            raise InputError(f"There is no field {name[:60]!r} to give a column to. {advice}")
        return Fields(self._names, self._dates, columns) if columns else self

    def spellings(self, name: str) -> list[str]:
        return self.chosen.get(name) or [name, *self._names[name].split()]

    def knows(self, key: str) -> bool:
        return _compact(key) in self._spellings

    def read(self, given: Mapping[str, Any]) -> Reading:
        """The columns that have a value, by field."""
        reading = Reading()
        ranked: dict[tuple[int, str], tuple[str, Any]] = {}
        for key, value in self.flattened(given).items():
            if (value := _plain(value)) is None:
                continue
            if _compact(key) not in self._spellings and (not isinstance(value, list | dict) or value):
                reading.unknown[str(key)] = value
            for place in self._spellings.get(_compact(key), ()):
                if place[1] == IGNORE or (place[1] in self._dates and is_blank(value)):
                    continue
                if ranked.setdefault(place, (key, value))[1] is not value:
                    raise InputError(f"{place[1]!r} is given twice")
        for place in sorted(ranked):
            reading.columns.setdefault(place[1], []).append(ranked[place])
        return reading

    def flattened(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """With each nested column that was chosen, such as `meta.date`, moved to the top."""
        for path in (path for theirs in self.chosen.values() for path in theirs if "." in path and path not in given):
            given = _lifted(given, path.split("."), path)
        return given

    def misspelt(self, key: str, among: Collection[str]) -> str | None:
        """Which of those fields an unknown name was meant to be."""
        return next(
            (name for name in among if name not in self.chosen and _is_typo(_compact(key), _compact(name))), None
        )

    def with_plain_dates(self, rows: list[Row]) -> list[Row]:
        """Rewrite dates such as 01/02/2026, where others of their column show which number is the day."""
        columns: dict[str, dict[int, str]] = {}
        for index, row in enumerate(rows):
            for key, value in row.fields.items():
                if isinstance(value, str) and NUMERIC_DATE.match(value) and self._holds_dates(key):
                    columns.setdefault(key, {})[index] = value
        rows = list(rows)
        for key, cells in columns.items():
            for index, plain in zip(cells, plain_dates(list(cells.values())), strict=True):
                rows[index] = replace(rows[index], fields={**rows[index].fields, key: plain})
        return rows

    def _holds_dates(self, key: str) -> bool:
        return any(name in self._dates for _, name in self._spellings.get(_compact(key), ()))


_compact = lru_cache(maxsize=4096)(compact)


def _lifted(given: Mapping[str, Any], steps: list[str], path: str) -> Mapping[str, Any]:
    if steps[0] not in given or (len(steps) > 1 and not isinstance(given[steps[0]], Mapping)):
        return given
    rest = dict(given)
    inner = rest.pop(steps[0])
    if len(steps) == 1:
        return rest | {path: inner}
    inner = dict(_lifted(inner, steps[1:], path))
    return rest | ({path: inner.pop(path)} if path in inner else {}) | {steps[0]: inner}


@lru_cache(maxsize=65536)
def _is_typo(key: str, name: str) -> bool:
    if len(name) < 4 or abs(len(key) - len(name)) > 1 or key in _WORDS_OF_THEIR_OWN:
        return False
    return sorted(key) == sorted(name) or SequenceMatcher(None, key, name).ratio() >= 0.75 + 0.05 * (len(name) > 4)


def _plain(value: Any) -> Any:
    """None for an empty cell, and Python's own types for NumPy's."""
    if hasattr(value, "to_frame") and value.index.dtype.kind != "i":  # A pandas series, whose dates must be kept.
        return list(value.items())
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return value.strip() or None
    return None if not isinstance(value, Collection) and is_blank(value) else value
