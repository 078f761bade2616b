"""Questions from a file or folder, in whichever format its content shows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.resolution import Case
from delphic.domain.utc import now
from delphic.sources import forecastbench, futurex, native, polygym, prophet_arena
from delphic.sources.dataset import Dataset, Skipped
from delphic.sources.rows import Row, numbered, read_rows

KEY_COLUMNS = ("question", "event_ticker", "prompt")
_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")
_BENCHMARKS = {
    "forecastbench": forecastbench.COLUMNS,
    "polygym": polygym.COLUMNS,
    "prophet-arena": prophet_arena.COLUMNS,
    "futurex": futurex.COLUMNS,
}


def read_questions(path: Path | str) -> Dataset:
    """Bad rows become problems and the rest are kept. If no row is good, that is an InputError."""
    path = Path(path)
    files = _question_files(path) if path.is_dir() else [path]
    return questions_in(path, ((file, read_rows(file, KEY_COLUMNS)) for file in files))


def cases_from_rows(rows: Iterable[Mapping[str, Any]]) -> Dataset:
    """Questions in our own format, from dictionaries."""
    plain = native.QUESTION.with_plain_dates(list(numbered(rows)))
    return Dataset("delphic").add(plain, partial(native.read_case, now=now()))


def questions_in(path: Path, files: Iterable[tuple[Path, list[Row]]]) -> Dataset:
    """The questions in files that are already split into rows. The lists of rows are emptied."""
    dataset, formats, read_at = Dataset(""), set(), now()
    for file, rows in files:
        formats.add(name := format_of(rows))
        convert = _reader(name, rows, file, read_at)
        if name == "delphic":
            rows[:] = native.QUESTION.with_plain_dates(rows)
        dataset.add(_draining(rows), convert, "" if file == path else file.name)
    dataset.format = "+".join(sorted(formats))
    if dataset.problems and not dataset.cases:
        raise unusable(path, dataset.problems)
    return dataset


def format_of(rows: list[Row]) -> str:
    columns = next((row.fields.keys() for row in rows if row.fields), set[str]())
    name = next((name for name, needed in _BENCHMARKS.items() if needed <= columns), "delphic")
    return "delphic" if name in ("prophet-arena", "futurex") and "question" in columns else name


def unusable(path: Path, problems: list[str]) -> InputError:
    others = f" (None of its {len(problems):,} rows can be used.)" if len(problems) > 1 else ""
    return InputError(f"{path}, {problems[0]}{others}")


def _draining(rows: list[Row]) -> Iterator[Row]:
    """Each row is let go once it is read, or a file's evidence would be held twice."""
    rows.reverse()
    while rows:
        yield rows.pop()


def _reader(name: str, rows: list[Row], file: Path, read_at: datetime) -> Callable[[Mapping[str, Any]], Case | Skipped]:
    match name:
        case "forecastbench":
            return forecastbench.reader(rows, file)
        case "prophet-arena":
            return prophet_arena.reader(rows)
        case "polygym":
            return polygym.read_case
        case "futurex":
            return futurex.read_case
    return partial(native.read_case, now=read_at)


def _question_files(folder: Path) -> list[Path]:
    inner = next(filter(Path.is_dir, (folder / "question_sets", folder / "datasets" / "question_sets")), folder)
    files = sorted(
        file
        for file in inner.glob("[!.]*")
        if file.suffix.lower() in _SUFFIXES and file.is_file()
        # ForecastBench's "latest" is a link to one of the dated files.
        if not file.name.endswith((forecastbench.RESOLUTION_SUFFIX, "latest-llm.json"))
    )
    if not files:
        raise InputError(f"{inner}: holds no file of questions ({', '.join(_SUFFIXES)}).")
    return files
