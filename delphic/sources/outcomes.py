"""Files of outcomes: plain rows of `id`, `outcome` and `resolved_on`, or whole resolved questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.sources.dataset import Dataset
from delphic.sources.fields import Fields
from delphic.sources.files import KEY_COLUMNS, format_of, questions_in, read_questions, unusable
from delphic.sources.native import read_resolution, read_resolved_on
from delphic.sources.rows import Row, compact, read_rows

_FIELDS = Fields(
    {"id": "question_id qid", "outcome": "", "resolved_on": "resolved_at resolved_date resolution_date date on"},
    dates={"resolved_on": "resol|settle|date|clos"},
)


@dataclass(frozen=True, slots=True)
class OutcomeRow:
    """The outcome of a question that is already in the ledger."""

    row: int
    id: str
    outcome: object
    resolved_on: datetime | None

    def resolution(self, question: Question, default_time: datetime) -> Resolution:
        return read_resolution(question, self.outcome, self.resolved_on or default_time)


@dataclass
class Outcomes:
    rows: list[OutcomeRow] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def read_outcomes(path: Path) -> Outcomes:
    """A file with a `question` column, or a benchmark, gives cases. Any other gives rows."""
    path = Path(path)
    if path.is_dir():
        return _resolved(read_questions(path))
    rows = read_rows(path, ("outcome", *KEY_COLUMNS))
    if format_of(rows) != "delphic" or any("question" in map(compact, row.fields) for row in rows):
        return _resolved(questions_in(path, [(path, rows)]))
    outcomes = _plain(_FIELDS.with_plain_dates(rows))
    if not outcomes.rows:
        raise unusable(path, outcomes.problems)
    return outcomes


def _resolved(dataset: Dataset) -> Outcomes:
    return Outcomes(cases=[case for case in dataset.cases if case.resolution], problems=dataset.problems)


def _plain(rows: list[Row]) -> Outcomes:
    first: dict[str, OutcomeRow] = {}
    problems = []
    for row in rows:
        try:
            given = row.read(partial(_read_row, number=row.number))
        except InputError as error:
            problems.append(str(error))
            continue
        kept = first.setdefault(given.id, given)
        if (kept.outcome, kept.resolved_on) != (given.outcome, given.resolved_on):
            problems.append(f"{row.place}: {given.id!r} already has another outcome or date in {row.unit} {kept.row}")
    return Outcomes(rows=list(first.values()), problems=problems)


def _read_row(given: Mapping[str, Any], number: int) -> OutcomeRow:
    fields = _FIELDS.read(given)
    if not isinstance(fields["id"], str | int):
        raise InputError("id: expected text")
    return OutcomeRow(number, str(fields["id"]), fields["outcome"], read_resolved_on(fields.get("resolved_on")))
