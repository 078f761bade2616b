"""Reject, in code, edits that break a cap or carry one event's names, dates, figures or story."""

import asyncio

from delphic.ledger import Entry, Ledger
from delphic.memory.foco.edits import apply, fault_of
from delphic.memory.foco.figures import counts_of, figures_of
from delphic.memory.foco.hindsight import Hindsight, counts_in
from delphic.nodes.revising.state import ReworkState, Update, edits_of, entries_after_corrections
from delphic.runtime.step import Step

# Enough evidence to tell a field's words from names.
_POOLS_READ, _POOL_CHARS = 40, 30_000


async def screen(state: ReworkState, step: Step) -> Update:
    if not state["edits"]:
        return {}
    hindsight = await asyncio.to_thread(_hindsight, state, step)
    entries, _ = entries_after_corrections(state)
    kept, rejected = [], list(state.get("rejected", []))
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
    return Hindsight(
        [entry.question for entry in entries],
        (_evidence_read(entry, ledger) for entry in entries[:_POOLS_READ]),
        # What an entry already quotes was in the record once.
        counts_of(figures_of(state["lessons"])).union(*(counts_in(entry["text"]) for entry in state["entries"])),
    )


def _evidence_read(entry: Entry, ledger: Ledger) -> str:
    read = {source["id"] for source in entry.forecast["sources"]} if entry.forecast else set()
    texts = [document.text for document in ledger.evidence(entry.evidence_key) if document.id in read]
    return "\n".join(text[: _POOL_CHARS // len(texts)] for text in texts)
