"""The dates that a record carries, under any name and at any depth. Each is read as the latest moment it could mean."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

from delphic.domain.errors import InputError
from delphic.domain.utc import end_of, known_from

NUMERIC_DATE = re.compile(r"\s*(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?![-/.\d])")
_LONGEST = 80
_YEAR = r"(?<!\d)(?:19|2\d)\d\d(?!\d)"
_MONTH = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\b"
_ISO_DAY = re.compile(rf"{_YEAR}-\d\d-\d\d")
_LOOKS_LIKE_DATE = re.compile(
    rf"{_YEAR}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]{_YEAR}|(19|20)\d{{6}}T\d{{4}}"
    rf"|(\w+,? )?(\d\d?\w{{0,2}}[ -])?{_MONTH}.{{1,8}}{_YEAR}",
    re.I,
)
# A day, a month in any language and a year, as in "5 de marzo de 2026" or "Donnerstag, 5. März 2026".
_IN_ANY_LANGUAGE = re.compile(
    rf"([^\W\d]+[.,]* )?\d\d?\w{{0,2}}\.? (de )?[^\W\d]{{3,12}}[.,]* (de )?{_YEAR}\b.{{0,20}}"
)
_WITHOUT_YEAR = re.compile(rf".*\bago|today|yesterday|just now|\d\d? {_MONTH}|{_MONTH}\.? \d\d?", re.I)
_EPOCH = re.compile(r"([1-3]\d{9}|9\d{8})(\d{3}){0,3}(\.\d+)?")
_COMPACT_DAY = re.compile(r"((?:19|20)\d\d)年?(0[1-9]|1[0-2]|\d(?=月))月?([0-3]\d|\d(?=日))(日|\d{6})?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DATE_WORD = re.compile(
    r"(last|pub|mod|creation|seen|crawl)?(date|time|datetime|timestamp)|(last|date)?(published|updated?|modified|created|mod)"
    r"|pub|publish|edited|revised|posted|issued|released|uploaded|crawled|fetched|retrieved|scraped|seen"
    r"|at|ts|utc|epoch|unix|dated|day"
)
_LOOKS_AHEAD = re.compile(r"expir|valid.?(until|to|through)|deadline|due|next|scheduled|expected", re.I)


class Dated(NamedTuple):
    """`name` is a path such as `meta.date`. `moment` is None for what is plainly a date, but of no certain year."""

    name: str
    value: object
    moment: datetime | None

    @property
    def looks_ahead(self) -> bool:
        """Whether it was in the future when the record was written."""
        return bool(_LOOKS_AHEAD.search(self.name))


def dates_in(record: Mapping[Any, Any]) -> list[Dated]:
    return list(_walk(record, "", set()))


def from_epoch(value: Any) -> Any:
    """Seconds since 1970, or their parts, as pandas and most APIs write a moment. Any other value is left alone."""
    if not isinstance(value, str | int | float) or not (found := _EPOCH.fullmatch(str(value))):
        return value
    return datetime.fromtimestamp(float(value) / 10 ** (len(str(value).partition(".")[0]) - len(found[1])), UTC)


def plain_dates(cells: list[str]) -> list[str]:
    """A column with dates such as 01/02/2026 rewritten, if others in it show which number is the day."""
    found = [NUMERIC_DATE.match(cell) for cell in cells]
    day_first = any(12 < int(one[1]) <= 31 and int(one[2]) <= 12 for one in found if one)
    if day_first == any(12 < int(one[2]) <= 31 and int(one[1]) <= 12 for one in found if one):
        return cells

    def plain(one: re.Match[str]) -> str:
        day, month = (one[1], one[2]) if day_first else (one[2], one[1])
        year = one[3] if len(one[3]) == 4 else f"{19 if one[3] > '68' else 20}{one[3]}"
        return f"{year}-{month:0>2}-{day:0>2}{one.string[one.end() :]}"

    return [plain(one) if one else cell for one, cell in zip(found, cells, strict=True)]


def latest_reading(value: object) -> datetime:
    """Also for a year, a month, seconds since 1970, or an unclear order of day and month. Else an InputError."""
    text = str(value).strip()
    try:
        if re.fullmatch(_YEAR, text):
            return end_of(f"{text}-12-31")
        if compact := _COMPACT_DAY.fullmatch(text):
            return end_of(date(*map(int, compact.groups()[:3])))
        if re.fullmatch(r"\d{4}-\d\d|[A-Za-z]{3,9}\.?,? \d{4}", text):
            first = end_of(f"{text}-01" if text[0].isdigit() else f"1 {text}")
            return (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
        if parts := re.fullmatch(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)([ T,]+\d\d?:\d\d.*)?", text):
            one, other, year = map(int, parts.groups()[:3])
            return end_of(date(year + 2000 * (year < 100), *sorted((one, other), reverse=max(one, other) <= 12)))
        if re.search(r"\d{4}", text):
            return known_from(from_epoch(value))
    except (ValueError, OverflowError, OSError):
        pass
    raise InputError(f"{text[:60]!r} is not a date. Write it as 2026-03-01 or 2026-03-01T14:00Z.")


def _walk(value: Any, name: str, visited: set[int]) -> Iterator[Dated]:
    value = _from_parts(value)
    if isinstance(value, str | int | float | date):
        if not isinstance(value, bool) and (dated := _dated(name, value)):
            yield dated
    # YAML's aliases can make a small text a vast or endless tree.
    elif isinstance(value, Mapping | list | tuple) and id(value) not in visited:
        visited.add(id(value))
        for key, inner in value.items() if isinstance(value, Mapping) else (("", item) for item in value):
            yield from _walk(inner, f"{name}.{key}".strip("."), visited)


def _from_parts(value: Any) -> Any:
    """The day of a list such as [2026, 3, 5], or of a `time.struct_time`, as feed readers give it."""
    if isinstance(value, list | tuple) and len(value) in (3, 6, 9) and all(type(part) is int for part in value):
        with suppress(ValueError, OverflowError):
            if re.fullmatch(_YEAR, str(value[0])):
                return date(*value[:3])
    return value


def _dated(name: str, value: str | float | date) -> Dated | None:
    text = value if isinstance(value, str) else str(value)
    if len(text) > _LONGEST:
        return None
    text = text.strip()
    is_named = _names_a_date(name[-_LONGEST:]) or bool(_IN_ANY_LANGUAGE.fullmatch(text))
    if not (is_named or _LOOKS_LIKE_DATE.match(text)):
        return Dated(name, value, None) if re.fullmatch(r"(\d+|an?) [a-z]+ ago", text) else None
    with suppress(InputError):
        return Dated(name, value, latest_reading(value))
    if _WITHOUT_YEAR.fullmatch(text):
        return Dated(name, value, None)
    # A date among words, or in a zone that we do not know, which may be a day behind UTC.
    if isinstance(value, str) and (is_named or re.match(rf"{_ISO_DAY.pattern}[T ]\d", text)):
        with suppress(InputError, OverflowError):
            if days := _ISO_DAY.findall(text):
                return Dated(name, value, end_of(max(days)) + timedelta(days=1))
            if years := re.findall(_YEAR, text):
                return Dated(name, value, latest_reading(max(years)))
    return None


@lru_cache(maxsize=4096)
def _names_a_date(name: str) -> bool:
    """By its last word, so that `updated_at` does, and `update_count` does not."""
    words = [word.lower() for word in _WORD.findall(name)]
    words = words[:-1] if words[-1:] in (["on"], ["ms"], ["iso"]) else words
    return bool(words and _DATE_WORD.fullmatch(words[-1]))
