"""The memory in Chroma.

A version is one record, so it is written whole or not at all. Its id is its number and Chroma ignores an id that
exists, so of two writers exactly one wins and the other builds again on the winner's version. Entries are also stored
by content with MiniLM's vectors, which serve only `search`.
"""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from delphic.domain.errors import StorageError
from delphic.domain.fingerprint import fingerprint
from delphic.memory.embedder import embed
from delphic.memory.foco.chroma import ChromaFolder, ChromaServer
from delphic.memory.foco.entries import MemoryEntry, Version
from delphic.memory.foco.versions import Versions

FORMAT = 1
_PAGE = 200


class MemoryStore:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.folder = folder
        self._chroma = ChromaServer(url) if url else ChromaFolder(folder)
        self._versions = Versions()
        self._read_stamp = ""
        self._reading = threading.Lock()

    def stamp(self) -> str:
        """Changes whenever the memory does, and is cheaper than reading it."""
        stamp = self._chroma.stamp()
        return str(self.versions().head) if stamp is None else stamp

    def versions(self) -> Versions:
        """Up to date with every process. Versions never change, so each is read once."""
        stamp = self._chroma.stamp()
        if stamp != self._read_stamp:
            with self._reading:
                if stamp != self._read_stamp:
                    with self._chroma.open() as client:
                        self._catch_up(_collection(client, "versions"))
                    self._read_stamp = stamp or ""
        return self._versions

    def commit(self, build: Callable[[Versions], Version | None]) -> Version | None:
        """Store the version that `build` makes from the latest versions, if it makes one."""
        while version := build(self.versions()):
            document = orjson.dumps({"format": FORMAT, "version": version.model_dump(mode="json")}).decode()
            written = [edit.entry for change in version.changes.values() for edit in change.edits if edit.entry]
            texts = dict(map(_searchable, written))
            vectors = embed(list(texts.values()))
            ids = list(texts)
            with self._chroma.open(writing=True) as client:
                entries, records = _collection(client, "entries"), _collection(client, "versions")
                for start in range(0, len(ids), _PAGE):
                    entries.upsert(ids=ids[start : start + _PAGE], embeddings=vectors[start : start + _PAGE])
                records.add(ids=[str(version.number)], documents=[document], embeddings=[[float(version.number)]])
                if records.get(ids=[str(version.number)])["documents"] == [document]:
                    return version
            self._read_stamp = "stale"
        return None

    def search(self, text: str, number: int, limit: int) -> list[tuple[str, MemoryEntry, float]]:
        """The entries of a version that are nearest in meaning, each with its subcategory and similarity."""
        current: dict[str, list[tuple[str, MemoryEntry]]] = {}
        for leaf, entries in self.versions().contents(number).items():
            for entry in entries:
                current.setdefault(_searchable(entry)[0], []).append((leaf, entry))
        if not current:
            return []
        vectors = embed([text])
        with self._chroma.open() as client:
            found = _collection(client, "entries").query(vectors, ids=list(current), n_results=limit)
        nearest = zip(found["ids"][0], found["distances"][0], strict=True)
        return [(leaf, entry, 1 - distance) for key, distance in nearest for leaf, entry in current[key]][:limit]

    def _catch_up(self, records: Any) -> None:
        page = 1
        while True:
            wanted = [str(self._versions.head + step) for step in range(1, page + 1)]
            found = records.get(ids=wanted, include=["documents"])
            documents = dict(zip(found["ids"], found["documents"], strict=True))
            for number in wanted:
                if number not in documents:
                    return
                stored = orjson.loads(documents[number])
                if stored["format"] > FORMAT:
                    raise StorageError("A newer Delphic wrote this memory. Upgrade Delphic to open it.")
                self._versions.append(Version.model_validate(stored["version"]))
            page = _PAGE


def _collection(client: Any, name: str) -> Any:
    space = {"hnsw": {"space": "cosine" if name == "entries" else "l2"}}
    return client.get_or_create_collection(f"delphic-{name}", configuration=space, embedding_function=None)


def _searchable(entry: MemoryEntry) -> tuple[str, str]:
    text = f"{entry.name}. {entry.wording}"
    return fingerprint(text), text
