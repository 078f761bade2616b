"""A stored forecast, read back for learning."""

import asyncio
from dataclasses import dataclass
from datetime import datetime

from delphic.domain.document import Document
from delphic.domain.forecast import Forecast
from delphic.domain.question import Question
from delphic.ledger import Ledger


@dataclass(frozen=True)
class Trajectory:
    """`documents` include any that were too late for the forecast, so they must pass the time gate again."""

    question: Question
    as_of: datetime
    forecast: Forecast
    documents: list[Document]


async def read_trajectory(ledger: Ledger, key: str) -> Trajectory:
    def read() -> Trajectory:
        entry = ledger.entries_by_key([key])[key]
        assert entry.forecast is not None
        return Trajectory(entry.question, entry.as_of, entry.forecast, ledger.evidence(entry.evidence_key))

    return await asyncio.to_thread(read)
