"""What a user says about a file: which column is which, and when its questions are to be forecast."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from delphic.domain.errors import InputError
from delphic.domain.utc import start_of

Columns = Mapping[str, str | Sequence[str]]
_LONGEST_LEAD_DAYS = 36_500


@dataclass(frozen=True)
class Layout:
    """`columns` goes from our names to theirs. `lead_days` or `as_of` replaces the date that a row may have."""

    columns: Mapping[str, list[str]] = field(default_factory=dict)
    lead_days: int | None = None
    as_of: datetime | None = None

    @classmethod
    def of(cls, columns: Columns | None = None, lead_days: int | None = None, as_of: object = None) -> "Layout":
        if lead_days is not None and not (isinstance(lead_days, int) and 0 <= lead_days <= _LONGEST_LEAD_DAYS):
            raise InputError(f"The lead time must be a whole number of days, from 0 to {_LONGEST_LEAD_DAYS:,}.")
        if lead_days is not None and as_of is not None:
            raise InputError("Give a lead time or as_of, not both.")
        if not isinstance(columns or {}, Mapping):
            raise InputError("columns goes from our names to yours, such as {'question': 'headline'}.")
        chosen = {
            ours: [theirs] if isinstance(theirs, str) else list(theirs) for ours, theirs in (columns or {}).items()
        }
        return cls(chosen, lead_days, None if as_of is None else start_of(as_of))

    @property
    def sets_dates(self) -> bool:
        return self.as_of is not None or self.lead_days is not None

    def as_of_for(self, result_at: datetime | None) -> datetime | None:
        """The start of the day that lies the lead time before the result, or the one date that was given."""
        if self.lead_days is None or result_at is None:
            return self.as_of
        return start_of(result_at.date()) - timedelta(days=self.lead_days)


def columns_from(options: Sequence[str] | None) -> dict[str, list[str]]:
    """From `--column OURS=THEIRS`, which may be repeated."""
    columns: dict[str, list[str]] = {}
    for option in options or ():
        ours, _, theirs = option.partition("=")
        if not (ours.strip() and theirs.strip()):
            raise InputError(f"--column takes OURS=THEIRS, such as question=headline, not {option[:60]!r}.")
        columns.setdefault(ours.strip().casefold().replace("-", "_"), []).append(theirs.strip())
    return columns


def option(ours: str, theirs: str) -> str:
    """The option as it must be typed."""
    shown = "".join(char if char.isprintable() else " " for char in theirs[:100])
    return f"--column {shlex.quote(f'{ours}={shown}')}"
