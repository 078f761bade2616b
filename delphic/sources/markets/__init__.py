"""Prediction markets as questions: by URL, as lists of what is open, and again later for their resolutions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from urllib.parse import parse_qsl, unquote, urlsplit

from delphic.domain.errors import InputError, ServiceError, suggestion
from delphic.domain.question import Question
from delphic.domain.utc import now
from delphic.sources.dataset import Dataset
from delphic.sources.markets import kalshi, manifold, metaculus, polymarket
from delphic.sources.markets.market import Filters, Listed, Market, Skipped, UnavailableError, Unreadable, Venue
from delphic.system.http import StatusError, reading

__all__ = [
    "VENUES",
    "Listing",
    "list_open",
    "look_up",
    "look_up_together",
    "read_market",
    "venue_of",
]

VENUES: dict[str, Venue] = {"polymarket": polymarket, "kalshi": kalshi, "manifold": manifold, "metaculus": metaculus}


@dataclass
class Listing(Dataset):
    """`forecast_at` says, by id, when the account last forecast a question on the venue itself."""

    forecast_at: dict[str, datetime] = field(default_factory=dict)


def read_market(url: str) -> Dataset:
    """The questions on a venue's public page. Only the venue's API is asked, never the URL itself."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        raise InputError(f"{url[:80]!r} is not a URL.") from None
    host = (parts.hostname or "").removeprefix("www.")
    name = next((name for name, venue in VENUES.items() if host == venue.HOST), None)
    if name is None:
        sites = ", ".join(f"{venue.NAME} ({venue.HOST})" for venue in VENUES.values())
        raise InputError(f"{(host or url)[:80]!r} is not a market that Delphic reads. It reads {sites}.")
    path = [unquote(part) for part in parts.path.split("/") if part]
    with reading(VENUES[name].NAME):
        dataset = _gather(name, VENUES[name].read(path, dict(parse_qsl(parts.query)) | {"#": unquote(parts.fragment)}))
    if not dataset.cases and not dataset.skipped:
        raise ServiceError(f"{VENUES[name].NAME} lists no markets on that page.")
    return dataset


def list_open(
    venue: str,
    *,
    limit: int | None,
    search: str | None = None,
    closes_before: datetime | None = None,
    min_volume: float | None = None,
    tournament: str | Sequence[str] | None = None,
) -> Listing:
    """Up to `limit` open questions, or all of them."""
    if venue not in VENUES:
        raise InputError(f"{venue[:60]!r} is not a venue. {suggestion(venue, list(VENUES))}")
    if limit is not None and limit < 1:
        raise InputError("The limit must be 1 or more.")
    source = VENUES[venue]
    tournaments = [tournament] if tournament and isinstance(tournament, str) else tournament
    filters = Filters(search or None, closes_before, min_volume, tournaments or None)
    for name, value in asdict(filters).items():
        if value is not None and name not in source.FILTERS:
            raise InputError(f"{source.NAME} cannot filter by {name}. It can by {', '.join(source.FILTERS)}.")
    return _gather(venue, _wanted(source, filters), limit)


def venue_of(question: Question) -> str | None:
    name, _, key = question.id.partition(":")
    return name if key and name in VENUES else None


def look_up(question: Question) -> Market:
    """The question's market as it stands now."""
    name = venue_of(question)
    if name is None:
        raise InputError(f"{question.id} was not read from a market, so its outcome cannot be looked up.")
    venue = VENUES[name]
    try:
        with reading(venue.NAME):
            market = venue.look_up(question.id.partition(":")[2])
    except StatusError as error:
        raise UnavailableError(str(error)) if error.status in (404, 410) else error from None
    if isinstance(market, Skipped):
        raise UnavailableError(f"{venue.NAME} now calls it a {market.kind} market.")
    return market


def look_up_together(questions: Sequence[Question]) -> dict[str, Market]:
    """By id, the markets that can be had many to a request. Any that is missing here is to be looked up alone."""
    keys = [one.id.partition(":")[2] for one in questions if venue_of(one) == "metaculus"]
    found = {}
    with suppress(InputError, StatusError), reading(metaculus.NAME):
        for market in metaculus.look_up_together(keys):
            # A list may hold back an outcome that the question's own page shows.
            if not market.is_hidden:
                found[f"metaculus:{market.key}"] = market
    return found


def _wanted(venue: Venue, filters: Filters) -> Iterator[Listed]:
    """Whatever the venue filtered, the filters are applied here too."""
    with reading(venue.NAME):
        for entry in venue.listing(filters):
            if not isinstance(entry, Market):
                yield entry
            elif entry.is_open and not entry.resolution_is_final and filters.admit(entry.closes, entry.volume):
                yield Skipped("past its close") if entry.closes and entry.closes < now() else entry


def _gather(venue: str, entries: Iterable[Listed], limit: int | None = None) -> Listing:
    """A failure after some questions were read is a problem beside them. With none read, it is an error."""
    listing = Listing(venue)
    skipped: Counter[str] = Counter()
    try:
        for entry in entries:
            if isinstance(entry, Skipped):
                skipped[entry.kind] += 1
            elif isinstance(entry, Unreadable):
                listing.problems.append(entry.problem)
            else:
                try:
                    listing.cases.append(entry.case(venue))
                except (InputError, UnavailableError) as error:
                    listing.problems.append(f"{entry.key}: {error}")
                if entry.forecast_at:
                    listing.forecast_at[f"{venue}:{entry.key}"] = entry.forecast_at
            if len(listing.cases) == limit:
                break
    except ServiceError as error:
        listing.problems.insert(0, str(error))
    if listing.problems and not listing.cases:
        raise ServiceError(listing.problems[0])
    listing.skipped = dict(skipped)
    return listing
