"""Queries, hits and pages kept in the ledger, so that arms and reruns read the same evidence."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.ledger import Ledger
from delphic.system.turns import turn_at

# A live question that is asked later deserves the latest news.
_LIVE_RESULTS_LAST = timedelta(hours=1)


@dataclass(frozen=True)
class StoredResults:
    """`fresh` passes over what is stored. An empty result is worth another try, unless arms must agree on it."""

    ledger: Ledger
    fresh: bool = False
    keep_empty: bool = False

    async def once(self, identity: object, as_of: datetime | None, find: Callable[[], Awaitable[Any]]) -> Any:
        """What `find` gives, as JSON data. `identity` must cover all else that can change it."""
        key = fingerprint(identity, as_of)
        async with turn_at(key):
            stored = None if self.fresh else await asyncio.to_thread(self.ledger.note, "search", key)
            is_current = stored and (as_of or utc.since(stored["at"]) <= _LIVE_RESULTS_LAST)
            if stored and is_current and (stored["found"] or self.keep_empty):
                return stored["found"]
            found = await find()
            await asyncio.to_thread(self.ledger.save_notes, "search", {key: {"at": utc.now(), "found": found}})
            return found
