"""Reject, in code, edits that break a cap or carry one event's names, dates or outcome."""

import asyncio

from delphic.memory.foco.edits import apply, fault_of
from delphic.memory.foco.hindsight import Hindsight
from delphic.nodes.revising.state import ReworkState, Update, edits_of, entries_after_corrections
from delphic.runtime.step import Step

_PROSE_CHARS = 2_000_000


async def screen(state: ReworkState, step: Step) -> Update:
    if not state["edits"]:
        return {}
    hindsight = await asyncio.to_thread(_hindsight, state, step)
    entries, _ = entries_after_corrections(state)
    kept, rejected = [], []
    for edit in edits_of(state):
        fault = fault_of(edit, entries)
        if not fault and edit.entry and (leak := hindsight.found_in(f"{edit.entry.name}.\n{edit.entry.wording}")):
            fault = f"it carries {leak}"
        if fault:
            rejected.append({"edit": edit.model_dump(mode="json"), "why": fault})
        else:
            kept.append(edit.model_dump(mode="json"))
            entries = apply(entries, [edit])
    return {"edits": kept, "rejected": rejected}


def _hindsight(state: ReworkState, step: Step) -> Hindsight:
    ledger = step.workspace.ledger
    stored = ledger.entries_by_key([lesson["forecast"] for lesson in state["lessons"]])
    entries = [stored[lesson["forecast"]] for lesson in state["lessons"]]
    prose = state["leaf"]["description"]
    for entry in entries:
        if len(prose) < _PROSE_CHARS and entry.forecast:
            read = {source["id"] for source in entry.forecast["sources"]}
            prose += "".join(f"\n{one.text}" for one in ledger.evidence(entry.evidence_key) if one.id in read)
    return Hindsight([entry.question for entry in entries], prose)
