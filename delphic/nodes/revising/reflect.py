"""Have the memory put one resolved question into words, in place of `retrospect` and `diagnose`."""

from delphic.memory.trajectory import read_trajectory
from delphic.nodes.revising.state import ReviewState, Update
from delphic.runtime.memories import open_memory, teaches_privately
from delphic.runtime.step import Step


async def reflect(state: ReviewState, step: Step) -> Update:
    lesson, memory = state["lesson"], open_memory(step, private=teaches_privately(step))
    assert memory is not None
    return {"text": await memory.review(step, lesson, await read_trajectory(step.workspace.ledger, lesson["forecast"]))}
