"""`delphic memory`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from delphic.cli import options
from delphic.domain.errors import InputError, suggestion

if TYPE_CHECKING:
    from delphic.memory.foco.entries import MemoryEntry, Version
    from delphic.memory.foco.uses import Use
    from delphic.memory.foco.versions import Versions

app = Typer(help="Read, edit and move what has been learned.", no_args_is_help=True)
_Version = Annotated[int | None, Option("--version", metavar="N", help="A version other than the latest.")]


def _number(versions: "Versions", version: int | None, as_of: str | None = None) -> int:
    from delphic.domain.utc import start_of

    return versions.at(start_of(as_of) if as_of else None) if version is None else versions.checked(version)


def _show_entry(entry: "MemoryEntry", prefix: str = "", use: "Use | None" = None) -> None:
    from delphic.cli import terminal

    terminal.say(f"{prefix}[{entry.id}] {entry.kind}: {entry.name}", "bold")
    terminal.say("    " + entry.wording.replace("\n", "\n    "))
    if entry.support:
        terminal.say(f"    From: {', '.join(entry.support)}", "dim")
    if use:
        terminal.say(f"    {use.wording}", "dim")


def _show_new(version: "Version | None", as_json: bool) -> None:
    from delphic.cli import terminal

    if as_json:
        terminal.emit({"version": version and version.number})
    else:
        terminal.say(f"The memory is now at version {version.number}." if version else "The memory already holds this.")


@app.command("list")
def list_subcategories(
    version: _Version = None,
    as_of: options.AsOf = None,
    run: options.Run = None,
    arm: options.ArmName = None,
    as_json: options.AsJson = False,
) -> None:
    """List the subcategories, what each holds, and the versions."""
    from delphic.cli import terminal
    from delphic.domain.tables import Table

    versions = options.workspace_from(run, arm).memory.versions()
    number = _number(versions, version, as_of)
    kinds = {
        name: [entry.kind for entry in versions.entries(name, number)]
        for name in sorted(versions.taxonomy(number).leaves)
    }
    rows = [
        {"subcategory": name, "factors": held.count("factor"), "principles": held.count("principle")}
        for name, held in kinds.items()
    ]
    if as_json:
        for row in rows:
            terminal.emit(row | {"version": number})
        return
    terminal.show_table(Table(rows).cells())
    terminal.say(f"\nVersion {number} of {versions.head}.")
    for one in versions.all[:number][-10:]:
        terminal.say(
            f"  {one.number}: {one.cause}, in force from {one.as_of:%Y-%m-%d}, {len(one.changes)} subcategories", "dim"
        )


@app.command()
def show(
    subcategory: Annotated[str | None, Argument(help="A subcategory or a category. By default, all.")] = None,
    version: _Version = None,
    as_of: options.AsOf = None,
    run: options.Run = None,
    arm: options.ArmName = None,
    as_json: options.AsJson = False,
) -> None:
    """Show factors and principles, and how the forecasts that recalled each one scored."""
    from dataclasses import asdict

    from delphic.cli import terminal
    from delphic.memory.foco.uses import NO_CAUSE, entry_uses

    workspace = options.workspace_from(run, arm)
    versions = workspace.memory.versions()
    uses = entry_uses(workspace.lessons("foco")) if versions.head else {}
    number = _number(versions, version, as_of)
    leaves = versions.taxonomy(number).leaves
    names = (
        [name for name in leaves if subcategory in (name, *name.split("/"))]
        if subcategory
        else list(versions.contents(number))
    )
    if subcategory and not names:
        raise InputError(f"There is no subcategory {subcategory!r}. {suggestion(subcategory, list(leaves))}")
    if not names and not as_json:
        terminal.say("The memory is empty. It fills when you resolve forecasts and run `delphic learn`.")
    for name in names:
        entries = versions.entries(name, number)
        if as_json:
            rows = [one.model_dump() | {"use": asdict(uses[one.id]) if one.id in uses else None} for one in entries]
            terminal.emit({"subcategory": name, "version": number, "entries": rows})
            continue
        terminal.say(f"{name}: {leaves[name].description}{'' if entries else ' (Empty.)'}", "bold underline")
        for entry in entries:
            _show_entry(entry, "  ", uses.get(entry.id))
    if uses and names and not as_json:
        terminal.say(NO_CAUSE, "dim")


@app.command()
def search(
    text: str,
    limit: Annotated[int, Option(min=1, max=1000, metavar="N")] = 5,
    version: _Version = None,
    as_of: options.AsOf = None,
    run: options.Run = None,
    arm: options.ArmName = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the entries that are nearest in meaning."""
    from delphic.cli import terminal

    store = options.workspace_from(run, arm).memory
    found = store.search(text, _number(store.versions(), version, as_of), limit)
    if not found:
        terminal.mention("The memory is empty.")
    for leaf, entry, similarity in found:
        if as_json:
            terminal.emit({"subcategory": leaf, "similarity": similarity, **entry.model_dump()})
        else:
            _show_entry(entry, f"{similarity:.2f} {leaf} ")


@app.command()
def diff(
    old: Annotated[int | None, Argument(help="By default, the version before the latest.")] = None,
    new: Annotated[int | None, Argument(help="By default, the latest.")] = None,
    run: options.Run = None,
    arm: options.ArmName = None,
    as_json: options.AsJson = False,
) -> None:
    """Show what changed between two versions."""
    from delphic.cli import terminal
    from delphic.memory.foco.portable import changes_between

    versions = options.workspace_from(run, arm).memory.versions()
    before = versions.contents(versions.checked(max(versions.head - 1, 0) if old is None else old))
    changes = changes_between(before, versions.contents(_number(versions, new)))
    if not changes:
        terminal.mention("No entry differs.")
    for leaf, change in changes.items():
        for edit in change.edits:
            if as_json:
                terminal.emit({"subcategory": leaf, **edit.model_dump()})
                continue
            for entry in before.get(leaf, ()):
                if entry.id in edit.targets:
                    _show_entry(entry, f"- {leaf} ")
            if edit.entry:
                _show_entry(edit.entry, f"+ {leaf} ")


@app.command()
def rollback(version: int, as_json: options.AsJson = False) -> None:
    """Restore an earlier version's entries, as a new version."""
    from delphic.memory.foco.portable import roll_back

    _show_new(roll_back(options.workspace_from().memory, version), as_json)


@app.command()
def export(
    file: Annotated[Path | None, Argument(help="The JSON file to write. By default, standard output.")] = None,
    out: Annotated[Path | None, Option("--out", metavar="FILE", help="The same as FILE.")] = None,
    version: _Version = None,
    as_of: options.AsOf = None,
    run: options.Run = None,
    arm: options.ArmName = None,
) -> None:
    """Write the memory as one file that you can edit or carry elsewhere."""
    from delphic.cli import terminal
    from delphic.memory.foco.portable import export_memory
    from delphic.system.files import save_text

    versions = options.workspace_from(run, arm).memory.versions()
    number = _number(versions, version, as_of)
    text = export_memory(versions, number).model_dump_json(indent=2, exclude_defaults=True)
    if path := file or out:
        save_text(path, text + "\n")
        terminal.mention(f"Wrote version {number} to {path}.")
    else:
        print(text)


@app.command("import")
def import_file(file: Path, as_json: options.AsJson = False) -> None:
    """Make the memory equal to a file's, as a new version."""
    from delphic.memory.foco.portable import import_memory, read_memory

    contents = read_memory(file)
    _show_new(import_memory(options.workspace_from().memory, contents), as_json)


@app.command()
def judge(
    version: _Version = None,
    run: options.Run = None,
    arm: options.ArmName = None,
    model: options.Model = None,
    preset: options.Preset = "default",
    sets: options.Sets = None,
    budget: options.Budget = None,
    as_json: options.AsJson = False,
) -> None:
    """Have a model rate each subcategory's memory from 1 to 5."""
    from statistics import fmean

    from delphic.cli import terminal
    from delphic.live.judging import judge_memory
    from delphic.prompts.replies import CRITERIA

    settings = options.settings_from(preset, model, sets)
    with options.workspace_from(run, arm, budget).active() as workspace:
        ratings = judge_memory(settings, _number(workspace.memory.versions(), version))
    rated = [rating for rating in ratings if "error" not in rating]
    errors = [f"{rating['subcategory']}: {rating['error']}" for rating in ratings if "error" in rating]
    terminal.report_unread(errors, {})
    if not ratings:
        terminal.mention("The memory is empty.")
    if as_json:
        for rating in rated:
            terminal.emit(rating)
    elif rated:
        lines = [[rating["subcategory"], *(str(rating[name]) for name in CRITERIA)] for rating in rated]
        means = [f"{fmean(rating[name] for rating in rated):.1f}" for name in CRITERIA]
        terminal.show_table([["subcategory", *CRITERIA], *lines, ["mean", *means]])
    terminal.finish(failed=errors)
