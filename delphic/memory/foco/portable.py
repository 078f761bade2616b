"""The memory as one file that a person can edit, and replacing the memory with a file or an earlier version."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal

import orjson
from pydantic import ValidationError

from delphic.domain import utc
from delphic.domain.errors import InputError, describe_invalid
from delphic.domain.fingerprint import fingerprint
from delphic.memory.foco.edits import Entries, difference, fault_of_entries
from delphic.memory.foco.entries import Change, MemoryEntry, Value, Version
from delphic.memory.foco.store import MemoryStore
from delphic.memory.foco.taxonomy import Subcategory, seed_leaves
from delphic.memory.foco.versions import Versions

FORMAT_VERSION = 1
MAX_BYTES = 64 * 2**20


class SavedSubcategory(Value):
    description: str = ""
    examples: tuple[str, ...] = ()
    entries: tuple[MemoryEntry, ...] = ()


class MemoryFile(Value):
    """`as_of` is when its knowledge was at hand. A file without one is trusted, like an undated document."""

    format: Literal["delphic-memory"]
    format_version: int
    as_of: utc.StartMoment | None = None
    subcategories: dict[str, SavedSubcategory]
    subjects: tuple[str, ...] = ()


def export_memory(versions: Versions, number: int) -> MemoryFile:
    seeds, stored = set(seed_leaves()), versions.all[:number]
    return MemoryFile(
        format="delphic-memory",
        format_version=FORMAT_VERSION,
        as_of=stored[-1].as_of if stored else None,
        subcategories={
            name: SavedSubcategory(description=leaf.description, examples=leaf.examples, entries=entries)
            for name, leaf in sorted(versions.taxonomy(number).leaves.items())
            if (entries := versions.entries(name, number)) or leaf not in seeds
        },
        subjects=tuple(sorted(versions.subjects(number))),
    )


def read_memory(path: Path) -> MemoryFile:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 2**20} MB for a memory file.")
        fields = orjson.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, orjson.JSONDecodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 JSON: {error}") from None
    written_as = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(written_as, int) and written_as > FORMAT_VERSION:
        raise InputError(f"A newer Delphic wrote {path} (format {written_as}). Upgrade Delphic to import it.")
    try:
        return MemoryFile.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{path} is not a valid memory file: {describe_invalid(error)}") from None


def import_memory(store: MemoryStore, file: MemoryFile) -> Version | None:
    """Make the memory equal to the file's. None if it already is."""
    known = store.versions().taxonomy(store.versions().head).leaves
    leaves, contents = [], {}
    for name, subcategory in file.subcategories.items():
        try:
            described = subcategory.model_dump(exclude={"entries"})
            leaves.append(
                known[name] if name in known and not subcategory.description else Subcategory(id=name, **described)
            )
        except ValidationError as error:
            raise InputError(f"Subcategory {name!r}: {describe_invalid(error)}") from None
        contents[name] = tuple(entry if entry.id else with_id(entry, name) for entry in subcategory.entries)
        if fault := fault_of_entries(contents[name]):
            raise InputError(f"Subcategory {name!r}: {fault}.")
    return _replace(store, contents, file.as_of or utc.BEGINNING, "import", leaves, file.subjects)


def roll_back(store: MemoryStore, number: int) -> Version | None:
    """A new version with an earlier one's entries. Nothing is erased, so past forecasts can still be explained."""
    versions = store.versions()
    return _replace(store, versions.contents(versions.checked(number)), utc.now(), f"rollback to {number}")


def with_id(entry: MemoryEntry, leaf: str) -> MemoryEntry:
    return entry.model_copy(update={"id": f"{entry.kind[0]}-{fingerprint(leaf, entry.name, entry.text, length=8)}"})


def changes_between(old: dict[str, Entries], new: dict[str, Entries]) -> dict[str, Change]:
    edits = {leaf: difference(old.get(leaf, ()), new.get(leaf, ())) for leaf in sorted(old | new)}
    return {leaf: Change(edits=some) for leaf, some in edits.items() if some}


def _replace(
    store: MemoryStore,
    contents: dict[str, Entries],
    as_of: datetime,
    cause: str,
    leaves: Iterable[Subcategory] = (),
    subjects: tuple[str, ...] = (),
) -> Version | None:
    def build(versions: Versions) -> Version | None:
        changes = changes_between(versions.contents(versions.head), contents)
        stored = versions.stored_leaves()
        new_leaves = tuple(leaf for leaf in leaves if stored.get(leaf.id) != leaf)
        if not changes and not new_leaves:
            return None
        # What replaces a memory in use takes effect now, so that past-dated forecasts stay as they were.
        dated = max(as_of, versions.all[-1].as_of, utc.now()) if versions.all else as_of
        return Version(
            number=versions.head + 1, as_of=dated, cause=cause, leaves=new_leaves, changes=changes, subjects=subjects
        )

    return store.commit(build)
