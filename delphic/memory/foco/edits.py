"""Applying edits, and the rules that an edit must meet."""

from collections import Counter
from collections.abc import Iterable, Sequence

from delphic.memory.foco.entries import ENTRIES_OF_A_KIND, Edit, MemoryEntry
from delphic.prompts.replies import EVENTS_FOR_A_PATTERN

Entries = tuple[MemoryEntry, ...]


def apply(entries: Entries, edits: Iterable[Edit]) -> Entries:
    by_id = {entry.id: entry for entry in entries}
    for edit in edits:
        for target in edit.targets:
            if not edit.entry or target != edit.entry.id:
                del by_id[target]
        if edit.entry:
            by_id[edit.entry.id] = edit.entry
    return tuple(by_id.values())


def fault_of(edit: Edit, entries: Entries) -> str | None:
    """Why `edit` cannot be applied to `entries`."""
    targets = set(edit.targets)
    fits = {"add": not targets, "revise": len(targets) == 1, "merge": len(targets) > 1, "retire": bool(targets)}
    if not fits[edit.action] or len(targets) < len(edit.targets) or targets - {entry.id for entry in entries}:
        return "its targets do not fit its action, or are not in the memory"
    if (edit.entry is None) != (edit.action == "retire"):
        return "it lacks a name or a text"
    if edit.entry is None:
        return None
    others = [entry for entry in entries if entry.id not in targets]
    return fault_of_entries((*others, edit.entry))


def fault_of_entries(entries: Sequence[MemoryEntry]) -> str | None:
    for kind, count in Counter(entry.kind for entry in entries).items():
        if count > ENTRIES_OF_A_KIND:
            return f"a subcategory holds at most {ENTRIES_OF_A_KIND} {kind}s"
    if len({entry.id for entry in entries}) < len(entries):
        return "two entries have the same id"
    for field in ("name", "text"):
        if len({(entry.kind, getattr(entry, field).casefold()) for entry in entries}) < len(entries):
            return f"two entries have the same {field}"
    return None


def difference(old: Entries, new: Entries) -> tuple[Edit, ...]:
    """The edits that turn `old` into `new`."""
    before, kept = {entry.id: entry for entry in old}, {entry.id for entry in new}
    retired = [Edit(action="retire", targets=(entry.id,)) for entry in old if entry.id not in kept]
    written = [
        Edit(action="revise", targets=(entry.id,), entry=entry)
        if entry.id in before
        else Edit(action="add", entry=entry)
        for entry in new
        if before.get(entry.id) != entry
    ]
    return (*retired, *written)


def withdraw(entries: Entries, question_ids: set[str]) -> list[Edit]:
    """Take back the support of questions whose outcome was corrected or voided, or that are learned again."""
    edits = []
    for entry in entries:
        if lost := tuple(sorted(question_ids.intersection(entry.support))):
            left = tuple(one for one in entry.support if one not in question_ids)
            stands = len(left) >= EVENTS_FOR_A_PATTERN
            edits.append(
                Edit(
                    action="revise" if stands else "retire",
                    targets=(entry.id,),
                    entry=entry.model_copy(update={"support": left}) if stands else None,
                    support=lost,
                    reason="a lesson that supported it was corrected",
                )
            )
    return edits
