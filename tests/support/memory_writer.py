"""A process that commits and searches until the memory is big enough, printing each write that was acknowledged."""

import sys
from pathlib import Path
from uuid import uuid4

from delphic.domain.utc import now
from delphic.memory.foco.entries import Change, Edit, MemoryEntry, Version
from delphic.memory.foco.store import MemoryStore

ENTRIES_A_VERSION = 30


def add_version(store, mark):
    edits = [
        Edit(action="add", entry=MemoryEntry(id=f"{mark}-{n}", kind="factor", name=f"{mark} {n}", text="t"))
        for n in range(ENTRIES_A_VERSION)
    ]
    changes = {f"test/{mark}": Change(edits=edits)}
    return store.commit(lambda versions: Version(number=versions.head + 1, as_of=now(), cause=mark, changes=changes))


if __name__ == "__main__":
    folder, url, versions = sys.argv[1:]
    store = MemoryStore(Path(folder), url or None)
    while store.versions().head < int(versions):
        mark = uuid4().hex[:8]
        number = add_version(store, mark).number
        print(number, mark, flush=True)
        assert len(store.search(mark, number, 3)) == 3
