"""Review questions a few hundred at a time, since LangGraph holds every branch of a step in memory."""

from delphic.nodes.revising.state import RevisionState, Update
from delphic.runtime.step import Step

_WAVE = 512


async def next_wave(state: RevisionState, step: Step) -> Update:
    return {"wave": state["drafts"][:_WAVE], "drafts": state["drafts"][_WAVE:]}
