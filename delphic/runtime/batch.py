"""Running a graph on many questions, live or in a backtest, so that one failure loses nothing."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from delphic.domain import utc
from delphic.domain.errors import ForecastError, HaltError, describe_failure
from delphic.domain.forecast import Forecast, Receipt, bare_forecast, forecast_key, total_usage
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.ledger import Entry
from delphic.runtime.parts import Parts
from delphic.runtime.step import Step
from delphic.runtime.version import VERSION
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop

# Told of each node that finishes, and what it changed.
Watch = Callable[[str, dict[str, Any]], None]


@dataclass(frozen=True)
class Attempt:
    """`stored` says that an earlier run of the same job made this forecast."""

    question: Question
    forecast: Forecast | None = None
    error: str | None = None
    stored: bool = False


def check_ready(settings: Settings, parts: Parts, budget: float | None) -> None:
    """Refuse now what would fail on every question."""
    for model in parts.cast(settings).all if settings.agents else ():
        model.check()
        if budget is not None:
            model.required_price(settings)
    if settings.agents and settings.search not in ("none", "auto") and not parts.search:
        from delphic.evidence.providers import open_search

        open_search(settings.search)


async def run_graph(
    graph: Any, given: dict[str, Any], settings: Settings, watch: Watch | None, receipts: list[Receipt] | None = None
) -> Any:
    """A graph that Delphic did not build is metered as one node, and `receipts` gets its own calls."""
    options: dict[str, Any] = {"context": settings}
    if getattr(graph, "checkpointer", None):
        options["config"] = {"configurable": {"thread_id": uuid4().hex}}
    if isinstance(getattr(graph, "parts", None), Parts):
        return await _run(graph, given, options, watch)
    step = Step(settings, await Workspace.current_async(), receipts=[] if receipts is None else receipts)
    async with step.users_node("own graph", {}):
        return await _run(graph, given, options, watch)


async def _run(graph: Any, given: dict[str, Any], options: dict[str, Any], watch: Watch | None) -> Any:
    if watch is None:
        return await graph.ainvoke(given, **options)
    state: dict[str, Any] = {}
    async for finished in graph.astream(given, stream_mode="updates", **options):
        for node, update in finished.items():
            state |= update or {}
            watch(node, update or {})
    return state


async def attempt(graph: Any, question: Question, settings: Settings, watch: Watch | None = None) -> Attempt:
    """Run any graph on one question. Whatever comes of it is in the ledger afterwards."""
    workspace = await Workspace.current_async()
    assert workspace.run
    if question.as_of is None and question.market_at:
        from delphic.sources.markets.prices import with_current_price

        question = await asyncio.to_thread(with_current_price, question)
    key, as_of = forecast_key(workspace.run, workspace.arm, question), question.as_of or utc.now()
    receipts: list[Receipt] = []
    try:
        state = await run_graph(graph, dict(question), settings, watch, receipts)
        if not (given := (state or {}).get("forecast")):
            raise ForecastError("The graph gave no `forecast`. In a batch, nobody resumes it after an interrupt.")
        if _records_itself(graph):
            return Attempt(question, given)
        if receipts:
            receipts += given.get("receipts") or []
            given = {**given, "receipts": receipts, "usage": total_usage(receipts)}
        answer = question.space.checked(given[question.space.field], "The graph")
        outcome = Attempt(question, bare_forecast(question, key, as_of, answer, {**given, "version": VERSION}))
    except HaltError:
        raise
    except Exception as error:
        outcome = Attempt(question, error=describe_failure(error))
    # The stock `record` may have run inside a user's graph. Learning and the report read the evidence that it stored.
    recorded = (await asyncio.to_thread(workspace.ledger.entries_by_key, [key])).get(key)
    evidence_key = recorded.evidence_key if recorded else None
    entry = Entry(key, workspace.run, workspace.arm, as_of, question, outcome.forecast, outcome.error, evidence_key)
    await workspace.ledger.keep_entry((entry, []))
    return outcome


async def attempt_all(
    graph: Any,
    questions: Sequence[Question],
    settings: Settings,
    report: Callable[[Attempt], None],
    concurrency: int,
    watch: Watch | None = None,
) -> None:
    """Report each attempt as it ends. They start in time order, so that each date's track record is fitted once."""

    async def one(question: Question) -> None:
        report(await attempt(graph, question, settings, watch))

    now = utc.now()
    await eventloop.for_each(sorted(questions, key=lambda question: question.as_of or now), one, concurrency)


def _records_itself(graph: Any) -> bool:
    """Whether the stock `record` is its last node."""
    parts = getattr(graph, "parts", None)
    return isinstance(parts, Parts) and not parts.swapped_at("record")
