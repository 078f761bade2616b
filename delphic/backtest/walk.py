"""Walking forward: forecast a period, learn from what has resolved, move on."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from delphic.backtest.arms import Arm, arms_of, with_seeds
from delphic.backtest.folder import RunFolder
from delphic.backtest.plan import Period, Plan, Selection, make_plan
from delphic.backtest.results import Results
from delphic.domain.errors import HaltError, InputError
from delphic.domain.limits import CONCURRENCY
from delphic.domain.resolution import Case
from delphic.graphs.forecast import build_forecast_graph
from delphic.graphs.revision import build_revision_graph
from delphic.live.batch import attempt, check_ready
from delphic.memory.foco.portable import import_memory, read_memory
from delphic.models.money import Budget
from delphic.runtime.workspace import Workspace
from delphic.sources.dataset import Dataset
from delphic.sources.files import cases_from_rows, read_questions
from delphic.system import eventloop

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.retrievers import BaseRetriever

Data = str | Path | Dataset | Iterable[Mapping[str, Any]]
# Told what is under way, and how many more questions are done.
Progress = Callable[[str, int], None]


def run_backtest(
    data: Data,
    out: str | Path,
    arms: Sequence[Arm | str] = ("default",),
    *,
    seeds: int = 1,
    model: "BaseChatModel | None" = None,
    search: "BaseRetriever | None" = None,
    memory: str | Path | None = None,
    knowledge_cutoff: object = None,
    concurrency: int = CONCURRENCY,
    budget: float | None = None,
    **selection: Any,
) -> Results:
    """Run or resume a backtest in the folder `out`. `selection` takes `since`, `until`, `sample` and `period_days`."""
    graph = build_forecast_graph(model=model, search=search)
    chosen = [arms_of([arm])[0] if isinstance(arm, str) else arm for arm in arms]
    chosen = [replace(arm, graph=arm.graph or graph) for arm in chosen]
    plan = plan_backtest(data, with_seeds(chosen, seeds), Selection(**selection), memory, knowledge_cutoff)
    return walk(plan, Path(out), concurrency, budget)


def plan_backtest(
    data: Data, arms: Sequence[Arm], selection: Selection, memory: str | Path | None, knowledge_cutoff: object
) -> Plan:
    if not isinstance(data, Dataset):
        data = read_questions(Path(data)) if isinstance(data, str | Path) else cases_from_rows(data)
    return make_plan(data, arms, selection, read_memory(Path(memory)) if memory else None, knowledge_cutoff)


def walk(
    plan: Plan, out: Path, concurrency: int, budget: float | None, progress: Progress = lambda *_: None
) -> Results:
    if concurrency < 1:
        raise InputError("The concurrency must be at least 1.")
    arms = [_with_graphs(arm) for arm in plan.arms]
    for arm in arms:
        if hasattr(arm.graph, "parts"):
            check_ready(arm.settings, arm.parts, budget)
    folder = RunFolder.create(out)
    with folder.ledger.lock("backtest"):
        plan.claim(folder.ledger, out)
        # All outcomes go in at once: every read of them passes the time gate.
        if not folder.ledger.revision():
            folder.ledger.resolve(plan.history)
        purse = None if budget is None else Budget(budget)
        walkers = [_Walker(arm, replace(folder.workspace(arm.name), budget=purse), progress) for arm in arms]
        for walker in walkers:
            if plan.memory and walker.arm.settings.memory == "foco" and not walker.workspace.memory.history().head:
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
        return Results.write(folder)


def _with_graphs(arm: Arm) -> Arm:
    graph = arm.graph or build_forecast_graph()
    revision = arm.revision_graph or build_revision_graph(
        model=arm.parts.model.chat if arm.parts.model else None, search=arm.parts.retriever
    )
    return replace(arm, graph=graph, revision_graph=revision)


class _Walker:
    def __init__(self, arm: Arm, workspace: Workspace, progress: Progress) -> None:
        self.arm, self.workspace, self._progress = arm, workspace, progress
        self._answered = {one.question_key for one in workspace.ledger.answered(arm=arm.name)}
        self._revisions = workspace.ledger.notes("period", arm.name)

    async def cross(self, period: Period, concurrency: int) -> None:
        name = f"{self.arm.name}, {period.start:%Y-%m-%d}"

        async def forecast(case: Case) -> None:
            if case.question.key not in self._answered:
                await attempt(self.arm.graph, case.question, self.arm.settings)
            self._progress(f"{name}: forecasting", 1)

        with replace(self.workspace, record_as_of=period.start).active():
            if self._learns() and period.start.isoformat() not in self._revisions:
                self._progress(f"{name}: learning", 0)
                await self._learn(period.start.isoformat())
            await eventloop.for_each(period.cases, forecast, concurrency)

    def _learns(self) -> bool:
        settings = self.arm.settings
        changes = sum(revision["changed"] for revision in self._revisions.values())
        return settings.uses_memory and (settings.revisions is None or changes < settings.revisions)

    async def _learn(self, as_of: str) -> None:
        result = await self.arm.revision_graph.ainvoke({"as_of": as_of}, context=self.arm.settings)
        revision = result["revision"]
        edited = any(outcome["status"] == "revised" for outcome in revision["subcategories"])
        self._revisions[as_of] = {
            "changed": edited if self.arm.settings.memory == "foco" else bool(revision["questions"]),
            **{key: revision[key] for key in ("version", "questions", "failures", "usage")},
        }
        ledger = self.workspace.ledger
        await asyncio.to_thread(ledger.save_notes, "period", {as_of: self._revisions[as_of]}, self.arm.name)
