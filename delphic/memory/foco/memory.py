"""ForecastCompass as a `Memory`. It learns in the revision graph's own nodes, so that each can be seen and swapped."""

from collections.abc import Iterable
from datetime import datetime

from delphic.domain.forecast import Recalled
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.memory.base import Memory, Recollection
from delphic.memory.foco.entries import MemoryEntry


class Foco(Memory):
    # Two calls a question, and a guess at consolidating, revising and validating: they depend on what is found.
    calls_to_learn = 3
    calls_to_recall = 1

    @property
    def name(self) -> str:
        """A subclass's too, since a workspace has one store of versions."""
        return "foco"

    def is_wanted(self, settings: Settings) -> bool:
        return settings.factors or settings.reasoning

    def recall(self, question: Question, as_of: datetime | None) -> Recollection:
        visit, storage = self.visit, self.visit.storage
        if not visit.subcategory:
            return []
        versions = storage.versions.versions()
        visit.version = versions.at(as_of)
        owner, entries = versions.recall(visit.subcategory, visit.version, storage.embedder)
        recalled = given_to_agents(entries, visit.step.settings, private=storage.private)
        if recalled and owner != visit.subcategory:
            visit.notes.append(f"{visit.subcategory} has no memory yet, so that of {owner} was used.")
        return recalled


def given_to_agents(entries: Iterable[MemoryEntry], settings: Settings, *, private: bool) -> list[Recalled]:
    wanted = {"factor": settings.factors, "principle": settings.reasoning}
    return [entry.recalled() for entry in entries if wanted[entry.kind] and (private or not entry.embedded)]
