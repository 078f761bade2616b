"""Gather, for each subcategory with something new, its memory and the gaps that are still waiting."""

import asyncio
from collections import defaultdict
from datetime import datetime

from delphic.memory.foco.backlog import Backlog
from delphic.memory.foco.versions import Versions
from delphic.memory.lessons import Lesson, age, is_readable
from delphic.nodes.revising.state import Json, Pending, RevisionState, Update, backlog_of, can_show_a_pattern, cutoff_of
from delphic.runtime.memories import learns_by_contrast, teaches_privately
from delphic.runtime.step import Step

# These bound a prompt, and the text that is read to screen and validate an edit.
_MOST_GAPS, _MOST_LESSONS = 120, 200
# To consolidate, revise and repair.
_CALLS_FOR_A_SUBCATEGORY = 3


async def group(state: RevisionState, step: Step) -> Update:
    if not learns_by_contrast(step.settings, step.parts):
        return {}
    return {"batches": await asyncio.to_thread(_batches, cutoff_of(state), step)}


def _batches(cutoff: datetime | None, step: Step) -> list[Json]:
    versions, backlog, private = step.workspace.memory.versions(), backlog_of(step), teaches_privately(step)
    if versions.at(cutoff) < versions.head:
        return []
    fresh: dict[str, list[Lesson]] = defaultdict(list)
    for lesson in backlog.new(versions):
        if is_readable(lesson, cutoff, private=private):
            fresh[lesson["subcategory"] or ""].append(lesson)
    if not fresh:
        return []

    put_off, batches = backlog.put_off(), []
    for name in sorted({*fresh, *put_off}):
        backlog.file(name, fresh[name])
        latest = [one for one in backlog.latest(name, _MOST_LESSONS) if is_readable(one, cutoff, private=private)]
        if batch := _batch(name, fresh[name], sorted(latest, key=age, reverse=True), versions):
            unread = put_off.get(name, 0) + sum(bool(lesson["gaps"]) for lesson in fresh[name])
            batches.append(batch | {"unread": unread if can_show_a_pattern(batch["pending"]) else 0})
    for batch in _unaffordable(batches, backlog) if step.settings.learning == "frugal" else ():
        batch["put_off"] = True
    return [batch for batch in batches if batch["fresh"] or not batch.get("put_off")]


def _batch(name: str, fresh: list[Lesson], lessons: list[Lesson], versions: Versions) -> Json | None:
    known = versions.taxonomy(versions.head).leaves.get(name)
    leaf = known.model_dump(mode="json") if known else next(filter(None, (one["leaf"] for one in lessons)), None)
    used = {gap for version in versions.all if name in version.changes for gap in version.changes[name].gaps}
    lessons = [lesson for lesson in lessons if lesson["results"]]
    pending = [
        Pending(**gap, question_id=lesson["question_id"], event=lesson["event"])
        for lesson in lessons
        for gap in lesson["gaps"]
        if gap["id"] not in used
    ]
    return leaf and {
        "leaf": leaf,
        "entries": [entry.model_dump(mode="json") for entry in versions.entries(name, versions.head)],
        "lessons": lessons,
        "fresh": fresh,
        "pending": pending[:_MOST_GAPS],
    }


def _unaffordable(batches: list[Json], backlog: Backlog) -> list[Json]:
    """Those with the most to read go first."""
    wanting = sorted((batch for batch in batches if batch["unread"]), key=lambda batch: -batch["unread"])
    return wanting[max(backlog.calls_left(), 0) // _CALLS_FOR_A_SUBCATEGORY :]
