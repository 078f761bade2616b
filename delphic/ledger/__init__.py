"""The record: forecasts, resolutions and calls, in SQL."""

from delphic.ledger.book import Ledger
from delphic.ledger.rows import LIVE, Call, Entry

__all__ = ["LIVE", "Call", "Entry", "Ledger"]
