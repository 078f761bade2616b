"""A market as every venue's reader describes it, and the question and resolution that follow from that."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Protocol, TypeAlias
from urllib.parse import quote

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.domain.question import YES_NO, Question, parse_probability
from delphic.domain.resolution import Case, Resolution, Result
from delphic.domain.utc import end_of, now
from delphic.system.http import SHAPE_ERRORS, Record, misshapen

MAX_PAGES = 100


@dataclass(frozen=True)
class Option:
    """One outcome. Settled with neither true nor false, it was cancelled or paid in part."""

    label: str
    price: float | None = None
    settled: bool = False
    happened: bool | None = None
    settled_at: datetime | None = None


@dataclass(frozen=True)
class Market:
    key: str
    title: str
    rules: Iterable[str | None]
    url: str
    options: list[Option]
    is_open: bool
    closes: datetime | None
    volume: float | None = None
    exclusive: bool = True

    def case(self, venue: str) -> Case:
        options = self._by_label()
        # The last price of a settled market is its answer.
        prices = {label: one.price for label, one in options.items() if one.price is not None and not one.settled}
        rules = "\n\n".join(dict.fromkeys(filter(None, self.rules)))
        question = Question.parse(
            {
                "id": f"{venue}:{self.key}",
                "question": self.title,
                "description": rules[: limits.MAX_DESCRIPTION_CHARS],
                "outcomes": list(options),
                "exclusive": self.exclusive,
                "closes": self.closes,
                "market": prices if any(prices.values()) and not self.resolution_is_final else None,
                "url": self.url,
                "source": venue,
            }
        )
        return Case(question, self.resolution(question))

    @property
    def resolution_is_final(self) -> bool:
        won = self.exclusive and any(option.happened for option in self.options)
        return won or (bool(self.options) and all(option.settled for option in self.options))

    def resolution(self, question: Question) -> Resolution | None:
        """For `question` as it was asked: the venue may have added, dropped or renamed outcomes since."""
        options = self._by_label()
        if question.exclusive:
            winners = [(label, option) for label, option in options.items() if option.happened]
            if len(winners) == 1 and (label := _as_asked(winners[0][0], question, options)):
                return Resolution.of(question, [label], winners[0][1].settled_at or now())
        elif results := {
            label: Result(happened=option.happened, known_at=option.settled_at or now())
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


def _as_asked(winner: str, question: Question, options: dict[str, Option]) -> str | None:
    if winner in question.outcomes:
        return winner
    # A later addition was part of "Other". But if a label has gone, the winner may be that one, renamed.
    if options.keys() >= set(question.outcomes):
        return next((label for label in question.outcomes if label.casefold() == "other"), None)
    return None


@dataclass(frozen=True)
class Skipped:
    kind: str


@dataclass(frozen=True)
class Unreadable:
    problem: str


Entry: TypeAlias = Market | Skipped | Unreadable


@dataclass(frozen=True)
class Filters:
    search: str | None = None
    closes_before: datetime | None = None
    min_volume: float | None = None
    tournament: str | None = None

    def admit(self, closes: datetime | None, volume: float | None) -> bool:
        in_time = self.closes_before is None or (closes is not None and closes <= self.closes_before)
        return in_time and (volume or 0) >= (self.min_volume or 0)


class Venue(Protocol):
    """What each venue's module provides."""

    NAME: str
    HOST: str
    FILTERS: tuple[str, ...]

    def read(self, path: list[str], hints: dict[str, str]) -> Iterable[Entry]:
        """The markets on a page. `hints` is the query of its URL, with the fragment under "#"."""

    def listing(self, filters: Filters) -> Iterable[Entry]: ...

    def look_up(self, key: str) -> Market | Skipped: ...


def each(name: str, records: Iterable[Record], unpack: Callable[[Record], Iterable[Entry]]) -> Iterator[Entry]:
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


def latest(*values: Any) -> datetime | None:
    return max((end_of(value) for value in values if value), default=None)


def segment(text: object) -> str:
    """Text as one part of a URL's path."""
    return quote(str(text), safe="") if str(text).strip(".") else "-"
