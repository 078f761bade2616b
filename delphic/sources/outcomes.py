"""Files of outcomes: plain rows of `id`, `outcome` and `resolved_on`, or whole resolved questions."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.domain.utc import now
from delphic.sources import native
from delphic.sources.cells import read_date
from delphic.sources.dataset import Dataset
from delphic.sources.dates import dates_in
from delphic.sources.fields import IGNORE, Fields
from delphic.sources.files import (
    check_chosen,
    format_of,
    key_columns,
    questions_in,
    read_questions,
    unusable,
    unused_note,
)
from delphic.sources.layout import Columns, Layout, option
from delphic.sources.questions import IDS, OUTCOMES, QUESTION, RESULT_DATES
from delphic.sources.rows import Row, compact, read_rows

_log = logging.getLogger(__name__)
_FIELDS = Fields(
    {"id": IDS, "outcome": OUTCOMES, "resolved_on": f"{RESULT_DATES} date on"},
    dates=["resolved_on"],
)


@dataclass(frozen=True, slots=True)
class OutcomeRow:
    """The outcome of a question that is already in the ledger."""

    row: int
    id: str
    outcome: object
    resolved_on: datetime | None

    def resolution(self, question: Question, default_time: datetime) -> Resolution:
        return native.read_resolution(question, self.outcome, self.resolved_on or default_time)


@dataclass
class Outcomes:
    rows: list[OutcomeRow] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    assumed_dates: dict[str, str] = field(default_factory=dict)
    """For each case whose outcome came with no date, by id, what stands in for one: "closes" or "now"."""


def read_outcomes(path: Path, columns: Columns | None = None) -> Outcomes:
    """A file with the questions' wording, or a benchmark, gives cases. Any other gives rows."""
    path, layout = Path(path), Layout.of(columns)
    if path.is_dir():
        return _resolved(read_questions(path, columns=columns), path)
    rows = read_rows(path, (*_FIELDS.spellings("outcome"), *key_columns(layout)))
    if "question" in layout.columns or format_of(rows, path) != "delphic" or _has_questions(rows):
        return _resolved(questions_in(path, [(path, rows)], layout).announce(), path)
    fields = _FIELDS.choosing(layout.columns)
    check_chosen(fields, rows, path)
    outcomes = _plain(fields.with_plain_dates(rows), fields)
    if not outcomes.rows:
        raise unusable(path, outcomes.problems)
    return outcomes


def _has_questions(rows: list[Row]) -> bool:
    """Beside only an id, an outcome and a date, a title is a reminder of a question that is already on record."""
    columns = {compact(column) for column in {column for row in rows for column in row.fields}}
    is_described = any(QUESTION.knows(column) and not _FIELDS.knows(column) for column in columns - {"title"})
    has_id = not columns.isdisjoint(map(compact, _FIELDS.spellings("id")))
    wordings = columns & set(map(compact, QUESTION.spellings("question")))
    return bool(wordings - {"title"} or (wordings and (is_described or not has_id)))


def _resolved(dataset: Dataset, path: Path) -> Outcomes:
    cases = [case for case in dataset.cases if case.resolution]
    if not cases:
        advice = f" If a column holds them, name it with {option('outcome', 'NAME')}." * (dataset.format == "delphic")
        _log.warning("No question in %s has an outcome.%s", path, advice)
    return Outcomes(cases=cases, problems=dataset.problems, assumed_dates=dataset.assumed_dates)


def _plain(rows: list[Row], fields: Fields) -> Outcomes:
    # An id may come again with another date: the question was asked again.
    first: dict[tuple[str, datetime | None], OutcomeRow] = {}
    problems: list[str] = []
    unused: dict[str, None] = {}
    for row in rows:
        try:
            given = row.read(partial(_read_row, number=row.number, fields=fields, unused=unused))
        except InputError as error:
            problems.append(str(error))
            continue
        kept = first.setdefault((given.id, given.resolved_on), given)
        if kept.outcome != given.outcome:
            problems.append(f"{row.place}: {given.id!r} already has another outcome in {row.unit} {kept.row}")
    if unused and first:
        _log.warning("%s", unused_note(unused, "resolved_on"))
    return Outcomes(rows=list(first.values()), problems=problems)


def _read_row(given: Mapping[str, Any], number: int, fields: Fields, unused: dict[str, None]) -> OutcomeRow:
    reading = fields.read(given)
    for name in ("id", "outcome"):
        if name not in reading.columns:
            is_empty = any(compact(column) in map(compact, fields.spellings(name)) for column in given)
            advice = "" if is_empty else f". If it has another name, pass {option(name, 'NAME')}."
            raise InputError(f"{name!r} is missing{advice}")
    question_id, outcome = reading.take("id"), native.settled_outcome(reading)
    if not isinstance(question_id, str | int):
        raise InputError("id: expected text")
    if outcome is None:
        raise InputError("it has not resolved")
    resolved_on = max((read_date(value, column) for column, value in reading.take_all("resolved_on")), default=None)
    # An undated outcome counts from now, so a forecast made since the true date would be scored as honest.
    for one in dates_in(reading.unknown) if resolved_on is None and "resolved_on" not in fields.chosen else ():
        if one.moment is None or one.moment < now():
            raise InputError(
                f"{one.name[:60]!r} may date the outcome. Rename it to 'resolved_on' "
                f"({option('resolved_on', one.name)}), or remove it ({option(IGNORE, one.name)})."
            )
    unused |= dict.fromkeys(reading.unused())
    return OutcomeRow(number, str(question_id), outcome, resolved_on)
