"""The dates that search engines put on hits, read as the latest moment that each could mean."""

import re
from datetime import UTC, date, datetime, time, timedelta

from delphic.domain.errors import InputError
from delphic.domain.utc import end_of, now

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
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return _whole_day(datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC), text)
    if re.fullmatch(r"\d{4}", text):
        return end_of(f"{text}-12-31")
    if re.fullmatch(r"\d{4}-\d\d|[A-Za-z]{3,9}\.?,? \d{4}", text):
        first = end_of(f"{text}-01" if text[0].isdigit() else f"1 {text}")
        return (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    if parts := re.fullmatch(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4})", text):
        one, other, year = map(int, parts.groups())
        return end_of(date(year, *sorted((one, other), reverse=max(one, other) <= 12)))
    if not re.search(r"\d{4}", text):
        raise InputError("no year")
    return _whole_day(end_of(text), text)


def _whole_day(moment: datetime, text: str) -> datetime:
    """Engines pad a bare day with midnight, in UTC or in the publisher's zone."""
    if moment.time() == time.min or re.search(r"[T ]00:00(:00(\.0+)?)?(?![:.\d])", text):
        return moment + timedelta(days=1, microseconds=-1)
    return moment
