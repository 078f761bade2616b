"""Give the edits that `screen` rejected one chance to be written again."""

from delphic.domain.errors import ModelError
from delphic.memory.foco.edits import apply
from delphic.nodes.revising.drafting import draft_edits
from delphic.nodes.revising.state import ReworkState, Update, edits_of, entries_after_corrections
from delphic.runtime.step import Step


async def repair(state: ReworkState, step: Step) -> Update:
    reasons = {one["edit"].get("reason") for one in state["rejected"]}
    patterns = [pattern for pattern in state["patterns"] if pattern["text"] in reasons]
    if not patterns:
        return {}
    entries = apply(entries_after_corrections(state)[0], edits_of(state))
    try:
        edits = await draft_edits("repair", entries, patterns, state, step)
    except ModelError as error:
        return {"notes": [f"{state['leaf']['id']}: rejected edits could not be repaired: {error}"]}
    retried = {edit["reason"] for edit in edits}
    rejected = [one | {"retried": one["edit"].get("reason") in retried} for one in state["rejected"]]
    return {"edits": state["edits"] + edits, "rejected": rejected}
