"""Forecasting a venue's questions one by one, so that each resumes by itself however the list changes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.ledger import Entry
from delphic.nodes.forecasting.prepare import setup_of
from delphic.runtime.batch import Attempt, attempt
from delphic.runtime.parts import Parts
from delphic.runtime.step import Step
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop

_FRESH_FOR = timedelta(days=1)
_TRIES_WITHOUT_A_REST = 3
_LONGEST_REST = timedelta(days=1)


@dataclass
class Agenda:
    """A panel's work on listed questions: which are done, which must wait, and forecasting the rest."""

    graph: Any
    settings: Settings
    workspace: Workspace
    concurrency: int

    @cached_property
    def parts(self) -> Parts:
        return getattr(self.graph, "parts", None) or Parts()

    @cached_property
    def _setup(self) -> str:
        return str(setup_of(Step(self.settings, self.workspace, self.parts))["setup"])

    def latest(self, questions: Sequence[Question]) -> dict[str, Entry]:
        """By id, the newest forecast of each that has a live one."""
        entries = zip(questions, self.workspace.ledger.latest_forecasts(questions), strict=True)
        return {question.id: entry for question, entry in entries if entry and entry.question.as_of == question.as_of}

    def would_repeat(self, entry: Entry, question: Question) -> bool:
        """Whether this panel has lately forecast this very question, so that its answer can be handed in."""
        assert entry.forecast is not None
        asked = entry.question
        is_same = (set(asked.outcomes), asked.range) == (set(question.outcomes), question.range)
        is_ours = entry.forecast["setup"] == self._setup or not hasattr(self.graph, "parts")
        return is_same and is_ours and (question.as_of is not None or utc.now() - entry.as_of < _FRESH_FOR)

    def is_resting(self, question: Question) -> bool:
        """A question that keeps failing is tried ever more seldom, but always again before it closes."""
        failed = self._failures(question)
        if failed["count"] < _TRIES_WITHOUT_A_REST:
            return False
        last = datetime.fromisoformat(failed["at"])
        rest = min(timedelta(hours=2 ** min(failed["count"] - _TRIES_WITHOUT_A_REST, 10)), _LONGEST_REST)
        return utc.now() - last < (min(rest, (question.closes - last) / 4) if question.closes else rest)

    def forecast(self, questions: Sequence[Question], take: Callable[[Attempt], None]) -> None:
        """Start them in this order. `take` is called in a thread as each one ends."""
        latest = self.latest(questions)
        admission = _Admission(self.workspace)

        async def one(question: Question) -> None:
            earlier = latest.get(question.id)
            identity = self.settings.identity(), self.parts.identity(), self._setup
            run = fingerprint("agenda", question.id, earlier and earlier.key, utc.now().date().isoformat(), identity)
            with replace(self.workspace, run=run, resuming=True).active():
                made = await admission.let_in(lambda: attempt(self.graph, question, self.settings))
            await asyncio.to_thread(self._count, made)
            await asyncio.to_thread(take, made)

        if questions:
            eventloop.run(eventloop.for_each(questions, one, self.concurrency))

    def _failures(self, question: Question) -> dict[str, Any]:
        failed = self.workspace.ledger.note("failures", question.id)
        return failed if failed and failed["settings"] == self._choices else {"count": 0}

    def _count(self, made: Attempt) -> None:
        earlier = self._failures(made.question)["count"]
        if made.error or earlier:
            note = {"count": earlier + 1 if made.error else 0, "at": utc.now(), "settings": self._choices}
            self.workspace.ledger.save_notes("failures", {made.question.id: note})

    @cached_property
    def _choices(self) -> str:
        return fingerprint(self.settings.model_dump(mode="json"), self._setup)


class _Admission:
    """Under a budget, only as many questions start as it can finish. Otherwise all could end half paid for."""

    def __init__(self, workspace: Workspace) -> None:
        self._budget = workspace.budget
        self._changed = asyncio.Condition()
        self._under_way = 0
        self._dearest: float | None = None

    async def let_in(self, work: Callable[[], Awaitable[Attempt]]) -> Attempt:
        async with self._changed:
            await self._changed.wait_for(self._has_room)
            self._under_way += 1
        try:
            made = await work()
            if made.forecast:
                self._dearest = max(self._dearest or 0, made.forecast["usage"]["cost_usd"] or 0)
            return made
        finally:
            async with self._changed:
                self._under_way -= 1
                self._changed.notify_all()

    def _has_room(self) -> bool:
        if self._budget is None or not self._under_way:
            return True
        # The very last call must still be able to set aside its most, and the next question may be twice as dear.
        left = self._budget.usd - self._budget.spent - self._budget.largest_reserve
        return self._dearest is not None and 2 * self._dearest * (self._under_way + 1) <= left
