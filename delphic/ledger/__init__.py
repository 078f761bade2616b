"""The record: forecasts, resolutions and calls, in SQL."""

from delphic.ledger.rows import LIVE, Call, Entry
from delphic.ledger.store import Ledger

__all__ = ["LIVE", "Call", "Entry", "Ledger"]
