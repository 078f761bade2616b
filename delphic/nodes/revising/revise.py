"""Turn recurring patterns into typed edits."""

from delphic.nodes.revising.drafting import draft_edits
from delphic.nodes.revising.state import ReworkState, Update, entries_after_corrections
from delphic.runtime.step import Step


async def revise(state: ReworkState, step: Step) -> Update:
    if not state["patterns"]:
        return {"edits": []}
    entries, _ = entries_after_corrections(state)
    return {"edits": await draft_edits("revise", entries, state["patterns"], state, step)}
