"""A revision of the memory, for a person at a terminal."""

from typing import TYPE_CHECKING, Any

from delphic.cli.terminal import mention, say, spelled_usage

if TYPE_CHECKING:
    from delphic.nodes.revising.state import Revision


def show_revision(revision: "Revision") -> None:
    for note in revision["notes"]:
        mention(note)
    if not revision["questions"] and not revision["subcategories"]:
        if not revision["failures"]:
            say("Nothing new to learn from.")
        return
    say(f"Learned from {revision['questions']} resolved question(s).")
    for name in revision["new_subcategories"]:
        say(f"New subcategory: {name}")
    for outcome in revision["subcategories"]:
        status = "waiting for a gap to recur" if outcome["status"] == "waiting" else outcome["status"]
        say(f"{outcome['subcategory']}: {status}{spelled_validation(outcome['validation'])}", "bold")
        for edit in outcome["edits"]:
            say(f"  {spelled_edit(edit)}")
        for rejected in outcome["rejected"]:
            say(f"  not made: {spelled_edit(rejected['edit'])}: {rejected['why']}", "dim")
    say(f"The memory is now at version {revision['version']}." if revision["version"] else "No version was added.")
    say(spelled_usage(revision["usage"]), "dim")


def spelled_validation(validation: dict[str, Any] | None) -> str:
    if not validation:
        return ""
    if validation["verdict"] == "not validated":
        return " (not validated: too few other resolved questions)"
    return f" (Brier {validation['before']:.3f} -> {validation['after']:.3f} on {validation['questions']} replays)"


def spelled_edit(edit: dict[str, Any]) -> str:
    entry = edit["entry"]
    return (
        f"{edit['action']} {entry['kind']} {entry['name']!r}"
        if entry
        else f"{edit['action']} {', '.join(edit['targets'])}"
    )
