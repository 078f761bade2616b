"""The memory in Chroma.

A version is one record, so it is written whole or not at all. Its id is its number and Chroma ignores an id that
exists, so of two writers exactly one wins and the other builds again on the winner's version. Chroma wants a vector
with every record, so a version's is just its number. Entries are stored by content with MiniLM's vectors, which serve
recall and `search`.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from delphic.domain.errors import StorageError
from delphic.domain.fingerprint import fingerprint
from delphic.memory.embedder import MINILM, Embedder, Vectors, embed
from delphic.memory.foco.chroma import ChromaFolder, ChromaServer
from delphic.memory.foco.entries import MemoryEntry, Version
from delphic.memory.foco.nearest import EntryIndex
from delphic.memory.foco.versions import Versions

FORMAT = 1
_PAGE = 200
_INDEXES_KEPT = 16


class MemoryStore:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.folder = folder
        self._chroma = ChromaServer(url) if url else ChromaFolder(folder)
        self._versions = Versions()
        self._read_stamp = ""
        self._reading = threading.Lock()
        self._vectors: dict[Embedder, dict[MemoryEntry, Vectors]] = defaultdict(dict)
        self._indexing = threading.Lock()
        self._index = lru_cache(maxsize=_INDEXES_KEPT)(self._build_index)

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
                        head = self._versions.head
                        self._catch_up(_collection(client, "versions"))
                        if self._versions.head > head:  # Now, so that recall need not open Chroma again.
                            held = self._versions.contents(self._versions.head).values()
                            self._read_vectors(client, (entry for entries in held for entry in entries))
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

    def index(self, number: int, embedder: Embedder = MINILM) -> EntryIndex:
        """Of a version that `versions` has read. Another embedder's vectors are made once in each process."""
        with self._indexing:
            return self._index(number, embedder)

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

    def _build_index(self, number: int, embedder: Embedder) -> EntryIndex:
        contents, vectors = self._versions.contents(number), self._vectors[embedder]
        entries = [entry for some in contents.values() for entry in some]
        if embedder is MINILM and any(entry not in vectors for entry in entries):
            with self._chroma.open() as client:
                self._read_vectors(client, entries)
        missing = [entry for entry in entries if entry not in vectors]
        vectors.update(zip(missing, embedder.embed([_searchable(entry)[1] for entry in missing]), strict=True))
        return EntryIndex(contents, np.array([vectors[entry] for entry in entries], dtype=np.float32))

    def _read_vectors(self, client: Any, entries: Iterable[MemoryEntry]) -> None:
        vectors = self._vectors[MINILM]
        keys = {entry: _searchable(entry)[0] for entry in entries if entry not in vectors}
        wanted = list(set(keys.values()))
        stored: dict[str, Vectors] = {}
        for start in range(0, len(wanted), _PAGE):
            found = _collection(client, "entries").get(ids=wanted[start : start + _PAGE], include=["embeddings"])
            stored.update(zip(found["ids"], np.asarray(found["embeddings"], dtype=np.float32), strict=True))
        vectors.update({entry: stored[key] for entry, key in keys.items() if key in stored})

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
