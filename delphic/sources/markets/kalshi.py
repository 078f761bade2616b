"""Kalshi, through the public part of its trade API."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from delphic.domain.errors import InputError, ServiceError
from delphic.domain.utc import now
from delphic.sources.markets.market import (
    MAX_PAGES,
    Filters,
    Listed,
    Market,
    Option,
    Skipped,
    UnavailableError,
    each,
    latest,
    one_of,
    price,
    segment,
    spread,
    yes_no,
)
from delphic.system.http import Record, Service, StatusError, paged
from delphic.system.pacing import Rate

NAME = "Kalshi"
HOST = "kalshi.com"
FILTERS: tuple[str, ...] = ("search", "closes_before", "min_volume")
_WIDEST_SPREAD = 0.1
_RATES = {"GET": Rate(10, 1)}


def read(path: list[str], hints: dict[str, str]) -> Iterable[Listed]:
    """A page's address ends with the ticker of an event, a market or a series, and does not say which."""
    if len(path) < 2 or path[0] not in ("markets", "events"):
        raise InputError(
            "That Kalshi page is not a market. Give one like https://kalshi.com/markets/SERIES/NAME/EVENT."
        )
    ticker = (path[3] if len(path) > 3 else hints.get("#") or path[1]).upper()
    if event := _event(ticker):
        return _unpack(event)
    if market := _single(ticker):
        return [_market(market, _event(market["event_ticker"]) or {})]
    if events := list(_open_events(ticker)):
        return each(NAME, events, _unpack)
    raise ServiceError(f"Kalshi has no event, market or open series named {ticker[:60]!r}.")


def listing(filters: Filters) -> Iterable[Listed]:
    # The API has no search.
    words = (filters.search or "").casefold().split()
    matching = (event for event in _open_events() if all(word in _wording(event) for word in words))
    return each(NAME, matching, _unpack)


def look_up(key: str) -> Market | Skipped:
    kind, _, ticker = key.partition("/")
    if kind == "market" and (market := _single(ticker)):
        return _market(market, {})
    if kind == "event" and (event := _event(ticker)) and event["markets"]:
        return _choice(event, [_option(market) for market in event["markets"]])
    raise UnavailableError(f"Kalshi no longer lists {ticker}.")


def by_own_id(ticker: str) -> Market | Skipped:
    return look_up(f"market/{ticker}")


def _get(path: str, params: Record | None = None) -> Any:
    return Service(NAME, "https://api.elections.kalshi.com/trade-api/v2", rates=_RATES).get(path, params)


def _find(path: str, field: str, params: Record | None = None) -> Record | None:
    try:
        return dict(_get(path, params)[field])
    except StatusError as error:
        if error.status == 404:
            return None
        raise


def _pages(path: str, field: str, key: str, params: Record) -> Iterator[Record]:
    def fetch(cursor: str | None) -> tuple[list[Record], Any]:
        reply = _get(path, params | {"limit": 200, "cursor": cursor})
        return reply[field] or [], reply.get("cursor")

    return paged(NAME, fetch, key, MAX_PAGES)


def _open_events(series: str | None = None) -> Iterator[Record]:
    params = {"status": "open", "with_nested_markets": True, "series_ticker": series}
    return _pages("/events", "events", "event_ticker", params)


def _single(ticker: str) -> Record | None:
    path = f"/markets/{segment(ticker)}"
    return _find(path, "market") or _find(f"/historical{path}", "market")


def _event(ticker: str) -> Record | None:
    event = _find(f"/events/{segment(ticker)}", "event", {"with_nested_markets": True})
    if event is None:
        return None
    markets = event.get("markets") or []
    # Markets that settled months ago leave their event for the archive.
    if all(_is_settled(market) for market in markets):
        archived = _pages("/historical/markets", "markets", "ticker", {"event_ticker": ticker})
        markets = list({market["ticker"]: market for market in [*archived, *markets]}.values())
    return event | {"markets": markets}


def _wording(event: Record) -> str:
    labels = (market.get("yes_sub_title") for market in event.get("markets") or [])
    return " ".join(filter(None, [event.get("title"), event.get("sub_title"), *labels])).casefold()


def _unpack(event: Record) -> Iterator[Listed]:
    markets = event["markets"]
    if event.get("mutually_exclusive") and (options := one_of([_option(market) for market in markets])):
        yield _choice(event, options)
    else:
        yield from each(NAME, markets, lambda market: [_market(market, event)])


def _choice(event: Record, options: list[Option]) -> Market:
    markets = event["markets"]
    return Market(
        key=f"event/{event['event_ticker']}",
        title=_title(event["title"], event.get("sub_title")),
        rules=[market.get(field) for field in ("rules_primary", "rules_secondary") for market in markets],
        url=_url(event, event["event_ticker"]),
        options=options,
        is_open=any(market["status"] == "active" for market in markets),
        closes=latest(*map(_closes, markets)),
        due=latest(*map(_due, markets)),
        volume=sum(float(market.get("volume_fp") or 0) for market in markets),
    )


def _market(market: Record, event: Record) -> Market | Skipped:
    if (kind := market.get("market_type", "binary")) != "binary":
        return Skipped(kind)
    return Market(
        key=f"market/{market['ticker']}",
        title=_title(event.get("title") or market.get("title"), event.get("sub_title"), market.get("yes_sub_title")),
        rules=[market.get("rules_primary"), market.get("rules_secondary")],
        url=_url(event, market["ticker"]),
        options=yes_no(_option(market)),
        is_open=market["status"] == "active",
        closes=_closes(market),
        due=_due(market),
        volume=float(market.get("volume_fp") or 0),
    )


def _title(title: str | None, *details: str | None) -> str:
    extra = "; ".join(dict.fromkeys(detail for detail in details if detail and detail != title))
    return f"{title} ({extra})" if title and extra else title or ""


def _url(event: Record, ticker: str) -> str:
    series = event.get("series_ticker") or ticker.partition("-")[0]
    return f"https://{HOST}/markets/{segment(series.lower())}#{segment(ticker.lower())}"


def _is_settled(market: Record) -> bool:
    return market["status"] in ("finalized", "settled")


def _due(market: Record) -> datetime | None:
    return latest(market.get("expected_expiration_time"))


def _closes(market: Record) -> datetime | None:
    """The stated close allows for delays, and trading really ends with the result."""
    due, stated = _due(market), latest(market.get("close_time"))
    # An early settlement moves the close, which would give the answer away.
    return due if _is_settled(market) or (due and stated and now() < due < stated) else stated


def _option(market: Record) -> Option:
    label = market.get("yes_sub_title") or market["ticker"]
    if not _is_settled(market):
        return _quoted(label, market)
    if not market["result"]:
        raise KeyError("result")
    happened = {"yes": True, "no": False}.get(market["result"])
    return Option(label, None, True, happened, latest(market.get("settlement_ts")))


def _quoted(label: str, market: Record) -> Option:
    """At the middle of a tight quote, else at the last trade. Zero means that there is none."""
    bid, ask, last = (price(market.get(f"{name}_dollars")) for name in ("yes_bid", "yes_ask", "last_price"))
    gap = spread(bid, ask)
    if bid is not None and gap is not None and gap <= _WIDEST_SPREAD:
        return Option(label, round(bid + gap / 2, 6), spread=gap)
    return Option(label, last or None, spread=gap)
