"""Filling out a thin or wrongly chosen subcategory with the entries that are nearest to a question."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from delphic.memory.embedder import Vectors
from delphic.memory.foco.entries import MemoryEntry
from delphic.memory.foco.taxonomy import Match, cosines

# An entry that is this near to a question is about the same thing, wherever it is filed.
SAME_TOPIC = 0.4
# A subcategory that is this similar to a question may lend, if it adjoins the chosen one or is about the best fit.
FITS, FIT_MARGIN = 0.35, 0.05


class Held(NamedTuple):
    subcategory: str
    entry: MemoryEntry


class EntryIndex:
    """One version's entries with their vectors. Recall scans these, since Chroma may be open only under its lock."""

    def __init__(self, contents: dict[str, tuple[MemoryEntry, ...]], vectors: Vectors) -> None:
        self._held = [Held(name, entry) for name, entries in contents.items() for entry in entries]
        self._names, self._vectors = list(contents), vectors
        self._owners = np.repeat(np.arange(len(contents)), [len(entries) for entries in contents.values()])

    def borrowed(
        self,
        match: Match,
        chosen: str | None,
        neighbours: Sequence[str],
        size: int,
        is_shown: Callable[[MemoryEntry], bool],
    ) -> list[Held]:
        """Entries of other subcategories, nearest first.

        They fill the chosen one up to `size`. A full one still gets up to half that many, if they are nearer than
        any of its own. Nearness is the question's similarity to the entry plus that to its subcategory.
        """
        if not self._held:
            return []
        fits = np.array([match.scores.get(name, 0.0) for name in self._names])
        adjoins = np.array([name in neighbours for name in self._names])
        akin = (fits >= FITS) & (adjoins | (fits >= match.similarity - FIT_MARGIN))
        is_own = np.array([name == chosen for name in self._names])[self._owners]
        topical = cosines(self._vectors, match.vector)
        nearness = (topical + fits[self._owners]).round(5)

        own = [at for at in np.flatnonzero(is_own) if is_shown(self._held[at].entry)]
        best_own, names = max(nearness[own], default=-np.inf), {self._held[at].entry.name.casefold() for at in own}
        candidates = np.flatnonzero(~is_own & (akin[self._owners] | (topical >= SAME_TOPIC)))
        found: list[Held] = []
        for at in candidates[np.argsort(-nearness[candidates], kind="stable")]:
            if len(own) + len(found) >= size and (len(found) >= size // 2 or nearness[at] <= best_own):
                break
            held = self._held[at]
            if is_shown(held.entry) and held.entry.name.casefold() not in names:
                names.add(held.entry.name.casefold())
                found.append(held)
        return found
