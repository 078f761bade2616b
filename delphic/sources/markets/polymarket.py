"""Polymarket, through its Gamma API."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import orjson

from delphic.domain.errors import InputError
from delphic.sources.markets.market import (
    MAX_PAGES,
    OTHER,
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
)
from delphic.system.http import Record, Service, paged
from delphic.system.pacing import Rate

NAME = "Polymarket"
HOST = "polymarket.com"
FILTERS: tuple[str, ...] = ("search", "closes_before", "min_volume")
_RATES = {"GET": Rate(100, 10)}
_LEAST_PRICE = 0.001


def read(path: list[str], hints: dict[str, str]) -> Iterable[Listed]:
    # A language may come first, as in /es/event/...
    match path[1:] if path and path[0] not in ("event", "market", "sports") else path:
        case ["market", slug] | ["event", _, slug]:
            return [_market(_get(f"/markets/slug/{segment(slug)}"))]
        case ["event", slug] | ["sports", _, *_, slug]:
            return _unpack(_get(f"/events/slug/{segment(slug)}"))
    raise InputError("That Polymarket page is not a market. Give one like https://polymarket.com/event/NAME.")


def listing(filters: Filters) -> Iterable[Listed]:
    # The close is not sent: an event's is that of its last market, and earlier ones would be lost.
    params = {"closed": False, "limit": 100, "order": "volume24hr", "ascending": False}
    narrowed = params | {"title_search": filters.search, "volume_min": filters.min_volume}

    def fetch(cursor: str | None) -> tuple[list[Record], Any]:
        reply = _get("/events/keyset", narrowed | {"after_cursor": cursor})
        return reply["events"], reply.get("next_cursor")

    return each(NAME, paged(NAME, fetch, "id", MAX_PAGES), _unpack)


def look_up(key: str) -> Market | Skipped:
    kind, _, number = key.partition("/")
    if kind == "market":
        return _market(_get(f"/markets/{segment(number)}"))
    event = _get(f"/events/{segment(number)}")
    return _choice(event, _contenders(event))


def by_own_id(condition: str) -> Market:
    for market in _get("/markets", {"condition_ids": condition}):
        if market["conditionId"] == condition:
            return _market(market)
    raise UnavailableError("Polymarket no longer lists it as open.")


def _get(path: str, params: Record | None = None) -> Any:
    return Service(NAME, "https://gamma-api.polymarket.com", rates=_RATES).get(path, params)


def _launched(event: Record) -> list[Record]:
    """Events hold inactive placeholders ("Person A") for contenders yet to be named."""
    return [market for market in event["markets"] if market.get("active", True) or market.get("closed")]


def _contenders(event: Record) -> list[Option]:
    """An "Other" that is not traded can still win. Its price is what the named contenders leave."""
    legs = [_leg(market) for market in _launched(event)]
    names = [(market.get("groupItemTitle") or "").strip() for market in event["markets"]]
    if not legs or OTHER not in names or any(leg.label.strip() == OTHER for leg in legs):
        return legs
    if all(leg.settled for leg in legs):
        won = all(leg.happened is False for leg in legs)
        return [*legs, Option(OTHER, None, True, won, latest(*(leg.settled_at for leg in legs)))]
    prices = [leg.price for leg in legs if not leg.settled]
    rest = None if None in prices else max(round(1 - sum(filter(None, prices)), 6), _LEAST_PRICE)
    return [*legs, Option(OTHER, rest)]


def _unpack(event: Record) -> Iterator[Listed]:
    markets = _launched(event)
    if event.get("negRisk") and (options := one_of(_contenders(event))):
        yield _choice(event, options)
    else:
        yield from each(NAME, markets, lambda market: [_market(market, event)])
        yield from [Skipped("not yet launched")] * (len(event["markets"]) - len(markets))


def _choice(event: Record, options: list[Option]) -> Market:
    return Market(
        key=f"event/{event['id']}",
        title=event["title"],
        rules=[event.get("description"), *(market.get("description") for market in _launched(event))],
        url=f"https://{HOST}/event/{segment(event['slug'])}",
        options=options,
        is_open=not event.get("closed"),
        closes=latest(event.get("endDate")),
        volume=float(event.get("volume") or 0),
    )


def _market(market: Record, event: Record | None = None) -> Market:
    event = event or (market.get("events") or [{}])[0]
    return Market(
        key=f"market/{market['id']}",
        title=market["question"],
        rules=[market.get("description") or event.get("description")],
        url=f"https://{HOST}/market/{segment(market['slug'])}",
        options=_options(market),
        is_open=not market.get("closed"),
        closes=latest(market.get("endDate") or event.get("endDate")),
        volume=float(market.get("volumeNum") or 0),
    )


def _leg(market: Record) -> Option:
    yes = {option.label.casefold(): option for option in _options(market)}["yes"]
    return replace(yes, label=market.get("groupItemTitle") or market["question"])


def _options(market: Record) -> list[Option]:
    labels = _array(market["outcomes"])
    prices = [price(value) for value in _array(market.get("outcomePrices"))] or [None] * len(labels)
    # Closed is not resolved. The second field belongs to version 2 of the protocol.
    settled = "resolved" in (market.get("umaResolutionStatus"), market.get("resolutionStatus"))
    if settled and not any(prices):
        raise KeyError("outcomePrices")
    is_whole = settled and set(prices) == {0, 1}
    settled_at = latest(market.get("umaEndDate"), market.get("closedTime")) if settled else None
    gap = spread(price(market.get("bestBid", 0)), price(market.get("bestAsk")))
    return [
        Option(str(label), paid, settled, paid == 1 if is_whole else None, settled_at, gap)
        for label, paid in zip(labels, prices, strict=True)
    ]


def _array(value: Any) -> list[Any]:
    """Gamma writes its arrays as JSON inside strings."""
    return list(orjson.loads(value) if value and isinstance(value, str) else value or [])
