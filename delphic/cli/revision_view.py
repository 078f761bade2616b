"""A revision of the memory, for a person at a terminal."""

from typing import TYPE_CHECKING, Any

from delphic.cli.terminal import mention, say, spelled_usage

if TYPE_CHECKING:
    from delphic.nodes.revising.state import Revision

_STATUSES = {
    "waiting": "waiting for a gap to recur",
    "put off": "put off until more questions resolve (--set learning=full never waits)",
}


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
        status = _STATUSES.get(outcome["status"], outcome["status"])
        say(f"{outcome['subcategory']}: {status}{spelled_validation(outcome['validation'])}", "bold")
        for edit in outcome["edits"]:
            say(f"  {spelled_edit(edit)}")
        for rejected in outcome["rejected"]:
            fate = "written again" if rejected.get("retried") else "not made"
            say(f"  {fate}: {spelled_edit(rejected['edit'])}: {rejected['why']}", "dim")
    say(f"The memory is now at version {revision['version']}." if revision["version"] else "No version was added.")
    say(spelled_usage(revision["usage"]), "dim")


def spelled_validation(validation: dict[str, Any] | None) -> str:
    if not validation:
        return ""
    if validation["verdict"] == "not validated":
        return " (not validated: it takes 5 other resolved questions)"
    return " ({score} {before:.3f} -> {after:.3f} on {questions} replays)".format_map(validation)


def spelled_edit(edit: dict[str, Any]) -> str:
    entry = edit["entry"]
    return (
        f"{edit['action']} {entry['kind']} {entry['name']!r}"
        if entry
        else f"{edit['action']} {', '.join(edit['targets'])}"
    )
