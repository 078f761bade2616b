"""A live batch of questions as a job, which resumes if it is interrupted."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import uuid4

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import forecast_key
from delphic.domain.limits import CONCURRENCY
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.ledger import Ledger
from delphic.ledger.sameness import is_market
from delphic.runtime.batch import Attempt, Watch, attempt_all
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop

_LIVE_JOB_LASTS = timedelta(days=1)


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
    until the day, the outcomes or the memory change. So does that of a market, whatever else is listed with it.
    """
    workspace = Workspace.current()
    ledger, live = workspace.ledger, any(question.as_of is None for question in questions)
    # A price's time differs with every listing, even if the price does not.
    contents = [fingerprint(question.model_dump_json(exclude={"market_at"})) for question in questions]
    models = graph.parts.cast(settings).all
    method = settings.identity(), graph.parts.identity(), [one.fingerprint for one in models]
    name = fingerprint(sorted(contents), *method)
    knowledge = [utc.now().date().isoformat() if live else None, ledger.revision(), workspace.memory.stamp()]
    knowledge += ledger.notes("lesson stamp", workspace.arm).values()
    # A second process on the same job waits, and pays for nothing twice. The short name bounds the lock files.
    with nullcontext() if fresh else ledger.lock(f"job-{name[:3]}"):
        job = ledger.note("job", name)
        expired = job and live and utc.since(job["began"]) > _LIVE_JOB_LASTS
        new = not job or fresh or expired or (job["finished"] and job["knowledge"] != knowledge)
        if new:
            job = {"run": uuid4().hex, "began": utc.now(), "knowledge": knowledge, "finished": False}
            ledger.save_notes("job", {name: job})
        keys = [forecast_key(job["run"], workspace.arm, question) for question in questions]
        if not fresh:
            markets = [fingerprint(content, *method, knowledge) for content in contents]
            keys = _made_for_other_lists(ledger, questions, markets, keys)
        stored, due = ledger.entries_by_key(keys), []
        for question, key in zip(questions, keys, strict=True):
            if key in stored and stored[key].forecast:
                report(Attempt(question, stored[key].forecast, stored=True))
            else:
                due.append(question)
        with replace(workspace, run=job["run"], resuming=not new).active():
            eventloop.run(attempt_all(graph, due, settings, report, concurrency, watch))
        ledger.save_notes("job", {name: job | {"finished": True}})


def _made_for_other_lists(
    ledger: Ledger, questions: Sequence[Question], names: list[str], keys: list[str]
) -> list[str]:
    """`keys`, but with that of an earlier job's forecast for each market that was forecast under the same name."""
    markets = {key: (one.id, name) for one, name, key in zip(questions, names, keys, strict=True) if is_market(one)}
    if not markets:
        return keys
    notes = ledger.notes("listed", keys=[market for market, _ in markets.values()])
    earlier = {key: notes[market][1] for key, (market, name) in markets.items() if notes.get(market, [""])[0] == name}
    stored = ledger.entries_by_key([*earlier.values(), *markets])
    made = {key for key, entry in stored.items() if entry.forecast}
    chosen = {key: earlier[key] if key not in made and earlier.get(key) in made else key for key in markets}
    ledger.save_notes("listed", {market: [name, chosen[key]] for key, (market, name) in markets.items()})
    return [chosen.get(key, key) for key in keys]
