"""A named series as it was known at `as_of`. What is fetched is kept in the ledger, for other arms and reruns."""

import asyncio
import math
from bisect import bisect_right
from datetime import date, datetime, timedelta
from itertools import pairwise
from statistics import median
from typing import Any

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.domain.series import Series
from delphic.ledger import Ledger
from delphic.series import services
from delphic.system.turns import turn_at

_NOTE = "series"
_LATEST_LASTS = timedelta(hours=1)
# By then a service has caught up with a day, so a copy made that much later need never be renewed.
_SETTLES_IN = timedelta(days=7)


async def fetch(name: str, as_of: datetime | None, ledger: Ledger, *, is_live: bool, fresh: bool = False) -> Series:
    """`name` is fred:ID, yahoo:TICKER or dbnomics:PATH. Raises a `DelphicError` if it cannot be had."""
    source, _, path = name.partition(":")
    now = utc.now()
    # A live round is forecast on the day that it is due, and some series have no vintages.
    is_past = as_of is not None and (as_of.date() < now.date() if is_live else as_of < now)
    vintage = utc.last_whole_day(as_of) if as_of and is_past and source == "fred" else None
    key = fingerprint(name, vintage, services.addresses())
    async with turn_at(key):
        stored = None if fresh else await asyncio.to_thread(ledger.note, _NOTE, key)
        if not stored or not _serves(datetime.fromisoformat(stored["at"]), as_of, now):
            stored = await asyncio.to_thread(_download, source, path, vintage) | {"at": now.isoformat()}
            await asyncio.to_thread(ledger.save_notes, _NOTE, {key: stored})
    series = Series.unpacked(stored).known(as_of)
    if as_of is None or not is_past:
        return series
    return _finished(series, as_of) if source == "dbnomics" else _as_quoted(series, stored["splits"], as_of)


def _download(source: str, path: str, vintage: date | None) -> dict[str, Any]:
    others = {"yahoo": services.yahoo, "dbnomics": services.dbnomics}
    fetched = services.fred(path, vintage) if source == "fred" else others[source](path)
    return fetched.series.packed() | {"splits": fetched.splits}


def _serves(fetched_at: datetime, as_of: datetime | None, now: datetime) -> bool:
    return now - fetched_at <= _LATEST_LASTS or (as_of is not None and fetched_at >= as_of + _SETTLES_IN)


def _as_quoted(series: Series, splits: list[tuple[int, float]], as_of: datetime) -> Series:
    """Prices that are adjusted for a later split would give it away, and be in other units than the question's."""
    ratio = math.prod(ratio for day, ratio in splits if day > utc.last_whole_day(as_of).toordinal())
    return series if ratio == 1 else Series(series.days, tuple(float(f"{one * ratio:.7g}") for one in series.values))


def _finished(series: Series, as_of: datetime) -> Series:
    """DBnomics dates a month or a year by its first day, but its value is not known until it has ended."""
    if len(series.days) < 2:
        return series
    gaps = [later - earlier for earlier, later in pairwise(series.days[-13:])]
    length = 1 if (usual := median(gaps)) < 7 else max(gap for gap in gaps if gap < 1.2 * usual)
    count = bisect_right(series.days, utc.last_whole_day(as_of).toordinal() + 1 - length)
    return Series(series.days[:count], series.values[:count])
