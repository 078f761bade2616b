"""What the ledger takes and gives back."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from delphic.domain.forecast import Forecast, Receipt
from delphic.domain.question import Question

# The arm of every forecast made outside a backtest.
LIVE = "live"


@dataclass(frozen=True, slots=True)
class Entry:
    """One attempt at a question: a forecast, or the reason that there is none.

    `question` has no evidence. `Ledger.evidence(entry.evidence_key)` gives it, with the documents that were too late
    for this forecast, since a retrospective may read them.
    """

    key: str
    run: str
    arm: str
    as_of: datetime
    question: Question
    forecast: Forecast | None
    error: str | None = None
    evidence_key: str | None = None


class Answered(NamedTuple):
    """Enough of a forecast to choose among them without reading them."""

    key: str
    question_key: str
    as_of: datetime
    setup: str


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
