"""Prediction markets as questions: by URL, as lists of what is open, and again later for their resolutions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import datetime
from urllib.parse import parse_qsl, unquote, urlsplit

from delphic.domain.errors import InputError, ServiceError, suggestion
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.domain.utc import now
from delphic.sources.dataset import Dataset
from delphic.sources.markets import kalshi, manifold, metaculus, polymarket
from delphic.sources.markets.market import Entry, Filters, Market, Skipped, Unreadable, Venue
from delphic.system.http import reading

__all__ = ["VENUES", "fetch_resolution", "list_open", "read_market", "venue_of"]

_VENUES: dict[str, Venue] = {"polymarket": polymarket, "kalshi": kalshi, "manifold": manifold, "metaculus": metaculus}
VENUES = tuple(_VENUES)


def read_market(url: str) -> Dataset:
    """The questions on a venue's public page. Only the venue's API is asked, never the URL itself."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        raise InputError(f"{url[:80]!r} is not a URL.") from None
    host = (parts.hostname or "").removeprefix("www.")
    name = next((name for name, venue in _VENUES.items() if host == venue.HOST), None)
    if name is None:
        sites = ", ".join(f"{venue.NAME} ({venue.HOST})" for venue in _VENUES.values())
        raise InputError(f"{(host or url)[:80]!r} is not a market that Delphic reads. It reads {sites}.")
    path = [unquote(part) for part in parts.path.split("/") if part]
    with reading(_VENUES[name].NAME):
        dataset = _gather(name, _VENUES[name].read(path, dict(parse_qsl(parts.query)) | {"#": unquote(parts.fragment)}))
    if not dataset.cases and not dataset.skipped:
        raise ServiceError(f"{_VENUES[name].NAME} lists no markets on that page.")
    return dataset


def list_open(
    venue: str,
    *,
    limit: int,
    search: str | None = None,
    closes_before: datetime | None = None,
    min_volume: float | None = None,
    tournament: str | None = None,
) -> Dataset:
    """Up to `limit` open questions."""
    if venue not in _VENUES:
        raise InputError(f"{venue[:60]!r} is not a venue. {suggestion(venue, list(VENUES))}")
    if limit < 1:
        raise InputError("The limit must be 1 or more.")
    source = _VENUES[venue]
    filters = Filters(search or None, closes_before, min_volume, tournament or None)
    for name, value in asdict(filters).items():
        if value is not None and name not in source.FILTERS:
            raise InputError(f"{source.NAME} cannot filter by {name}. It can by {', '.join(source.FILTERS)}.")
    return _gather(venue, _wanted(source, filters), limit)


def venue_of(question: Question) -> str | None:
    name, _, key = question.id.partition(":")
    return name if key and name in _VENUES else None


def fetch_resolution(question: Question) -> Resolution | None:
    """What its venue has settled so far, or None while that is nothing."""
    name = venue_of(question)
    if name is None:
        raise InputError(f"{question.id} was not read from a market, so its outcome cannot be looked up.")
    venue = _VENUES[name]
    with reading(venue.NAME):
        market = venue.look_up(question.id.partition(":")[2])
        if isinstance(market, Skipped):
            raise ServiceError(f"{venue.NAME} now calls {question.id} a {market.kind} market.")
        return market.resolution(question)


def _wanted(venue: Venue, filters: Filters) -> Iterator[Entry]:
    """Whatever the venue filtered, the filters are applied here too."""
    with reading(venue.NAME):
        for entry in venue.listing(filters):
            if not isinstance(entry, Market):
                yield entry
            elif entry.is_open and not entry.resolution_is_final and filters.admit(entry.closes, entry.volume):
                yield Skipped("past its close") if entry.closes and entry.closes < now() else entry


def _gather(venue: str, entries: Iterable[Entry], limit: int | None = None) -> Dataset:
    """A failure after some questions were read is a problem beside them. With none read, it is an error."""
    cases: list[Case] = []
    problems: list[str] = []
    skipped: Counter[str] = Counter()
    try:
        for entry in entries:
            if isinstance(entry, Skipped):
                skipped[entry.kind] += 1
            elif isinstance(entry, Unreadable):
                problems.append(entry.problem)
            else:
                try:
                    cases.append(entry.case(venue))
                except InputError as error:
                    problems.append(f"{entry.key}: {error}")
            if len(cases) == limit:
                break
    except ServiceError as error:
        problems.insert(0, str(error))
    if problems and not cases:
        raise ServiceError(problems[0])
    return Dataset(format=venue, cases=cases, problems=problems, skipped=dict(skipped))
