"""Fetching outcomes, and Metaculus's peer scores, for the forecasts on record."""

from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta

from delphic.domain import utc
from delphic.domain.errors import InputError, ServiceError
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.ledger import Ledger
from delphic.runtime.workspace import Workspace
from delphic.sources.markets import look_up, look_up_together, venue_of
from delphic.sources.markets.market import Market, UnavailableError

_LOOK_UPS_AT_ONCE = 4
# After this many failures in a row, the venue is taken to be down.
_MOST_FAILURES = 10
_UNAVAILABLE_RESTS = timedelta(days=7)
# Metaculus works its scores out some time after it shows the outcome.
_SCORE_IS_AWAITED = timedelta(days=3)


@dataclass
class Synced:
    checked: int = 0
    resolved: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def sync_outcomes(venue: str | None = None, *, still_open: Collection[str] = (), most: int | None = None) -> Synced:
    """Ask the venues about the forecast questions that have not settled. A failed look-up costs only itself.

    Those `still_open` are passed over. With more than `most`, each call goes on from where the last one stopped.
    """
    ledger = Workspace.current().ledger
    with ledger.lock("sync"):
        waiting = [one for one in ledger.open_questions() if venue_of(one) and venue in (None, venue_of(one))]
        unavailable = ledger.notes("unavailable", keys=[one.id for one in waiting])
        resting = {name for name, at in unavailable.items() if utc.since(at) < _UNAVAILABLE_RESTS}
        waiting = [one for one in waiting if one.id not in resting and one.id not in still_open]
        if most is not None and len(waiting) > most:
            last = ledger.note("sync", f"last of {venue}") or ""
            waiting = sorted(waiting, key=lambda question: (question.id <= last, question.id))[:most]
            ledger.save_notes("sync", {f"last of {venue}": waiting[-1].id})
        run = _Run(ledger, set(unavailable), ledger.note("sync", "unscored") or {})
        run.fetch(waiting, with_scores=venue in (None, "metaculus"))
    return run.synced


@dataclass
class _Run:
    """`unscored` has, by id, the forecast and the time of each question that resolved without its peer score."""

    ledger: Ledger
    reported_unavailable: set[str]
    unscored: dict[str, tuple[str, str]]
    synced: Synced = field(default_factory=Synced)
    _failures: Counter[str | None] = field(default_factory=Counter)

    def fetch(self, waiting: Sequence[Question], *, with_scores: bool) -> None:
        before = dict(self.unscored)
        self.unscored = {name: one for name, one in before.items() if utc.since(one[1]) < _SCORE_IS_AWAITED}
        awaited = self.ledger.asked([key for key, _ in self.unscored.values()]) if with_scores else []
        self.synced.checked = len(waiting)
        try:
            found = look_up_together([*waiting, *awaited])
        except ServiceError:
            found = {}
        for question in awaited:
            if question.id in found:
                self._keep_score(question, found[question.id])
        with ThreadPoolExecutor(_LOOK_UPS_AT_ONCE) as pool:
            list(pool.map(lambda question: self._check(question, found.get(question.id)), waiting))
        if self.unscored != before:
            self.ledger.save_notes("sync", {"unscored": self.unscored})
        for venue, count in self._failures.items():
            if count >= _MOST_FAILURES:
                self.synced.errors.append(f"{venue}: {count} look-ups failed in a row, so any others were put off.")
        for lines in self.synced.resolved, self.synced.errors, self.synced.notes:
            lines.sort()

    def _check(self, question: Question, market: Market | None) -> None:
        venue = venue_of(question)
        if market is None and self._failures[venue] >= _MOST_FAILURES:
            return
        try:
            market = market or look_up(question)
            resolution = market.resolution(question)
        except UnavailableError as error:
            self.ledger.save_notes("unavailable", {question.id: utc.now()})
            if question.id not in self.reported_unavailable:
                self.synced.notes.append(f"{question.id} cannot be scored. {error}")
            return
        except (InputError, ServiceError) as error:
            self._failures[venue] += 1
            self.synced.errors.append(f"{question.id}: {error}")
            return
        if self._failures[venue] < _MOST_FAILURES:
            self._failures[venue] = 0
        if resolution and not resolution.void and market.forecast_at:
            self._keep_score(question, market)
        if resolution and self.ledger.resolve([Case(question, resolution)]):
            self.synced.resolved.append(question.id)

    def _keep_score(self, question: Question, market: Market) -> None:
        if market.peer_score is not None:
            self.ledger.save_peer_scores({question.key: market.peer_score})
            self.unscored.pop(question.id, None)
        elif question.id not in self.unscored and (entry := self.ledger.latest_forecasts([question])[0]):
            self.unscored[question.id] = entry.key, utc.now().isoformat()
