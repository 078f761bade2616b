"""A series from a CSV file, as a spreadsheet or a data service saves it."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from itertools import dropwhile
from pathlib import Path

from delphic.domain import limits
from delphic.domain.errors import InputError, suggestion
from delphic.domain.series import Series
from delphic.sources.cells import is_blank, number
from delphic.sources.periods import day_of, with_plain_days
from delphic.sources.rows import compact
from delphic.sources.text import decode, read_bytes

_Line = tuple[int, list[str]]
_LINES_SAMPLED = 200
_DATE_NAMES = "date", "observationdate", "day", "period", "time", "month", "year"
_JOINED = "year and month"
_UNIT_SIGNS = re.compile(r"[$€£¥%]")


def read_history(name: str, folder: Path) -> Series:
    """`name` is a path from `folder`. Of several columns of values, `prices.csv#Close` chooses one."""
    path, column = folder / Path(name).expanduser(), ""
    with suppress(OSError, ValueError):
        if "#" in name and not path.exists():
            file, _, column = name.rpartition("#")
            path = folder / Path(file).expanduser()
    data = read_bytes(path, limits.MAX_EVIDENCE_FILE_BYTES)
    try:
        return _series(decode(data).split("\n"), column, name)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _series(texts: list[str], column: str, name: str) -> Series:
    if len(texts) > 2 * limits.MAX_SERIES_VALUES:
        raise InputError(f"it has more than {limits.MAX_SERIES_VALUES:,} values")
    # Where commas are decimal, they are as common as the separator, so they come last.
    separator = max("\t;|,", key=lambda one: sum(map(_is_observation, _lines(texts[:_LINES_SAMPLED], one))))
    lines = _lines(texts, separator)
    start = next((index for index, line in enumerate(lines) if _is_observation(line)), None)
    if start is None:
        raise InputError("no line holds a date and a number, such as 2026-03-01,4.25")
    above = [cells for _, cells in lines[:start] if sum(map(bool, cells)) > 1 and not any(map(_is_date, cells))]
    # Notes may stand above the header, and units below it.
    header = next((cells for cells in above if set(map(compact, cells)) & set(_DATE_NAMES)), above[-1] if above else [])
    first = lines[start][1]
    start = next((index for index, (_, cells) in enumerate(lines[:start]) if cells == header), start - 1) + 1
    lines = [line for line in lines[start:] if line[1] != header and sum(map(bool, line[1])) > 1]
    lines = list(dropwhile(lambda line: not any(map(_is_date, line[1])), lines))
    width = max(len(first), len(header))
    for place, cells in lines:
        if any(cells[len(header) or width :]):
            raise InputError(f"line {place}: more cells than the header has. Quote any cell that holds {separator!r}.")
        cells += [""] * (width - len(cells))
    header, lines = _with_dates_joined(header, lines)
    when = 0 if header[:1] == [_JOINED] else _date_column(header, first)
    what = _value_column(header, lines, when, column, name)
    days, read_number = with_plain_days([cells[when] for _, cells in lines]), _number_reader(lines, what)
    pairs = []
    for (place, cells), day in zip(lines, days, strict=True):
        try:
            pairs.append((day_of(day), read_number(cells[what])))
        except InputError as error:
            raise InputError(f"line {place}: {error}") from None
    if later := _later_dates(header, lines, [day for day, _ in pairs]):
        raise InputError(
            f"it has two columns of dates, {header[when][:30]!r} and the later {later[:30]!r}. Keep one: in a "
            "backtest, the day on which each value became known."
        )
    return Series.of(pairs)


def _with_dates_joined(header: list[str], lines: list[_Line]) -> tuple[list[str], list[_Line]]:
    """Columns for the year, the month and perhaps the day become one."""
    names = list(map(compact, header))
    parts = [names.index(name) for name in ("year", "month", "day") if name in names]
    if not {"year", "month"} <= set(names) or "date" in names:
        return header, lines

    def joined(cells: list[str]) -> str:
        year, *rest = (cells[place] for place in parts)
        return "-".join([year, *(one.zfill(2) for one in rest)]) if rest[0].isdigit() else " ".join([*rest, year])

    def others(cells: list[str]) -> list[str]:
        return [cell for place, cell in enumerate(cells) if place not in parts]

    return [_JOINED, *others(header)], [(place, [joined(cells), *others(cells)]) for place, cells in lines]


def _later_dates(header: list[str], lines: list[_Line], days: list[date]) -> str | None:
    """A column such as a day of release. One that never changes only dates the download."""
    for place, name in enumerate(header):
        ends = lines[0][1][place], lines[-1][1][place]
        if ends[0] != ends[1] and all(_is_date(cell) and not _is_number(cell) for cell in ends):
            cells = with_plain_days([cells[place] for _, cells in lines])
            with suppress(InputError):
                if compact(name) not in _DATE_NAMES and day_of(cells[0]) > days[0] and day_of(cells[-1]) > days[-1]:
                    return name
    return None


def _lines(texts: list[str], separator: str) -> list[_Line]:
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if any(cells)]
    except csv.Error:
        raise InputError(f"line {reader.line_num}: a stray or unclosed quote") from None


def _is_observation(line: _Line) -> bool:
    cells = line[1][: limits.MAX_COLUMNS]
    dated = next((place for place, cell in enumerate(cells) if _is_date(cell)), None)
    return dated is not None and any(_is_number(cell) for place, cell in enumerate(cells) if place != dated)


def _is_date(cell: str) -> bool:
    if re.fullmatch(r"\d\d?[-/.]\d\d?[-/.](\d\d){1,2}( .*)?", cell):
        return True
    with suppress(InputError):
        return len(cell) > 3 and bool(day_of(cell))
    return False


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+−]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?", _UNIT_SIGNS.sub("", cell).strip()))


def _date_column(header: list[str], first: list[str]) -> int:
    dated = [place for place, cell in enumerate(first) if _is_date(cell)]
    names = {compact(header[place]): place for place in reversed(dated) if place < len(header)}
    return next((names[name] for name in _DATE_NAMES if name in names), dated[0])


def _value_column(header: list[str], lines: list[_Line], when: int, chosen: str, name: str) -> int:
    names = header or [str(place) for place in range(1, len(lines[0][1]) + 1)]
    if chosen:
        if compact(chosen) not in map(compact, names):
            raise InputError(f"there is no column {chosen[:60]!r}. {suggestion(chosen, names)}")
        return list(map(compact, names)).index(compact(chosen))
    sample = lines[:: len(lines) // _LINES_SAMPLED + 1]
    numeric = [
        place for place in range(len(names)) if place != when and any(_is_number(one[place]) for _, one in sample)
    ]
    # A data frame's row numbers have no name.
    numeric = [place for place in numeric if names[place]] or numeric
    if len(numeric) != 1:
        listed = ", ".join(repr(names[place][:30]) for place in numeric[:12])
        likeliest = sorted(numeric, key=lambda place: compact(names[place]) in ("close", "value"))
        example = f"{name}#{names[likeliest[-1]][:30]}" if numeric else name
        raise InputError(f"it has {len(numeric)} columns of values ({listed}). Keep one, or name it as in {example!r}.")
    return numeric[0]


def _number_reader(lines: list[_Line], place: int) -> Callable[[str], float | None]:
    """Whether 1,234 or 1.234 is grouped is settled by the rest of its column."""
    cells = "\n".join(_UNIT_SIGNS.sub("", cells[place]).strip() for _, cells in lines)
    decimal_point = re.search(r"\.(\d\d?|\d{4,})$|,\d{3}[.,]|^-?0\.", cells, re.MULTILINE)
    decimal_comma = re.search(r",(\d\d?|\d{4,})$|\.\d{3}[.,]|^-?0,|\d{4},", cells, re.MULTILINE)
    marks = {",": ".", ".": ""} if decimal_comma else {",": ""}
    plain = str.maketrans(marks if bool(decimal_point) != bool(decimal_comma) else {})

    def read(cell: str) -> float | None:
        # FRED writes a gap as a dot.
        if cell in (".", "..") or is_blank(cell):
            return None
        try:
            return float(number(_UNIT_SIGNS.sub("", cell).strip().translate(plain), "value"))
        except InputError:
            raise
        except ValueError:
            raise InputError(f"{cell[:60]!r} is not a number") from None

    return read
