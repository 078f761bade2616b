"""What reading a file of questions gives."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from delphic.domain.errors import InputError
from delphic.domain.resolution import Case, Resolution, Result
from delphic.sources.rows import Row

Skipped = str
"""Why a sound row gives no question."""


@dataclass
class Dataset:
    """The good rows as cases, each bad row as a problem, and a count of the rows left out, by reason."""

    format: str
    cases: list[Case] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    _first: dict[str, tuple[str, Case]] = field(default_factory=dict, init=False, repr=False, compare=False)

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
            place, first = self._first.setdefault(case.question.id, (prefix + row.place, case))
            if first is case:
                self.cases.append(case)
            elif first == case:
                self._skip("exact repeat")
            else:
                taken = f"the id {case.question.id!r} is already used, with other content, in {place}"
                self.problems.append(f"{prefix}{row.place}: {taken}")
        return self

    def _skip(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1


def as_recorded(happened: Mapping[str, bool], known_at: datetime) -> Resolution | None:
    """A benchmark's results as they stand, even if a list that we judged exclusive had no winner, or two."""
    results = {label: Result(happened=value, known_at=known_at) for label, value in happened.items()}
    return Resolution(results=results) if results else None
