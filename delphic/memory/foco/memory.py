"""ForecastCompass as a `Memory`. It learns in the revision graph's own nodes, so that each can be seen and swapped."""

from collections.abc import Iterable
from datetime import datetime

from delphic.domain.forecast import Recalled
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.memory.base import Memory, Recollection
from delphic.memory.foco.entries import MemoryEntry


class Foco(Memory):
    # A diagnosis, and either a retrospective or a share of the revising: they depend on what is found.
    calls_to_learn = 2
    calls_to_recall = 1

    @property
    def name(self) -> str:
        """A subclass's too, since a workspace has one store of versions."""
        return "foco"

    def is_wanted(self, settings: Settings) -> bool:
        return settings.factors or settings.reasoning

    def recall(self, question: Question, as_of: datetime | None) -> Recollection:
        visit, storage, settings = self.visit, self.visit.storage, self.visit.step.settings
        versions = storage.versions.versions()
        visit.version = number = versions.at(as_of)
        own = versions.entries(visit.subcategory or "", number)
        recalled = given_to_agents(own, settings, private=storage.private)
        if not number or not settings.borrow:
            return recalled

        taxonomy = versions.taxonomy(number, storage.embedder)
        borrowed = storage.versions.index(number, storage.embedder).borrowed(
            taxonomy.match(question),
            visit.subcategory,
            taxonomy.neighbours(visit.subcategory or ""),
            settings.borrow,
            lambda entry: _is_shown(entry, settings, storage.private),
        )
        if borrowed:
            lenders = ", ".join(dict.fromkeys(name for name, _ in borrowed))
            visit.notes.append(f"The memory was filled out with the nearest entries of {lenders}.")
        return recalled + [_on_loan(*held) for held in borrowed]


def given_to_agents(entries: Iterable[MemoryEntry], settings: Settings, *, private: bool) -> list[Recalled]:
    return [entry.recalled() for entry in entries if _is_shown(entry, settings, private)]


def _is_shown(entry: MemoryEntry, settings: Settings, private: bool) -> bool:
    return (settings.factors if entry.kind == "factor" else settings.reasoning) and (private or not entry.embedded)


def _on_loan(subcategory: str, entry: MemoryEntry) -> Recalled:
    """Its figures are another subcategory's, and agents should know that."""
    return entry.recalled() | {"text": f"{entry.wording}\nLearned on {subcategory} questions, so it may not apply."}
