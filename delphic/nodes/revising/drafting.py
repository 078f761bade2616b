"""Asking the model for edits, the first time or to repair some."""

from delphic.memory.foco.edits import Entries
from delphic.memory.foco.entries import ENTRIES_OF_A_KIND, Edit, MemoryEntry
from delphic.memory.foco.figures import figures_of
from delphic.memory.foco.portable import with_id
from delphic.nodes.revising.state import Json, Pattern, ReworkState
from delphic.prompts import replies
from delphic.runtime.memories import teaches_privately
from delphic.runtime.step import Step


def editable(entries: Entries, step: Step) -> Entries:
    """The embedded model may not change what a stronger one wrote, and no other reads what it wrote."""
    return tuple(entry for entry in entries if entry.embedded == teaches_privately(step))


async def draft_edits(
    template: str, entries: Entries, patterns: list[Pattern], state: ReworkState, step: Step
) -> list[Json]:
    entries = editable(entries, step)
    labelled = {f"P{number}": pattern for number, pattern in enumerate(patterns, 1)}
    variables = {
        "leaf": state["leaf"],
        "figures": figures_of(state["lessons"]),
        "entries": entries,
        "patterns": labelled,
        "rejected": state.get("rejected", []),
        "cap": ENTRIES_OF_A_KIND,
    }
    reply = await step.ask(template, replies.revise(list(labelled), [entry.id for entry in entries]), variables)
    return [
        _edit(wish, labelled[wish["pattern"]], entries, state["leaf"]["id"], step).model_dump(mode="json")
        for wish in reply.model_dump()["edits"]
    ]


def _edit(wish: Json, pattern: Pattern, entries: Entries, leaf: str, step: Step) -> Edit:
    """Support comes from the pattern and ids from code; the model supplies only the words."""
    action = wish.get("action", "add")
    targets = [] if action == "add" else [entry for entry in entries if entry.id in wish["targets"]]
    entry = None
    if action != "retire" and wish["name"] and wish["text"]:
        kind = targets[0].kind if targets else pattern["kind"]
        details = {name: tuple(filter(None, wish[name])) for name in ("checks", "failure_modes")}
        entry = MemoryEntry.model_validate(
            {"kind": kind, "name": wish["name"], "text": wish["text"], "embedded": teaches_privately(step)}
            | (details | {"effect": wish["effect"]} if kind == "factor" else {})
            | {"support": sorted({*pattern["support"], *(one for target in targets for one in target.support)})}
        )
        entry = entry.model_copy(update={"id": targets[0].id}) if targets else with_id(entry, leaf)
    return Edit(
        action=action,
        targets=tuple(target.id for target in targets),
        entry=entry,
        support=tuple(pattern["support"]),
        reason=pattern["text"],
    )
