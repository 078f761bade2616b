"""Manifold, through version 0 of its API."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from delphic.domain.errors import InputError
from delphic.sources.markets.market import Filters, Listed, Market, Option, Skipped, each, price, segment, yes_no
from delphic.system.http import Record, Service, StatusError, paged
from delphic.system.pacing import Rate

NAME = "Manifold"
HOST = "manifold.markets"
FILTERS: tuple[str, ...] = ("search", "closes_before", "min_volume")
_KINDS = "BINARY", "MULTIPLE_CHOICE"
_PAGE_SIZE = 500
_MAX_OFFSET = 1000
_RATES = {"GET": Rate(80, 10)}


def read(path: list[str], hints: dict[str, str]) -> Iterable[Listed]:
    match path:
        case ["embed", _, slug] | [_, slug]:
            return [_market(_get(f"/slug/{segment(slug)}"))]
    raise InputError("That Manifold page is not a market. Give one like https://manifold.markets/USER/NAME.")


def listing(filters: Filters) -> Iterable[Listed]:
    order = "close-date" if filters.closes_before else "most-popular"
    params = {"term": filters.search or "", "filter": "open", "sort": order, "limit": _PAGE_SIZE}

    def fetch(offset: int | None) -> tuple[list[Record], Any]:
        found = _get("/search-markets", params | {"offset": offset})
        more = len(found) == _PAGE_SIZE and filters.admit(_moment(found[-1].get("closeTime")), filters.min_volume)
        return found, more and (offset or 0) + _PAGE_SIZE

    def complete(short: Record) -> Iterator[Listed]:
        """A list lacks the rules and the answers, and each full record costs a request."""
        if short["outcomeType"] not in _KINDS:
            yield Skipped(short["outcomeType"].lower())
        elif filters.admit(_moment(short.get("closeTime")), short.get("volume")):
            try:
                yield look_up(short["id"])
            except StatusError as error:
                if error.status != 404:
                    raise
                yield Skipped("deleted")

    return each(NAME, paged(NAME, fetch, "id", _MAX_OFFSET // _PAGE_SIZE + 1), complete)


def look_up(key: str) -> Market | Skipped:
    return _market(_get(f"/market/{segment(key)}"))


def by_own_id(name: str) -> Market | Skipped:
    return look_up(name)


def _get(path: str, params: Record | None = None) -> Any:
    return Service(NAME, "https://api.manifold.markets/v0", rates=_RATES).get(path, params)


def _market(market: Record) -> Market | Skipped:
    if market["outcomeType"] not in _KINDS:
        return Skipped(market["outcomeType"].lower())
    exclusive = market.get("shouldAnswersSumToOne", True)
    resolution = market["resolution"] if market["isResolved"] else None
    if market["outcomeType"] == "BINARY":
        options = yes_no(_option("", market, resolution, market))
    else:
        answers = sorted(market["answers"], key=lambda answer: answer.get("index", 0))
        options = [_answer(answer, market, resolution, exclusive) for answer in answers]
    # An early resolution moves the close, which would give the answer away.
    closed_early = resolution and market.get("closeTime") == market.get("resolutionTime")
    return Market(
        key=market["id"],
        title=market["question"],
        rules=[market.get("textDescription")],
        url=market.get("url", ""),
        options=options,
        is_open=not resolution,
        closes=None if closed_early else _moment(market.get("closeTime")),
        volume=market.get("volume"),
        exclusive=exclusive,
    )


def _answer(answer: Record, market: Record, resolution: str | None, exclusive: bool) -> Option:
    if resolution and exclusive:
        # The market's resolution is the winner's id, or a word such as CANCEL or CHOOSE_MULTIPLE.
        lost = "NO" if any(resolution == one["id"] for one in market["answers"]) else "CANCEL"
        return _option(answer["text"], answer, "YES" if resolution == answer["id"] else lost, market)
    own = None if resolution == "CANCEL" else answer.get("resolution")
    return _option(answer["text"], answer, own or (resolution and "CANCEL"), answer)


def _option(label: str, priced: Record, resolution: str | None, timed: Record) -> Option:
    happened = {"YES": True, "NO": False}.get(resolution or "")
    settled_at = _moment(timed.get("resolutionTime"))
    return Option(label, price(priced.get("probability")), bool(resolution), happened, settled_at)


def _moment(milliseconds: float | None) -> datetime | None:
    # Markets meant never to close carry dates beyond any calendar.
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds and 0 < milliseconds < 2e14 else None
