"""What reading a file of questions gives."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from delphic.domain.errors import InputError
from delphic.domain.resolution import Case, Resolution, Result
from delphic.sources.layout import option
from delphic.sources.rows import Row

Keep = Callable[[Case], Case]
Skipped = str
"""Why a sound row gives no question."""


@dataclass
class Dataset:
    """The good rows as cases, each bad row as a problem, and a count of the rows left out, by reason.

    `notes` say what was not used or had to be assumed. `assumed_dates` has, for each id whose outcome has no date,
    what stands in for one: "closes" or "now". `possible_as_of` names columns that may date rows which have no `as_of`.
    """

    format: str
    cases: list[Case] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list, compare=False)
    assumed_dates: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    possible_as_of: list[str] = field(default_factory=list, compare=False, repr=False)
    keep: Keep | None = field(default=None, compare=False, repr=False)
    _first: dict[str, tuple[str, Case | int]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def add(self, rows: Iterable[Row], convert: Callable[[Mapping[str, Any]], Case | Skipped], file: str = "") -> Self:
        """Take in rows. `file` names where they are from, if there are several files."""
        prefix = f"{file}, " if file else ""
        for row in rows:
            try:
                case = row.read(convert)
            except InputError as error:
                self.problems.append(f"{prefix}{error}")
                continue
            if isinstance(case, str):
                self._skip(case)
                continue
            # A case that is not to be held is known again by its hash.
            mark = _hash_of(case) if self.keep else case
            is_new = case.question.id not in self._first
            place, first = self._first.setdefault(case.question.id, (prefix + row.place, mark))
            if is_new:
                self.cases.append(self.keep(case) if self.keep else case)
            elif first == mark:
                self._skip("exact repeat")
            else:
                taken = f"the id {case.question.id!r} is already used, with other content, in {place}"
                self.problems.append(f"{prefix}{row.place}: {taken}")
        return self

    def announce(self) -> Self:
        """Log the notes. Unless a program has set up logging, they go to standard error."""
        for note in self.notes:
            logging.getLogger(__name__).warning("%s", note)
        return self

    @property
    def dating_advice(self) -> str:
        """How to give an `as_of` to questions that have none."""
        column = option("as_of", self.possible_as_of[0] if self.possible_as_of else "NAME")
        return f"Name its column with {column}, or forecast N days before each result with --lead-days N."

    def _skip(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1


def _hash_of(case: Case) -> int:
    question = case.question
    rest = question.model_dump_json(exclude={"evidence", "history"})
    return hash((rest, question.evidence, question.history, case.resolution and case.resolution.model_dump_json()))


def as_recorded(happened: Mapping[str, bool], known_at: datetime) -> Resolution | None:
    """A benchmark's results as they stand, even if a list that we judged exclusive had no winner, or two."""
    results = {label: Result(happened=value, known_at=known_at) for label, value in happened.items()}
    return Resolution(results=results) if results else None
