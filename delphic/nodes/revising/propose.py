"""Close a subcategory's branch: say what it asks `commit` to store."""

from delphic.memory.foco.edits import apply, fault_of
from delphic.memory.foco.entries import Change
from delphic.nodes.revising.state import ReworkState, SubcategoryReport, Update, edits_of, entries_after_corrections
from delphic.runtime.step import Step


async def propose(state: ReworkState, step: Step) -> Update:
    validation, error = state.get("validation"), state.get("error")
    refused = bool(validation and validation["verdict"] == "refused")
    entries, withdrawals = entries_after_corrections(state)
    edits = [] if refused or error else edits_of(state)
    # Checked again, so that the caps hold even if `screen` is swapped.
    for edit in edits:
        if error := fault_of(edit, entries):
            break
        entries = apply(entries, [edit])

    # The gaps behind a rejected edit wait for the next revision, even if another pattern also cites them.
    lost = {one["edit"].get("reason") for one in state.get("rejected", []) if not one.get("retried")}
    used = _gaps_behind({edit.reason for edit in edits}, state) - _gaps_behind(lost, state)
    change = Change.model_validate(
        {
            "edits": [] if error else [*withdrawals, *edits],
            "validation": validation if edits else None,
            "lessons": [lesson["key"] for lesson in state["fresh"]],
            "gaps": sorted(used),
        }
    ).model_dump(mode="json")
    idle = "waiting" if state["pending"] and not state.get("patterns") else "unchanged"
    idle = "put off" if state.get("put_off") else idle
    outcome = SubcategoryReport(
        subcategory=state["leaf"]["id"],
        status="failed" if error else "refused" if refused else "revised" if change["edits"] else idle,
        edits=change["edits"],
        rejected=state.get("rejected", [])
        + [{"edit": edit, "why": "validation refused it"} for edit in state.get("edits", []) if refused],
        validation=validation,
        error=error,
    )
    proposal = {
        "leaf": state["leaf"],
        "base": state["entries"],
        "change": change,
        "subjects": [lesson["subject"] for lesson in state["lessons"]],
        "outcome": outcome,
    }
    return {"proposals": [proposal]}


def _gaps_behind(texts: set[str], state: ReworkState) -> set[str]:
    return {gap for pattern in state.get("patterns", []) if pattern["text"] in texts for gap in pattern["gaps"]}
