"""A market as every venue's reader describes it, and the question and resolution that follow from that."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol, TypeAlias
from urllib.parse import quote

from delphic.domain import limits
from delphic.domain.errors import InputError, ServiceError
from delphic.domain.question import YES_NO, Question, parse_probability
from delphic.domain.resolution import Case, Resolution, Result
from delphic.domain.utc import end_of, now
from delphic.system.http import SHAPE_ERRORS, Record, misshapen

MAX_PAGES = 100
OTHER = "Other"


class UnavailableError(ServiceError):
    """The venue has removed the question, or keeps its outcome from this account."""


@dataclass(frozen=True)
class Option:
    """One outcome. Settled with neither true nor false, it was cancelled or paid in part."""

    label: str
    price: float | None = None
    settled: bool = False
    happened: bool | None = None
    settled_at: datetime | None = None
    spread: float | None = None


@dataclass(frozen=True)
class Market:
    """`closes` is when forecasting ends, and `due` when the result is expected.

    One that asks for a number or a date has a `scale` (a question's kind, unit and range), a single option that says
    whether it has settled, and then a `value`. `forecast_at` and `peer_score` are those of the account that asked.
    """

    key: str
    title: str
    rules: Iterable[str | None]
    url: str
    options: list[Option]
    is_open: bool
    closes: datetime | None
    volume: float | None = None
    exclusive: bool = True
    due: datetime | None = None
    scale: Record | None = None
    value: str | None = None
    is_hidden: bool = False
    forecast_at: datetime | None = None
    peer_score: float | None = None

    def case(self, venue: str) -> Case:
        labels = list(self._by_label())
        rules = "\n\n".join(dict.fromkeys(filter(None, self.rules)))
        question = Question.parse(
            {
                "id": f"{venue}:{self.key}",
                "question": self.title,
                "description": rules[: limits.MAX_DESCRIPTION_CHARS],
                "closes": self.closes,
                "target_date": None if self.due == self.closes else self.due,
                "url": self.url,
                "source": venue,
                **(self.scale or {"outcomes": labels, "exclusive": self.exclusive, **self.quote(labels)}),
            }
        )
        return Case(question, self.resolution(question))

    def quote(self, labels: Sequence[str]) -> Record:
        """A question's fields for the prices of these outcomes, if there are any."""
        options, asked = self._by_label(), set(labels)
        # The last price of a settled market is its answer.
        priced = {
            label: one for label, one in options.items() if label in asked and one.price is not None and not one.settled
        }
        if self.resolution_is_final or not any(one.price for one in priced.values()):
            return {}
        spreads = {label: one.spread for label, one in priced.items() if one.spread is not None}
        prices = {label: one.price for label, one in priced.items()}
        return {"market": prices, "market_at": now(), "market_spread": spreads or None}

    @property
    def resolution_is_final(self) -> bool:
        won = self.exclusive and any(option.happened for option in self.options)
        return won or (bool(self.options) and all(option.settled for option in self.options))

    def resolution(self, question: Question) -> Resolution | None:
        """For `question` as it was asked: the venue may have added, dropped or renamed outcomes since."""
        options = self._by_label()
        if self.is_hidden:
            raise UnavailableError("It has resolved, but the outcome is shown only to accounts that forecast it.")
        if question.kind:
            if self.value:
                values = question.scale.results(self.value)
                return Resolution(results={label: _result(value, self.options) for label, value in values.items()})
        elif question.exclusive:
            if self.resolution_is_final and (won := _winners_as_asked(question, options)) is not None:
                decisive = [one for one in self.options if one.happened] or self.options
                return Resolution(results={label: _result(label in won, decisive) for label in question.outcomes})
        elif results := {
            label: _result(option.happened, [option])
            for label, option in options.items()
            if label in question.outcomes and option.happened is not None
        }:
            return Resolution(results=results)
        return Resolution(void=True) if self.resolution_is_final else None

    def _by_label(self) -> dict[str, Option]:
        uses: Counter[str] = Counter()
        options = {}
        for option in self.options:
            label = option.label.strip()
            uses[label] += 1
            options[label if uses[label] == 1 else f"{label} ({uses[label]})"] = option
        return options


def _result(happened: bool | float | str, decisive: list[Option]) -> Result:
    settled_at = latest(*(option.settled_at for option in decisive))
    return Result(happened=happened, known_at=settled_at or now(), undated=settled_at is None)


def _winners_as_asked(question: Question, options: dict[str, Option]) -> list[str] | None:
    """An outsider counts as "Other" or, without that, as a miss on every outcome. None if there is no telling."""
    winners = [label for label, option in options.items() if option.happened]
    if len(winners) == 1 and winners[0] in question.outcomes:
        return winners
    # If a label has gone, the winner may be that one, renamed.
    has_every_label = options.keys() >= set(question.outcomes)
    if has_every_label and (len(winners) == 1 or all(one.happened is False for one in options.values())):
        return [label for label in question.outcomes if winners and label.casefold() == OTHER.casefold()]
    return None


@dataclass(frozen=True)
class Skipped:
    kind: str


@dataclass(frozen=True)
class Unreadable:
    problem: str


Listed: TypeAlias = Market | Skipped | Unreadable


@dataclass(frozen=True)
class Filters:
    search: str | None = None
    closes_before: datetime | None = None
    min_volume: float | None = None
    tournament: Sequence[str] | None = None

    def admit(self, closes: datetime | None, volume: float | None) -> bool:
        in_time = self.closes_before is None or (closes is not None and closes <= self.closes_before)
        return in_time and (volume or 0) >= (self.min_volume or 0)


class Venue(Protocol):
    """What each venue's module provides."""

    NAME: str
    HOST: str
    FILTERS: tuple[str, ...]

    def read(self, path: list[str], hints: dict[str, str]) -> Iterable[Listed]:
        """The markets on a page. `hints` is the query of its URL, with the fragment under "#"."""

    def listing(self, filters: Filters) -> Iterable[Listed]: ...

    def look_up(self, key: str) -> Market | Skipped: ...

    def by_own_id(self, name: str, /) -> Market | Skipped:
        """A yes/no market, by the id that the venue itself gives it."""


def each(name: str, records: Iterable[Record], unpack: Callable[[Record], Iterable[Listed]]) -> Iterator[Listed]:
    """One malformed record does not cost the others."""
    for record in records:
        try:
            yield from unpack(record)
        except SHAPE_ERRORS as error:
            which = record.get("id") or record.get("ticker") or record.get("event_ticker") or "a record"
            yield Unreadable(f"{which}: {misshapen(name, error)}")


def yes_no(yes: Option) -> list[Option]:
    happened = None if yes.happened is None else not yes.happened
    price = None if yes.price is None else round(1 - yes.price, 12)
    return [replace(yes, label=YES_NO[0]), replace(yes, label=YES_NO[1], price=price, happened=happened)]


def one_of(options: list[Option]) -> list[Option] | None:
    """Yes/no markets of which at most one can win, as one list, or None if their prices leave room for no winner."""
    if any(option.happened for option in options) or all(option.settled for option in options):
        return options if len(options) > 1 else None
    running = [option for option in options if not option.settled]
    return running if len(running) > 1 and sum(option.price or 0 for option in running) >= 0.9 else None


def price(value: object) -> float | None:
    """A missing or senseless price is no price, never 0."""
    try:
        return parse_probability(value)
    except InputError:
        return None


def spread(bid: float | None, ask: float | None) -> float | None:
    return round(ask - bid, 6) if bid is not None and ask and ask >= bid else None


def latest(*values: Any) -> datetime | None:
    return max((end_of(value) for value in values if value), default=None)


def segment(text: object) -> str:
    """Text as one part of a URL's path."""
    return quote(str(text), safe="") if str(text).strip(".") else "-"
