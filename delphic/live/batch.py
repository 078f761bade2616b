"""Forecasting many questions, so that one failure loses nothing and an interrupted batch resumes."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from delphic.domain import utc
from delphic.domain.errors import DelphicError, HaltError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Forecast, bare_forecast
from delphic.domain.limits import CONCURRENCY
from delphic.domain.pooling import checked
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.graphs.compiled import Graph
from delphic.ledger import Entry
from delphic.models.money import required_price
from delphic.models.specs import check_spec
from delphic.nodes.forecasting.prepare import forecast_key
from delphic.runtime.step import Parts
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop

_LIVE_JOB_LASTS = timedelta(days=1)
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
    for spec in {parts.model_spec(settings), *parts.agent_specs(settings)} if settings.agents else ():
        if not parts.model or spec != parts.model.spec:
            check_spec(spec)
        if budget is not None:
            required_price(spec, settings)
    if settings.agents and settings.search not in ("none", "auto") and not parts.search:
        from delphic.evidence.providers import open_search

        open_search(settings.search)


async def run_graph(graph: Any, given: dict[str, Any], settings: Settings, watch: Watch | None) -> Any:
    if watch is None:
        return await graph.ainvoke(given, context=settings)
    last: dict[str, Any] = {}
    async for finished in graph.astream(given, context=settings, stream_mode="updates"):
        for node, update in finished.items():
            last = update or {}
            watch(node, last)
    return last


async def attempt(graph: Any, question: Question, settings: Settings, watch: Watch | None = None) -> Attempt:
    """Run any graph on one question. Whatever comes of it is in the ledger afterwards."""
    workspace = await Workspace.current_async()
    assert workspace.run
    key, as_of = forecast_key(workspace.run, workspace.arm, question), question.as_of or utc.now()
    try:
        given = (await run_graph(graph, dict(question), settings, watch))["forecast"]
        if isinstance(graph, Graph) and not graph.parts.swaps.get("record"):
            return Attempt(question, given)
        probabilities = checked(question, given["probabilities"], "The graph")
        outcome = Attempt(question, bare_forecast(question, key, as_of, probabilities, given))
    except HaltError:
        raise
    except Exception as error:
        cause = str(error) if isinstance(error, DelphicError) else f"{type(error).__name__}: {error}"
        outcome = Attempt(question, error=cause)
    entry = Entry(key, workspace.run, workspace.arm, as_of, question, outcome.forecast, outcome.error)
    await workspace.ledger.keep_entry((entry, []))
    return outcome


def forecast_all(
    graph: Any,
    questions: Sequence[Question],
    settings: Settings,
    report: Callable[[Attempt], None],
    *,
    concurrency: int = CONCURRENCY,
    fresh: bool = False,
    watch: Watch | None = None,
) -> None:
    """Report each question's attempt as it ends.

    The same questions and settings are the same job. It resumes until it is finished; after that, its forecasts stand
    until the day, the outcomes or the memory change.
    """
    workspace = Workspace.current()
    ledger, live = workspace.ledger, any(question.as_of is None for question in questions)
    contents = sorted(fingerprint(question.model_dump_json()) for question in questions)
    name = fingerprint(contents, settings.identity(), graph.parts.model_spec(settings))
    knowledge = [utc.now().date().isoformat() if live else None, ledger.revision(), workspace.memory.stamp()]
    knowledge += ledger.notes("lesson stamp", workspace.arm).values()
    with ledger.lock("jobs"):
        job = ledger.note("job", name)
        expired = job and live and utc.now() - datetime.fromisoformat(job["began"]) > _LIVE_JOB_LASTS
        new = not job or fresh or expired or (job["finished"] and job["knowledge"] != knowledge)
        if new:
            job = {"run": uuid4().hex, "began": utc.now(), "knowledge": knowledge, "finished": False}
            ledger.save_notes("job", {name: job})
    done = {one.question_key: one.key for one in ledger.answered(run=job["run"])}

    async def one(question: Question) -> None:
        if key := done.get(question.key):
            stored = await asyncio.to_thread(ledger.entries_by_key, [key])
            report(Attempt(question, stored[key].forecast, stored=True))
        else:
            report(await attempt(graph, question, settings, watch))

    # In time order, each date's track record is fitted once.
    now = utc.now()
    by_date = sorted(questions, key=lambda question: question.as_of or now)
    with replace(workspace, run=job["run"], resuming=not new).active():
        eventloop.run(eventloop.for_each(by_date, one, concurrency))
    ledger.save_notes("job", {name: job | {"finished": True}})
