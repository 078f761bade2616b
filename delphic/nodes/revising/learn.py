"""Hand the new lessons to a memory that keeps a store of its own."""

from delphic.domain.errors import HaltError, InputError, describe_failure
from delphic.nodes.revising.state import RevisionState, Update, cutoff_of
from delphic.runtime.memories import open_memory, teaches_privately
from delphic.runtime.step import Step


async def learn(state: RevisionState, step: Step) -> Update:
    memory = open_memory(step, private=teaches_privately(step))
    if memory is None:
        return {"taken_in": 0}
    try:
        return {"taken_in": await memory.learn(step, cutoff_of(state))}
    except (HaltError, InputError):
        raise
    except Exception as error:
        return {"taken_in": None, "failures": [f"The memory {memory.name} could not learn: {describe_failure(error)}"]}
