"""Walking forward: forecast a period, learn from what has resolved, move on."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from delphic.backtest.arms import Arm, arms_from, with_seeds
from delphic.backtest.evidence_spool import EvidenceSpool
from delphic.backtest.folder import RunFolder
from delphic.backtest.heap import release_freed_memory
from delphic.backtest.plan import Period, Plan, Selection, make_plan, split_options
from delphic.backtest.released import as_begun
from delphic.backtest.replay import as_recorded, recordings_in
from delphic.backtest.results import Results
from delphic.domain.errors import HaltError, InputError
from delphic.domain.forecast import total_usage
from delphic.domain.limits import CONCURRENCY
from delphic.domain.question import Question
from delphic.graphs.compiled import Graph
from delphic.memory import Memory
from delphic.memory.foco.memory import Foco
from delphic.memory.foco.portable import import_memory, read_memory
from delphic.models.money import Budget
from delphic.runtime.batch import attempt, check_ready, run_graph
from delphic.runtime.workspace import Workspace
from delphic.sources.files import Data, dataset_of
from delphic.sources.layout import Columns
from delphic.system import eventloop

# Told what is under way, and how many more questions are done.
Progress = Callable[[str, int], None]


def run_backtest(
    data: Data,
    out: str | Path,
    arms: Sequence[Arm | str] = ("default",),
    *,
    seeds: int = 1,
    memory: str | Path | Memory | type[Memory] | None = None,
    recordings: str | Path | Sequence[str | Path] = (),
    columns: Columns | None = None,
    lead_days: int | None = None,
    knowledge_cutoff: object = None,
    concurrency: int = CONCURRENCY,
    budget: float | None = None,
    **options: Any,
) -> Results:
    """Run or resume a backtest in the folder `out`.

    `options` choose the questions (`since`, `until`, `sample`, `period_days`) or go to every arm's graphs (`model`,
    `search`, `prompts`, `embeddings`, `signals`, `nodes`, `after`, `state`). So does `memory`, unless it is the path
    of an exported one to start from. Forecasts that others made, in the files or folders of `recordings`, stand beside
    the arms.
    """
    selection, shared = split_options(Selection(), options)
    exported = memory if isinstance(memory, str | Path) else None
    chosen = [arm.built(**shared, memory=None if exported else memory) for arm in arms_from(arms)]
    plan = plan_backtest(
        data,
        Path(out),
        with_seeds(chosen, seeds),
        selection,
        memory=exported,
        knowledge_cutoff=knowledge_cutoff,
        recordings=[recordings] if isinstance(recordings, str | Path) else recordings,
        columns=columns,
        lead_days=lead_days,
    )
    return walk(plan, Path(out), concurrency, budget)


def plan_backtest(
    data: Data,
    out: Path,
    arms: Sequence[Arm],
    selection: Selection,
    *,
    memory: str | Path | None = None,
    knowledge_cutoff: object = None,
    recordings: Sequence[str | Path] = (),
    columns: Columns | None = None,
    lead_days: int | None = None,
) -> Plan:
    spool = EvidenceSpool()
    dataset = dataset_of(data, columns, lead_days, keep=spool.keep)
    for path in recordings:
        found, dataset = recordings_in(Path(path), dataset)
        arms = [*arms, *map(as_recorded, found)]
    dataset, arms = as_begun(out, dataset, arms)
    plan = make_plan(dataset, arms, selection, read_memory(Path(memory)) if memory else None, knowledge_cutoff)
    return replace(plan, spool=spool)


def walk(
    plan: Plan, out: Path, concurrency: int, budget: float | None, progress: Progress = lambda *_: None
) -> Results:
    if concurrency < 1:
        raise InputError("The concurrency must be at least 1.")
    arms = plan.arms
    for arm in arms:
        if isinstance(arm.graph, Graph):
            check_ready(arm.settings, arm.parts, budget)
    folder = RunFolder.create(out)
    with folder.ledger.lock("backtest"):
        plan.claim(folder.ledger, out)
        folder.keep_histories(case.question for case in plan.cases)
        # All outcomes go in at once: every read of them passes the time gate.
        if not folder.ledger.revision():
            folder.ledger.resolve(plan.history)
        purse = None if budget is None else Budget(budget)
        walkers = [
            _Walker(arm, replace(folder.workspace(arm.name), budget=purse), plan.spool, progress) for arm in arms
        ]
        for walker in walkers:
            if plan.memory and isinstance(walker.arm.memory, Foco) and not walker.workspace.memory.versions().head:
                import_memory(walker.workspace.memory, plan.memory)

        async def every_period() -> None:
            for period in plan.periods:
                # Arms take turns, so that a call or search that they share is made once.
                for walker in walkers:
                    await walker.cross(period, concurrency)

        try:
            eventloop.run(every_period())
        except HaltError:
            Results.write(folder)
            raise
        walkers.clear()  # Each holds a track record, and scoring needs the room.
        return Results.write(folder)


class _Walker:
    def __init__(self, arm: Arm, workspace: Workspace, spool: EvidenceSpool, progress: Progress) -> None:
        self.arm, self.workspace, self._spool, self._progress = arm, workspace, spool, progress
        self._answered = {one.question_key for one in workspace.ledger.answered(arm=arm.name)}
        self._revisions = workspace.ledger.notes("period", arm.name)

    async def cross(self, period: Period, concurrency: int) -> None:
        name = f"{self.arm.name}, {period.start:%Y-%m-%d}"
        asked = [case.question for case in period.cases if self.arm.answers(case.question)]
        left = [question for question in asked if question.key not in self._answered]

        async def forecast(question: Question) -> None:
            await attempt(self.arm.graph, self._spool.whole(question), self.arm.settings)
            self._progress(f"{name}: forecasting", 1)

        with replace(self.workspace, record_as_of=period.start).active():
            if self._learns() and period.start.isoformat() not in self._revisions:
                self._progress(f"{name}: learning", 0)
                await self._learn(period.start.isoformat())
                release_freed_memory()
            self._progress(f"{name}: forecasting", len(period.cases) - len(left))
            await eventloop.for_each(left, forecast, concurrency)
            release_freed_memory()

    def _learns(self) -> bool:
        settings = self.arm.settings
        changes = sum(revision["changed"] for revision in self._revisions.values())
        return self.arm.learns and (settings.revisions is None or changes < settings.revisions)

    async def _learn(self, as_of: str) -> None:
        result = await run_graph(self.arm.revision_graph, {"as_of": as_of}, self.arm.settings, None)
        # A graph of the user's own need report nothing. Then each revision after the first counts as a change.
        reported = (result.get("revision") if isinstance(result, Mapping) else None) or {}
        unsaid: dict[str, Any] = {"version": None, "questions": 0, "failures": [], "usage": total_usage([])}
        unsaid["changed"] = bool(reported.get("questions", len(self._revisions)))
        self._revisions[as_of] = {key: reported.get(key, value) for key, value in unsaid.items()}
        ledger = self.workspace.ledger
        await asyncio.to_thread(ledger.save_notes, "period", {as_of: self._revisions[as_of]}, self.arm.name)
