"""What the ledger takes and gives back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from delphic.domain.forecast import Forecast, Receipt
from delphic.domain.question import Question
from delphic.domain.resolution import Resolution

# The arm of every forecast made outside a backtest.
LIVE = "live"


@dataclass(frozen=True, slots=True)
class Entry:
    """One attempt at a question: a forecast, or the reason that there is none.

    `question` has no evidence. `Ledger.evidence(entry.evidence_key)` gives it, with the documents that were too late
    for this forecast, since a retrospective may read them. The ledger sets `made_at`, in the live arm only.
    """

    key: str
    run: str
    arm: str
    as_of: datetime
    question: Question
    forecast: Forecast | None
    error: str | None = None
    evidence_key: str | None = None
    made_at: datetime | None = None


class Answered(NamedTuple):
    """Enough of a forecast to choose among them without reading them."""

    key: str
    question_key: str
    as_of: datetime
    setup: str
    made_at: datetime | None = None


class Replaced(NamedTuple):
    """An outcome as it stood until a correction."""

    at: datetime
    resolution: Resolution


@dataclass(frozen=True, slots=True)
class Call:
    """One request to a model. `replies` has every reply that was paid for; the last is the one used, if any."""

    receipt: Receipt
    arm: str
    system: str
    prompt: str
    replies: list[str] = field(default_factory=list)
    error: str | None = None


Json = dict[str, Any]
