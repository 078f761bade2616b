"""One tick of a bot: fetch outcomes, learn, and forecast and post whatever is new on a venue."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from delphic.domain import utc
from delphic.domain.errors import DelphicError, HaltError, InputError, ServiceError
from delphic.domain.forecast import Forecast, Usage, total_usage
from delphic.domain.limits import CONCURRENCY
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.graphs.forecast import forecast_graph
from delphic.graphs.revision import build_revision_graph
from delphic.ledger import Entry
from delphic.live.agenda import Agenda
from delphic.live.learning import learn
from delphic.live.submitting import Submission, TooLateError, is_posted, owed_comments
from delphic.live.syncing import Synced, sync_outcomes
from delphic.models.config import read_config
from delphic.models.specs import EMBEDDED
from delphic.nodes.revising.state import Revision
from delphic.runtime.batch import Attempt, check_ready
from delphic.runtime.workspace import Workspace
from delphic.sources.markets import Listing, list_open

USUAL_LIMIT = 20
# Questions that close this soon go before learning, which may take long or use up the budget.
_URGENT = timedelta(hours=3)
# Metaculus answers for a hundred questions at a time, and the others for one.
_MOST_LOOK_UPS = {"metaculus": 1000}
_USUAL_LOOK_UPS = 200
_POSTING_TRIES = 3


@dataclass
class Handled:
    """A question that a tick worked on. `is_new` is false if an earlier run made its forecast."""

    question: Question
    forecast: Forecast | None
    is_new: bool = False
    posted: bool = False
    commented: bool = False
    error: str | None = None


@dataclass
class Tick:
    """`done` counts the open questions that needed nothing. `errors` are those of no one question."""

    open: int = 0
    done: int = 0
    handled: list[Handled] = field(default_factory=list)
    synced: Synced = field(default_factory=Synced)
    revision: Revision | None = None
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=lambda: total_usage([]))

    @property
    def failures(self) -> list[str]:
        of_questions = [f"{one.question.id}: {one.error}" for one in self.handled if one.error]
        return [*self.synced.errors, *(self.revision["failures"] if self.revision else []), *of_questions, *self.errors]


def run_tick(
    venue: str,
    *,
    tournament: str | Sequence[str] | None = None,
    submit: bool = False,
    refresh: timedelta | None = None,
    limit: int | None = None,
    search: str | None = None,
    closes_before: datetime | None = None,
    min_volume: float | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    graph: Any = forecast_graph,
    learner: Any = None,
    budget: float | None = None,
    concurrency: int = CONCURRENCY,
    report: Callable[[Handled], None] = lambda handled: None,
) -> Tick:
    """Forecast the venue's open questions that are new or older than `refresh`, and with `submit` post them.

    A tournament is read whole, and any other list up to 20 questions, unless there is a `limit`. Only a mistake in
    the arguments is raised; whatever else fails is in the result, and is tried again by the next tick. `learner` is a
    revision graph, by default the stock one with the model, search, prompts and memory of `graph`.
    """
    venue, workspace = venue.strip().casefold(), Workspace.current()
    workspace = workspace if budget is None else workspace.with_budget(budget)
    chosen = settings if isinstance(settings, Settings) else Settings(**(settings or {}))
    agenda = Agenda(graph, chosen, workspace, concurrency)
    if concurrency < 1 or (refresh is not None and refresh < timedelta(0)):
        raise InputError("concurrency must be 1 or more, and refresh cannot be negative.")
    if submit:
        _check_may_post(venue, agenda)
    check_ready(chosen, agenda.parts, workspace.budget.usd if workspace.budget else None)

    # A tick that is overtaken by the next must finish first, or both would pay for the same questions.
    with workspace.active(), workspace.ledger.lock("tick"):
        work = _Work(venue, agenda, submit, refresh, report)
        with work.noting_failure():
            work.listing = list_open(
                venue,
                limit=USUAL_LIMIT if limit is None and not tournament else limit,
                tournament=tournament,
                search=search,
                closes_before=closes_before,
                min_volume=min_volume,
            )
        return work.run(learner)


def _check_may_post(venue: str, agenda: Agenda) -> None:
    if venue != "metaculus":
        raise InputError("Only Metaculus takes forecasts. Leave out --submit to keep a paper record of this venue.")
    settings, parts = agenda.settings, agenda.parts
    roles = read_config().roles
    is_named = settings.model or settings.agent_models or parts.model or roles.default or roles.agents
    if settings.agents and not is_named and parts.cast(settings).default.label == EMBEDDED:
        raise InputError(
            "No model's API key is set, and the embedded model has no measured skill, so nothing was posted. "
            f"Set OPENAI_API_KEY or GOOGLE_API_KEY or, to post its forecasts anyway, pass --model {EMBEDDED}"
        )


class _Work:
    def __init__(
        self,
        venue: str,
        agenda: Agenda,
        submit: bool,
        refresh: timedelta | None,
        report: Callable[[Handled], None],
    ) -> None:
        self.venue, self.agenda, self.submit, self.refresh, self.report = venue, agenda, submit, refresh, report
        self.ledger = agenda.workspace.ledger
        self.tick, self.listing = Tick(), Listing(venue)
        self._noted: set[type[Exception]] = set()

    def run(self, learner: Any) -> Tick:
        tick, paid = self.tick, self.ledger.meter()
        tick.open = len(self.listing.cases)
        tick.errors += self.listing.problems
        tick.notes += [f"Skipped {count}: {reason}." for reason, count in self.listing.skipped.items()]
        for entry in owed_comments(self.ledger) if self.submit else ():
            self._finish(entry)
        due = self._plan()
        urgent = [question for question in due if question.closes and question.closes - utc.now() < _URGENT]
        with self.noting_failure():
            self.agenda.forecast(urgent, self._take)
        tick.synced = sync_outcomes(
            self.venue,
            still_open={case.question.id for case in self.listing.cases if case.resolution is None},
            most=_MOST_LOOK_UPS.get(self.venue, _USUAL_LOOK_UPS),
        )
        tick.notes += tick.synced.notes
        try:
            self._learn(learner)
        except Exception as error:  # A fault in a memory or a node of the user's must not cost any forecast.
            self._note(error)
        with self.noting_failure():
            self.agenda.forecast(due[len(urgent) :], self._take)
        if left := {question.id for question in due} - {one.question.id for one in tick.handled}:
            tick.notes.append(f"{len(left)} question(s) are left for the next tick.")
        tick.usage = paid()
        return tick

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (ServiceError, HaltError) as error:
            self._note(error)

    def _note(self, error: Exception) -> None:
        """Each kind once, since a spent budget or a refused key stops every stage alike."""
        if type(error) not in self._noted:
            self._noted.add(type(error))
            self.tick.errors.append(str(error) if isinstance(error, DelphicError) else f"Learning failed: {error!r}")

    def _plan(self) -> list[Question]:
        """Hand in the forecasts that are ready, and give the questions that need one, soonest to close first."""
        questions = [case.question for case in self.listing.cases]
        questions.sort(key=lambda question: (question.closes is None, question.closes or utc.BEGINNING))
        latest, due, resting = self.agenda.latest(questions), [], 0
        in_doubt = {entry.key for entry in owed_comments(self.ledger)}
        for question in questions:
            entry, on_venue = latest.get(question.id), self.listing.forecast_at.get(question.id)
            posted = entry is not None and self.venue == "metaculus" and is_posted(self.ledger, entry)
            on_record = entry.as_of if entry and (posted or not self.submit or entry.key in in_doubt) else None
            if self._stands(on_venue):
                self.tick.done += 1
            elif entry and not posted and self._is_ready(entry, question, on_venue):
                self._hand_in(Handled(question, entry.forecast), entry)
            elif self._stands(on_record):
                self.tick.done += 1
            elif self.agenda.is_resting(question):
                resting += 1
            else:
                due.append(question)
        if resting:
            self.tick.notes.append(f"{resting} question(s) have failed three times or more, and will be tried later.")
        return due

    def _stands(self, made: datetime | None) -> bool:
        return made is not None and (self.refresh is None or utc.now() - made < self.refresh)

    def _is_ready(self, entry: Entry, question: Question, on_venue: datetime | None) -> bool:
        is_newest = on_venue is None or on_venue < entry.as_of
        is_current = self._stands(entry.as_of) and self.agenda.would_repeat(entry, question)
        return self.venue == "metaculus" and is_newest and is_current

    def _take(self, made: Attempt) -> None:
        handled = Handled(made.question, made.forecast, is_new=made.forecast is not None, error=made.error)
        keys = [made.forecast["key"]] if made.forecast and self.submit else []
        self._hand_in(handled, next(iter(self.ledger.entries_by_key(keys).values()), None))

    def _hand_in(self, handled: Handled, entry: Entry | None) -> None:
        if entry and self.submit:
            submission = Submission(self.ledger, entry)
            # Another machine may have posted since the list was read.
            listed = self.listing.forecast_at.get(handled.question.id, utc.BEGINNING)
            # The question may close before the next tick, so only the comment can wait for that.
            for _ in range(_POSTING_TRIES):
                error = _failure(lambda: submission.complete(unless_forecast_after=listed))
                if error is None or submission.posted or isinstance(error, InputError | TooLateError):
                    break
            _describe(handled, submission, error)
        self._tell(handled)

    def _finish(self, entry: Entry) -> None:
        submission, handled = Submission(self.ledger, entry), Handled(entry.question, entry.forecast)
        _describe(handled, submission, _failure(lambda: submission.complete(may_forecast=False)))
        if handled.posted or handled.error:
            self._tell(handled)

    def _tell(self, handled: Handled) -> None:
        self.tick.handled.append(handled)
        self.report(handled)

    def _learn(self, learner: Any) -> None:
        """Only if an outcome has come since the last complete revision."""
        settings, parts = self.agenda.settings, self.agenda.parts
        state = [self.ledger.revision(), settings.memory, parts.cast(settings).learning.label]
        if state[0] and self.ledger.note("tick", "learned") != state:
            shared = {name: getattr(parts, name) for name in ("model", "prompts", "embeddings", "memory")}
            graph = learner or build_revision_graph(search=parts.retriever, **shared)
            self.tick.revision = learn(settings, None, lambda stage, done: None, graph)
            if not self.tick.revision["failures"]:
                self.ledger.save_notes("tick", {"learned": state})


def _failure(work: Callable[[], None]) -> InputError | ServiceError | None:
    try:
        work()
    except (InputError, ServiceError) as error:
        return error
    return None


def _describe(handled: Handled, submission: Submission, error: Exception | None) -> None:
    handled.posted, handled.commented = submission.posted, submission.commented
    handled.error = str(error) if error else None
