"""The dates that search engines put on hits, read as the latest moment that each could mean."""

import re
from datetime import date, datetime, timedelta

from delphic.domain.utc import now
from delphic.sources.dates import latest_reading

# The shortest length of each unit, in seconds.
_UNITS = {"sec": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "mo": 28 * 86_400, "y": 365 * 86_400}
_AGO = re.compile(rf"(\d{{1,3}}|an?|one) ?({'|'.join(_UNITS)})[a-z]*\.? ago")
_RECENT = re.compile(r"just now|today|yesterday|(last|this) (week|month|year)")
# What databases hold in place of a missing date. Taken at their word, they would pass any time gate.
_PLACEHOLDERS = date(1900, 1, 1), date(1969, 12, 31), date(1970, 1, 1)


def latest_meaning(value: object) -> datetime | None:
    """None if it cannot be read. Never later than now, since the hit has been seen."""
    present = now()
    try:
        moment = _read(str(value).strip(), present)
    except (ValueError, OverflowError, OSError):
        return None
    return None if moment.date() in _PLACEHOLDERS else min(moment, present)


def _read(text: str, present: datetime) -> datetime:
    if _RECENT.fullmatch(text.lower()):
        return present
    if ago := _AGO.fullmatch(text.lower()):
        # Engines round, or count calendar days, so "3 days ago" promises only that two have passed.
        count = int(ago[1]) if ago[1].isdigit() else 1
        return present - timedelta(seconds=max(count - 1, 0) * _UNITS[ago[2]])
    return latest_reading(text)
