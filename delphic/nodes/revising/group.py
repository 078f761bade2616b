"""Gather, for each subcategory with something new, its memory and the gaps that are still waiting."""

import asyncio
from collections import defaultdict
from datetime import datetime

from delphic.memory.foco.memory import Foco
from delphic.memory.lessons import Lesson
from delphic.nodes.revising.state import Json, Pending, RevisionState, Update, cutoff_of
from delphic.runtime.memories import learns_by_contrast, teaches_privately
from delphic.runtime.step import Step

# These bound a prompt, and the text that is read to screen and validate an edit.
_MOST_GAPS, _MOST_LESSONS = 120, 200


async def group(state: RevisionState, step: Step) -> Update:
    if not learns_by_contrast(step.settings, step.parts):
        return {}
    return {"batches": await asyncio.to_thread(_batches, cutoff_of(state), step)}


def _batches(cutoff: datetime | None, step: Step) -> list[Json]:
    workspace = step.workspace
    versions = workspace.memory.versions()
    if versions.at(cutoff) < versions.head:
        return []
    changes = [change for version in versions.all for change in version.changes.values()]
    logged = workspace.ledger.notes("revision", workspace.arm).values()
    considered = {key for change in changes for key in change.lessons} | {
        key for one in logged for key in one["lessons"]
    }
    used = {gap for change in changes for gap in change.gaps}

    by_leaf: dict[str, list[Lesson]] = defaultdict(list)
    for lesson in workspace.lessons(Foco().name).known(cutoff, private=teaches_privately(step)):
        if lesson["subcategory"]:
            by_leaf[lesson["subcategory"]].append(lesson)

    leaves, batches = versions.taxonomy(versions.head).leaves, []
    for name, lessons in sorted(by_leaf.items()):
        lessons.sort(key=lambda lesson: lesson["question_key"])
        fresh = [lesson for lesson in lessons if lesson["key"] not in considered]
        leaf = (
            leaves[name].model_dump(mode="json")
            if name in leaves
            else next(filter(None, (one["leaf"] for one in lessons)), None)
        )
        if not fresh or not leaf:
            continue
        # The newest first and, among those, the worst misses.
        lessons.sort(key=lambda lesson: (lesson["as_of"], lesson["brier"], lesson["key"]), reverse=True)
        kept = [lesson for lesson in lessons if lesson["results"]][:_MOST_LESSONS]
        pending = [
            Pending(**gap, question_id=lesson["question_id"], event=lesson["event"])
            for lesson in kept
            for gap in lesson["gaps"]
            if gap["id"] not in used
        ]
        batches.append(
            {
                "leaf": leaf,
                "entries": [entry.model_dump(mode="json") for entry in versions.entries(name, versions.head)],
                "lessons": kept,
                "fresh": fresh,
                "pending": pending[:_MOST_GAPS],
            }
        )
    return batches
