"""A JSON, JSON Lines, CSV or Parquet file as rows of named fields."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.sources.cells import TOO_DEEP, parse_json
from delphic.sources.text import decode, read_bytes

T = TypeVar("T")
ROW_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")
_HEADER_LINES = 50
_BLOCK_BYTES = 2**22
_LARGE_BYTES = 2**25
_BULKY = "evidence", "documents", "history"
_JSON_LINES = re.compile(rb"\{[^\r\n]*\}\r?\n\{")


@dataclass(frozen=True, slots=True)
class Row:
    """One record, or the reason why it could not be read."""

    unit: str
    number: int
    fields: Mapping[str, Any] = field(default_factory=dict)
    fault: str = ""
    on_disk: Callable[[], Mapping[str, Any]] | None = None
    """Gives the bulky fields of a large file's row, which are not held until then."""

    @classmethod
    def of(cls, unit: str, number: int, value: object) -> "Row":
        if not isinstance(value, Mapping):
            return cls(unit, number, fault=f"expected an object with named fields, not {type(value).__name__}")
        if len(value) > limits.MAX_COLUMNS:
            return cls(unit, number, fault=f"more than {limits.MAX_COLUMNS:,} fields")
        return cls(unit, number, value)

    @property
    def place(self) -> str:
        return f"{self.unit} {self.number}"

    def read(self, convert: Callable[[Mapping[str, Any]], T]) -> T:
        """Convert the fields. Whatever is wrong with them becomes an InputError that names the row."""
        fault = self.fault
        try:
            if not fault:
                return convert({**self.fields, **self.on_disk()} if self.on_disk else self.fields)
        except KeyError as error:
            fault = f"{error} is missing"
        except RecursionError:
            fault = TOO_DEEP
        except InputError as error:
            fault = str(error)
        except (TypeError, ValueError, AttributeError, ArithmeticError) as error:
            fault = f"a field has the wrong shape ({' '.join(str(error).split())[:120]})"
        raise InputError(f"{self.place}: {fault}")


def compact(name: object) -> str:
    """A field's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def read_rows(path: Path, keys: Collection[str], *, allow_empty: bool = False) -> list[Row]:
    """The rows of a file, whose kind is told from its content. Every record is expected to have one of `keys`."""
    if _is_large_json_lines(path):
        rows = _light_lines(path)
    else:
        data = read_bytes(path)
        rows = _parquet_rows(data) if data.startswith(b"PAR1") else _text_rows(data, path.suffix.lower(), keys)
        del data
    try:
        found = list(islice(rows, limits.MAX_ROWS + 1))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if len(found) > limits.MAX_ROWS:
        raise InputError(f"{path}: has more than {limits.MAX_ROWS:,} rows. Split it.")
    if not found and not allow_empty:
        raise InputError(f"{path}: is empty.")
    return found


def row_files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in ROW_SUFFIXES and file.is_file())


def numbered(values: Iterable[object]) -> Iterator[Row]:
    return (Row.of("row", number, value) for number, value in enumerate(values, 1))


def _text_rows(data: bytes, suffix: str, keys: Collection[str]) -> Iterator[Row]:
    _values_in(data)
    if _JSON_LINES.match(data):
        yield from _json_lines(_lines_in_blocks(data))
        return
    text = decode(data)
    del data
    is_json = re.match(r'\s*(\{|\[\s*[\[\]{"])', text) or (suffix in (".json", ".jsonl") and "{" in text)
    yield from _json_rows(text, keys) if is_json else _table_rows(text, keys)


def _values_in(data: bytes, earlier: int = 0) -> int:
    """Counted before parsing, since a file of tiny values takes tens of times its size in memory."""
    if (count := earlier + sum(map(data.count, b",;|\t\n[{"))) > limits.MAX_VALUES:
        raise InputError(f"has more than {limits.MAX_VALUES:,} separators and brackets. Split it.")
    return count


def _is_large_json_lines(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file() and _LARGE_BYTES < path.stat().st_size <= limits.MAX_FILE_BYTES:
            with path.open("rb") as file:
                return bool(_JSON_LINES.match(file.readline(_LARGE_BYTES) + file.read(1)))
    return False


def _light_lines(path: Path) -> Iterator[Row]:
    """Evidence is most of such a file, so it is read a second time, when its row is converted."""
    values = start = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            values = _values_in(line, values)
            for row in _json_lines([decode(line)], number):
                bulky = [name for name in _BULKY if row.fields.get(name)]
                light = {**row.fields, **dict.fromkeys(bulky)}
                yield replace(row, fields=light, on_disk=partial(_reread, path, start, bulky)) if bulky else row
            start += len(line)


def _reread(path: Path, start: int, names: list[str]) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            file.seek(start)
            fields = parse_json(decode(file.readline()).strip())
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from None
    return {name: fields[name] for name in names}


def _json_rows(text: str, keys: Collection[str]) -> Iterator[Row]:
    try:
        root = parse_json(text)
    except ValueError as error:
        # JSON Lines has whole objects at the margin. Anything else is one broken document.
        if text.lstrip().startswith("[") or not re.search(r"^(\{.*\}|[ \t]+\{.*\}[ \t]*\n[ \t]+\{)", text, re.M):
            raise InputError(_json_fault(error, with_line=True)) from None
        yield from _json_lines(text.split("\n"))
    else:
        yield from numbered(root if isinstance(root, list) else _unwrapped(root, keys))


def _lines_in_blocks(data: bytes) -> Iterator[str]:
    """As one string, a file of evidence with a single emoji would take four times its size."""
    file = io.BytesIO(data)
    while block := file.readlines(_BLOCK_BYTES):
        yield from decode(b"".join(block)).removesuffix("\n").split("\n")


def _json_lines(lines: Iterable[str], first: int = 1) -> Iterator[Row]:
    for number, line in enumerate(lines, first):
        if line.strip():
            try:
                yield Row.of("line", number, parse_json(line.strip()))
            except ValueError as error:
                yield Row("line", number, fault=_json_fault(error, with_line=False))


def _json_fault(error: ValueError, with_line: bool) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return str(error)
    return f"not valid JSON at {f'line {error.lineno}, ' if with_line else ''}column {error.colno}: {error.msg}"


def _unwrapped(root: Any, keys: Collection[str]) -> Iterable[object]:
    """The records of `{"as_of": ..., "questions": [...]}`, each with the fields that they share."""
    if not isinstance(root, dict) or _telling(keys) & set(map(compact, root)):
        return [root]
    lists = [name for name, value in root.items() if isinstance(value, list) and all(type(v) is dict for v in value)]
    lists = [name for name in lists if name not in ("evidence", "documents") or "text" in keys]
    if len(lists) != 1 or len(root) * len(root[lists[0]]) > limits.MAX_VALUES:
        return [root]
    shared = {name: value for name, value in root.items() if name not in (*lists, "id", "title", "description")}
    return (shared | record for record in root[lists[0]])


def _telling(keys: Collection[str]) -> set[str]:
    """A title may be a record's, but also that of a whole file."""
    return set(map(compact, keys)) - {"title"}


def _table_rows(text: str, keys: Collection[str]) -> Iterator[Row]:
    if not text.strip():
        return
    lines = text.split("\n")
    csv.field_size_limit(limits.MAX_FILE_BYTES)
    start, separator, header = _find_header(lines[:_HEADER_LINES], keys)
    reader = csv.reader(
        (f"{line}\n" for line in lines[start:]), delimiter=separator, skipinitialspace=True, strict=True
    )
    while True:
        number = start + reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            lost = f", which takes in lines up to {last}" if (last := start + reader.line_num) > number else ""
            yield Row("line", number, fault=f'a stray or unclosed quote{lost}. Write a quote as "" in a quoted cell.')
            continue
        if any(cells[len(header) :]):
            yield Row("line", number, fault=f"more cells than the header has. Quote any cell that holds {separator!r}.")
        elif any(cells) and cells[: len(header)] != header:
            yield Row("line", number, {name: cell for name, cell in zip(header, cells, strict=False) if name})


def _find_header(lines: list[str], keys: Collection[str]) -> tuple[int, str, list[str]]:
    """The header's line, separator and names. Titles and notes may stand above it."""
    wanted = set(map(compact, keys))
    candidates = []
    for number, line in enumerate(lines, 1):
        # Tab comes first so that a lone column may hold commas.
        for separator in "\t,;|":
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            names = [cell.strip() for cell in cells]
            if wanted.intersection(map(compact, names)):
                candidates.append((number, separator, names))
    if not candidates:
        first = next((line.strip()[:80] for line in lines if line.strip()), "")
        key = next(iter(keys))
        advice = f". If yours has another name, pass --column {key}=NAME." if key in ("question", "outcome") else ""
        raise InputError(f"no header row names a column {key!r}. The file starts: {first!r}{advice}")
    number, separator, names = max(
        candidates, key=lambda one: (sum(map(bool, one[2])) > 1, bool(_telling(keys) & set(map(compact, one[2]))))
    )
    if len(names) > limits.MAX_COLUMNS:
        raise InputError(f"has more than {limits.MAX_COLUMNS:,} columns.")
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"line {number}: the column {twice[:60]!r} is there twice.")
    while not names[-1]:
        names.pop()
    return number, separator, names


def _parquet_rows(data: bytes) -> Iterator[Row]:
    try:
        from pyarrow import ArrowException, parquet  # type: ignore[import-untyped, import-not-found, unused-ignore]
    except ImportError:
        raise InputError("reading Parquet needs one more package: pip install pyarrow") from None
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        records: list[object] = []
        size = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
        batches = file.iter_batches(16)
        while size <= limits.MAX_FILE_BYTES and len(records) <= limits.MAX_ROWS and (batch := next(batches, None)):
            size += batch.nbytes
            records += batch.to_pylist()
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"not a readable Parquet file: {error}") from None
    if size > limits.MAX_FILE_BYTES:
        raise InputError(f"unpacks to more than {limits.MAX_FILE_BYTES // 2**20} MB. Split it.")
    yield from numbered(records)
