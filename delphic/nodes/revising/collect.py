"""Find the forecasts whose questions have resolved, or been corrected, since they were last learned from."""

import asyncio
from datetime import datetime

from langgraph.types import Overwrite

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.memory.drafts import Due, find_due, mark_checked
from delphic.memory.foco.memory import Foco
from delphic.nodes.revising.state import BranchOutput, RevisionState, Update
from delphic.runtime.memories import memory_kind, teaches_privately
from delphic.runtime.step import Step


async def collect(state: RevisionState, step: Step) -> Update:
    as_of = state["request"].get("as_of")
    cutoff = utc.start_of(as_of) if as_of else None
    due = await asyncio.to_thread(_due, cutoff, step)
    update = {"cutoff": cutoff and cutoff.isoformat(), "dated": due.dated.isoformat(), "drafts": due.drafts}
    return update | {"batches": []} | {name: Overwrite([]) for name in BranchOutput.__annotations__}


def _due(cutoff: datetime | None, step: Step) -> Due:
    memory, private = memory_kind(step), teaches_privately(step)
    if memory is None:
        return Due([], cutoff or utc.now(), None)
    lessons = step.workspace.lessons(memory.name)
    due = find_due(lessons, cutoff, private=private)
    versions = step.workspace.memory.versions().all if isinstance(memory, Foco) and due.drafts and cutoff else []
    if cutoff and versions and cutoff < versions[-1].as_of:
        raise InputError(
            f"The memory already holds what was known on {utc.spell(versions[-1].as_of)}, so it cannot be revised "
            f"as of {utc.spell(cutoff)}. Leave as_of out, or use a backtest, which keeps a memory of its own."
        )
    mark_checked(lessons, due, private=private)
    return due
