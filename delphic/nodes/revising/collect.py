"""Find the forecasts whose questions have resolved, or been corrected, since they were last learned from."""

import asyncio
from collections import defaultdict
from datetime import datetime

from langgraph.types import Overwrite

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import NO_PANEL
from delphic.domain.resolution import Resolution
from delphic.domain.scoring import brier
from delphic.ledger import Entry
from delphic.ledger.rows import Answered
from delphic.memory.foco.memory import Foco
from delphic.memory.lessons import Lesson
from delphic.nodes.revising.state import BranchOutput, RevisionState, Update
from delphic.runtime.memories import memory_kind, teaches_privately
from delphic.runtime.step import Step


async def collect(state: RevisionState, step: Step) -> Update:
    as_of = state["request"].get("as_of")
    cutoff = utc.start_of(as_of) if as_of else None
    update = await asyncio.to_thread(_collect, cutoff, step)
    return update | {"batches": []} | {name: Overwrite([]) for name in BranchOutput.__annotations__}


def _collect(cutoff: datetime | None, step: Step) -> Update:
    workspace, memory, private = step.workspace, memory_kind(step), teaches_privately(step)
    forecasts: dict[str, list[Answered]] = defaultdict(list)
    for one in workspace.ledger.answered(arm=workspace.arm) if memory is not None else ():
        if one.setup != NO_PANEL and (cutoff is None or one.as_of < cutoff):
            forecasts[one.question_key].append(one)
    resolutions = workspace.ledger.resolutions(forecasts)
    lessons = {} if memory is None else workspace.lessons(memory.name).all()
    due = [key for key in sorted(resolutions) if _is_due(resolutions[key], lessons.get(key), cutoff, private)]
    entries = workspace.ledger.entries_by_key([_last_honest(forecasts[key], resolutions[key]).key for key in due])
    # A user's own graph may have recorded a bare answer, with no reasoning to learn from.
    entries = {key: entry for key, entry in entries.items() if entry.forecast and entry.forecast.get("panel")}

    # Whatever a live revision uses, even if dated in the future, must be known by the time that it takes effect.
    used = [result.known_at for key in due for result in resolutions[key].results.values()]
    dated = cutoff or max([utc.now(), *used, *(entry.as_of for entry in entries.values())])
    versions = workspace.memory.versions().all if isinstance(memory, Foco) else []
    if due and cutoff and versions and cutoff < versions[-1].as_of:
        raise InputError(
            f"The memory already holds what was known on {utc.spell(versions[-1].as_of)}, so it cannot be revised "
            f"as of {utc.spell(cutoff)}. Leave as_of out, or use a backtest, which keeps a memory of its own."
        )
    drafts = [
        _draft(entry, resolutions[entry.question.key], lessons.get(entry.question.key), cutoff, dated, private)
        for entry in sorted(entries.values(), key=lambda entry: entry.question.key)
    ]
    return {"cutoff": cutoff and cutoff.isoformat(), "dated": dated.isoformat(), "drafts": drafts}


def _is_due(resolution: Resolution, lesson: Lesson | None, cutoff: datetime | None, private: bool) -> bool:
    """A question teaches once, at its first results. It does again if those are corrected, or for a stronger model."""
    if lesson is None or not lesson["results"] or (lesson["embedded"] and not private and not resolution.void):
        return bool(resolution.known(cutoff))
    contradicted = not lesson["results"].items() <= resolution.known().items()
    return contradicted and (resolution.void or bool(resolution.known(cutoff)))


def _last_honest(forecasts: list[Answered], resolution: Resolution) -> Answered:
    """The last forecast made before anything was known, if there is one."""
    before = [one for one in forecasts if resolution.first_known and one.as_of < resolution.first_known]
    return before[-1] if before else forecasts[0]


def _draft(
    entry: Entry,
    resolution: Resolution,
    earlier: Lesson | None,
    cutoff: datetime | None,
    dated: datetime,
    private: bool,
) -> Lesson:
    assert entry.forecast is not None
    question, results = entry.question, resolution.known(cutoff)
    first_known = min((resolution.results[label].known_at for label in results), default=dated)
    return Lesson(
        key=fingerprint(question.key, results, earlier and earlier["key"], length=16),
        forecast=entry.key,
        question_key=question.key,
        question_id=question.id,
        question=question.question,
        subject=question.subject,
        event=fingerprint(question.subject, first_known.date(), length=12),
        results=results,
        as_of=dated.isoformat(),
        brier=brier(entry.forecast["pooled"], results) if results else 0.0,
        subcategory=earlier["subcategory"] if earlier else entry.forecast["subcategory"],
        leaf=earlier["leaf"] if earlier else None,
        corrects=earlier is not None,
        embedded=private,
        verdict="",
        gaps=[],
        text="",
    )
