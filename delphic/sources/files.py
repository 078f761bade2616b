"""Questions from a file or folder, in whichever format its content shows."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError, suggestion
from delphic.domain.resolution import Case
from delphic.sources import forecastbench, futurex, native, polygym, prophet_arena
from delphic.sources.dataset import Dataset, Keep, Skipped
from delphic.sources.fields import IGNORE, Fields
from delphic.sources.layout import Columns, Layout, option
from delphic.sources.questions import QUESTION, spelled
from delphic.sources.rows import ROW_SUFFIXES, Row, compact, numbered, read_rows, row_files_in

KEY_COLUMNS = (*QUESTION.spellings("question"), "event_ticker", "prompt")
_KNOWN_COLUMNS: dict[str, Collection[str]] = {
    "forecastbench": forecastbench.KNOWN_COLUMNS,
    "polygym": polygym.KNOWN_COLUMNS,
    "prophet-arena": prophet_arena.KNOWN_COLUMNS,
    "futurex": futurex.KNOWN_COLUMNS,
}
_ANY_KNOWN = {column for columns in _KNOWN_COLUMNS.values() for column in columns}
_SPELLINGS = {compact(column): column for column in _ANY_KNOWN}
Data = str | Path | Dataset | Iterable[Mapping[str, Any]]
_Convert = Callable[[Mapping[str, Any]], Case | Skipped]


def read_questions(
    path: Path | str,
    *,
    columns: Columns | None = None,
    lead_days: int | None = None,
    as_of: object = None,
    keep: Keep | None = None,
) -> Dataset:
    """Bad rows become problems and the rest are kept. If no row is good, that is an InputError.

    `columns` goes from our names to the file's. `lead_days` dates each question that many days before its result, and
    `as_of` dates them all alike. Either leaves out the prices and pools that a file has from later on. `keep` is
    given each case as it is read, and returns what is to be held in its place.
    """
    path, layout = Path(path), Layout.of(columns, lead_days, as_of)
    files = _question_files(path) if path.is_dir() else [path]
    keys = key_columns(layout)
    return questions_in(path, ((file, read_rows(file, keys)) for file in files), layout, keep).announce()


def cases_from_rows(
    rows: Iterable[Mapping[str, Any]],
    *,
    columns: Columns | None = None,
    lead_days: int | None = None,
    keep: Keep | None = None,
) -> Dataset:
    """Questions in our own format, from dictionaries."""
    own, found = native.OwnFormat(Layout.of(columns, lead_days)), list(numbered(rows))
    check_chosen(own.fields, found)
    return _with_notes(Dataset("delphic", keep=keep).add(own.fields.with_plain_dates(found), own), own).announce()


def dataset_of(
    data: Data, columns: Columns | None = None, lead_days: int | None = None, keep: Keep | None = None
) -> Dataset:
    if isinstance(data, str | Path):
        return read_questions(data, columns=columns, lead_days=lead_days, keep=keep)
    if not isinstance(data, Dataset):
        return cases_from_rows(data, columns=columns, lead_days=lead_days, keep=keep)
    if columns or lead_days is not None:
        raise InputError("This dataset is already read. Give `columns` and `lead_days` to `read_questions`.")
    return replace(data, cases=list(map(keep, data.cases))) if keep else data


def key_columns(layout: Layout) -> list[str]:
    """Those by which a header is found."""
    return [*KEY_COLUMNS, *(theirs for chosen in layout.columns.values() for theirs in chosen)]


def questions_in(
    path: Path, files: Iterable[tuple[Path, list[Row]]], layout: Layout | None = None, keep: Keep | None = None
) -> Dataset:
    """The questions in files that are already split into rows. The lists of rows are emptied."""
    dataset, formats, own = Dataset("", keep=keep), set(), native.OwnFormat(layout or Layout())
    for file, rows in files:
        formats.add(name := "delphic" if "question" in own.layout.columns else format_of(rows, file))
        place = "" if file == path else file.name
        if name == "delphic":
            own.folder = file.parent
            check_chosen(own.fields, rows, file)
            rows[:] = own.fields.with_plain_dates(rows)
            dataset.add(_draining(rows), own, place)
        else:
            _add_benchmark(dataset, name, rows, file, place, own)
    dataset.format = "+".join(sorted(formats))
    if dataset.problems and not dataset.cases:
        raise unusable(path, dataset.problems)
    return _with_notes(dataset, own)


def format_of(rows: list[Row], file: Path | None = None) -> str:
    columns = next((row.fields for row in with_known_names(rows) if row.fields), {}).keys()
    if forecastbench.has_layout(columns):
        return "forecastbench"
    if polygym.has_layout(columns):
        return "polygym"
    if "question" in columns:
        is_published = file and {"qid", "resolution_date"} <= columns and _published(rows, file).pools
        return "polygym" if is_published else "delphic"
    if columns >= prophet_arena.COLUMNS:
        return "prophet-arena"
    return "futurex" if columns >= futurex.COLUMNS else "delphic"


def with_known_names(rows: list[Row]) -> Iterator[Row]:
    """A benchmark's columns as its authors spell them, whatever a spreadsheet made of their case and spaces."""
    for row in rows:
        if row.fields.keys() <= _ANY_KNOWN:
            yield row
        else:
            yield replace(row, fields={_SPELLINGS.get(compact(name), name): cell for name, cell in row.fields.items()})


def check_chosen(fields: Fields, rows: list[Row], file: Path | None = None) -> None:
    """A column that the user named must be there."""
    if not fields.chosen:
        return
    present = {str(name): None for row in rows for name in fields.flattened(row.fields)}
    for ours, theirs in ((ours, theirs) for ours, chosen in fields.chosen.items() for theirs in chosen):
        if ours != IGNORE and compact(theirs) not in map(compact, present):
            where = f"{file}: there" if file else "There"
            raise InputError(f"{where} is no column {theirs[:60]!r}. {suggestion(theirs, list(present))}")


def unusable(path: Path, problems: list[str]) -> InputError:
    others = f" (None of its {len(problems):,} rows can be used.)" if len(problems) > 1 else ""
    return InputError(f"{path}, {problems[0]}{others}")


def unused_note(columns: Collection[str], example: str) -> str:
    return f"Columns not used: {spelled(columns)}. To use one, name its field, as in {option(example, 'NAME')}."


def _with_notes(dataset: Dataset, own: native.OwnFormat) -> Dataset:
    ids = {case.question.id for case in dataset.cases}
    dataset.assumed_dates = {name: source for name, source in own.assumed_dates.items() if name in ids}
    dataset.possible_as_of = list(own.possible_as_of)
    if own.unused:
        dataset.notes.append(unused_note(own.unused, "description"))
    if own.lost_prices:
        dataset.notes.append("Market prices from after the new as_of were left out.")
    assumed = Counter(dataset.assumed_dates.values())
    if assumed["closes"]:
        dataset.notes.append(
            f"{assumed['closes']:,} outcome(s) have no resolved_on, and count as known from closes or target_date. "
            "If they came out later than that, a backtest would learn from them too early."
        )
    if assumed["now"]:
        dataset.notes.append(f"{assumed['now']:,} outcome(s) have no resolved_on, and count as known from now.")
    return dataset


def _add_benchmark(dataset: Dataset, name: str, rows: list[Row], file: Path, place: str, own: native.OwnFormat) -> None:
    layout = own.layout
    if layout.columns.keys() - {IGNORE}:
        raise InputError(
            f"{file}: is a {name} file, whose columns are fixed. To read it as a file of your own, also name the "
            f"column of the question with {option('question', 'NAME')}."
        )
    rows[:] = with_known_names(rows)
    known = {*_KNOWN_COLUMNS[name], *layout.columns.get(IGNORE, ())}
    unused = {str(column): None for row in rows for column in row.fields if column not in known}
    if unused and (note := f"Columns not used: {spelled(unused)}.") not in dataset.notes:
        dataset.notes.append(note)
    convert = _reader(name, rows, file)
    dataset.add(_draining(rows), partial(_redated, convert, name, own) if layout.sets_dates else convert, place)
    if isinstance(convert, polygym.Published) and convert.missing:
        dataset.notes.append(
            f"{convert.missing:,} question(s) have no file in a folder evidences_* beside {file.absolute().parent}, "
            "and so no evidence."
        )


def _redated(convert: _Convert, name: str, own: native.OwnFormat, row: Mapping[str, Any]) -> Case | Skipped:
    """A benchmark's figures and undated documents are of the row's own date."""
    if isinstance(case := convert(row), str):
        return case
    question, resolution = case.question, case.resolution
    as_of = own.layout.as_of_for((resolution and resolution.first_known) or question.closes)
    if name == "forecastbench" and as_of and isinstance(case := convert(forecastbench.as_known(row, as_of)), Case):
        own.lost_prices |= case.question.market != question.market
        return Case(case.question.model_copy(update={"as_of": as_of}), resolution)
    if as_of and question.as_of and as_of < question.as_of:
        evidence = [one.model_copy(update={"published": one.published or question.as_of}) for one in question.evidence]
        question = question.model_copy(update={"evidence": tuple(evidence)})
    return Case(own.moved(question, as_of), resolution)


def _draining(rows: list[Row]) -> Iterator[Row]:
    """Each row is let go once it is read, or a file's evidence would be held twice."""
    rows.reverse()
    while rows:
        yield rows.pop()


def _reader(name: str, rows: list[Row], file: Path) -> _Convert:
    match name:
        case "forecastbench":
            return forecastbench.reader(rows, file)
        case "prophet-arena":
            return prophet_arena.reader(rows)
        case "polygym":
            return _published(rows, file)
    return futurex.read_case


def _published(rows: list[Row], file: Path) -> polygym.Published:
    return polygym.Published.beside(file, [row.fields.get("qid") for row in rows])


def _question_files(folder: Path) -> list[Path]:
    places = "question_sets", "datasets/question_sets", "processed", "data/processed"
    own = _files_in(folder)
    inner = next((folder / place for place in places[: 2 if own else 4] if (folder / place).is_dir()), folder)
    files = _files_in(inner)
    if not files:
        raise InputError(f"{inner}: holds no file of questions ({', '.join(ROW_SUFFIXES)}).")
    if inner != folder and inner.name == "processed" and len(files) > 1:
        raise InputError(f"{inner}: holds several sets of questions. Name one: {', '.join(map(str, files[:10]))}")
    return files


def _files_in(folder: Path) -> list[Path]:
    # ForecastBench's "latest" is a link to one of the dated files.
    others = forecastbench.RESOLUTION_SUFFIX, "latest-llm.json"
    return [file for file in row_files_in(folder) if not file.name.endswith(others)]
