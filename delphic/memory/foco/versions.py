"""Every version of the memory, indexed so that any moment of it can be read at once."""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime

from delphic.domain.errors import InputError
from delphic.memory.embedder import MINILM, Embedder
from delphic.memory.foco.edits import Entries, apply
from delphic.memory.foco.entries import Version
from delphic.memory.foco.taxonomy import Subcategory, Taxonomy, seed_leaves


class Versions:
    """Version 0 is the seed taxonomy with no entries. Dates never fall from one version to the next."""

    def __init__(self) -> None:
        self.all: list[Version] = []
        self._entries: dict[str, list[tuple[int, Entries]]] = defaultdict(list)
        self._leaves: list[tuple[int, Subcategory]] = []
        self._taxonomies: dict[tuple[int, Embedder], Taxonomy] = {}

    def append(self, version: Version) -> None:
        for leaf, change in version.changes.items():
            self._entries[leaf].append((version.number, apply(self.entries(leaf, self.head), change.edits)))
        self._leaves += [(version.number, leaf) for leaf in version.leaves]
        self.all.append(version)

    @property
    def head(self) -> int:
        return len(self.all)

    def at(self, as_of: datetime | None) -> int:
        """The number of the version in force."""
        return self.head if as_of is None else bisect_right(self.all, as_of, key=lambda version: version.as_of)

    def checked(self, number: int) -> int:
        if not 0 <= number <= self.head:
            raise InputError(f"There is no memory version {number}. They run from 0 (empty) to {self.head}.")
        return number

    def entries(self, leaf: str, number: int) -> Entries:
        states = self._entries.get(leaf, [])
        position = bisect_right(states, number, key=lambda state: state[0])
        return states[position - 1][1] if position else ()

    def contents(self, number: int) -> dict[str, Entries]:
        """Each subcategory that holds anything."""
        return {leaf: entries for leaf in sorted(self._entries) if (entries := self.entries(leaf, number))}

    def subjects(self, number: int) -> set[str]:
        """The questions that the memory has met."""
        return {subject for version in self.all[:number] for subject in version.subjects}

    def stored_leaves(self) -> dict[str, Subcategory]:
        return {leaf.id: leaf for _, leaf in self._leaves}

    def taxonomy(self, number: int, embedder: Embedder = MINILM) -> Taxonomy:
        count = bisect_right(self._leaves, number, key=lambda added: added[0])
        if (count, embedder) not in self._taxonomies:
            leaves = {leaf.id: leaf for leaf in (*seed_leaves(), *(leaf for _, leaf in self._leaves[:count]))}
            self._taxonomies[count, embedder] = Taxonomy(leaves.values(), embedder)
        return self._taxonomies[count, embedder]
