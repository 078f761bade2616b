"""Prophet Arena: snapshots of Kalshi events. One layout has quotes and rules in `market_info`, the other has quotes in
`market_data` and rules in a column."""

from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.domain.utc import end_of, start_of
from delphic.sources.cells import is_blank, structured
from delphic.sources.dataset import Skipped, as_recorded
from delphic.sources.documents import document_fields
from delphic.sources.exclusivity import is_exclusive
from delphic.sources.rows import Row

COLUMNS = frozenset({"event_ticker", "markets"})
KNOWN_COLUMNS = COLUMNS | {
    "title", "augmented_title", "rules", "category", "close_time", "snapshot_time", "submission_created_at",
    "submission_id", "market_info", "market_data", "market_outcome", "sources",
}  # fmt: skip
_RULES_SHOWN = 6


def reader(rows: list[Row]) -> Callable[[Mapping[str, Any]], Case | Skipped]:
    """An event that the file holds at several times gets the time in its id."""
    snapshots = {(str(row.fields.get("event_ticker")), str(row.fields.get("snapshot_time"))) for row in rows}
    return partial(_read_case, snapshots=Counter(ticker for ticker, _ in snapshots))


def _read_case(row: Mapping[str, Any], snapshots: Counter[str]) -> Case | Skipped:
    row = {name: value for name, value in row.items() if not is_blank(value)}
    ticker, closed = row["event_ticker"], end_of(row["close_time"])
    taken = row.get("snapshot_time") or row.get("submission_created_at")
    as_of = start_of(taken) if taken else start_of(row["close_time"]) - timedelta(hours=1)
    if as_of >= closed:
        return "snapshot taken after the close"
    labels = [str(label).strip() for label in structured(row["markets"], "markets")]
    info, data = _by_label(row, "market_info"), _by_label(row, "market_data")
    markets = {label: (info.get(label) or {}) | (data.get(label) or {}) for label in labels}
    quotes = {label: quote for label, market in markets.items() if (quote := _quote(market))}
    happened = _happened(labels, _by_label(row, "market_outcome"))
    question = Question.parse(
        {
            "id": ticker if snapshots[ticker] == 1 else f"{ticker}/{as_of:%Y-%m-%dT%H:%M:%S}",
            "question": row.get("augmented_title") or row["title"],
            "description": row.get("rules") or _rules(markets),
            # The benchmark also scores a few outcomes that its snapshots do not list.
            "outcomes": labels + sorted(happened.keys() - set(labels)),
            "exclusive": is_exclusive(row["title"], labels, list(quotes.values())),
            "as_of": as_of,
            "closes": _expected_end(markets, as_of),
            "market": {label: round((bid + ask) / 2, 6) for label, (bid, ask) in quotes.items()},
            "market_spread": {label: round(max(ask - bid, 0), 6) for label, (bid, ask) in quotes.items()} or None,
            "source": row.get("category"),
            "series": ticker,
            "evidence": [
                document_fields(source) | {"id": None} for source in structured(row.get("sources", []), "sources")
            ],
        }
    )
    return Case(question, as_recorded(happened, closed))


def _by_label(row: Mapping[str, Any], column: str) -> dict[str, Any]:
    return {str(label).strip(): value for label, value in structured(row.get(column, {}), column).items()}


def _quote(market: Mapping[str, Any]) -> tuple[float, float] | None:
    """The bid and the ask. An empty book shows 0 and 0, or 0 and 100, and a settled one shows the answer."""
    bid, ask = market.get("yes_bid"), market.get("yes_ask")
    if bid is None or not ask or (bid, ask) == (0, 100) or market.get("result"):
        return None
    return bid / 100, ask / 100


def _rules(markets: Mapping[str, Mapping[str, Any]]) -> str:
    """The rules of the first few outcomes. Those of a long list differ only by the label."""
    ruled = [(label, market) for label, market in markets.items() if market.get("rules_primary")]
    lines = [f"{label}: {market['rules_primary']}" for label, market in ruled[:_RULES_SHOWN]]
    if len(ruled) > _RULES_SHOWN:
        lines.append("The other outcomes resolve likewise.")
    lines += dict.fromkeys(market.get("rules_secondary") or "" for _, market in ruled[:_RULES_SHOWN])
    return "\n".join(lines)


def _expected_end(markets: Mapping[str, Mapping[str, Any]], as_of: datetime) -> datetime | None:
    """The end as scheduled at the snapshot. The row's `close_time` is the real one, which tells of an early result."""
    expected = [market.get("expected_expiration_time") for market in markets.values() if not market.get("result")]
    return max((end for end in map(end_of, filter(None, expected)) if end > as_of), default=None)


def _happened(labels: list[str], recorded: dict[str, Any]) -> dict[str, bool]:
    missing, extra = set(labels) - recorded.keys(), recorded.keys() - set(labels)
    if len(missing) == len(extra) == 1:  # One outcome was renamed after the snapshot.
        recorded[missing.pop()] = recorded.pop(extra.pop())
    if any(value not in (0, 1, None) for value in recorded.values()):
        raise InputError("market_outcome: a result is neither 0 nor 1")
    return {label: bool(value) for label, value in recorded.items() if value is not None}
