"""Where a run reads and writes: the live data folder, unless a backtest or a caller puts another in force."""

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from delphic.domain.fingerprint import fingerprint
from delphic.ledger import LIVE, Ledger
from delphic.memory.base import Memory, Storage
from delphic.memory.embedder import MINILM, Embedder
from delphic.memory.foco.store import MemoryStore
from delphic.memory.lessons import Lessons
from delphic.memory.opened import OpenMemory
from delphic.models.descriptions import describe
from delphic.models.money import Budget
from delphic.system.folders import data_folder
from delphic.track import TrackRecord

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

# A context variable, so that a user's own graph also uses a backtest's stores when it runs as an arm.
_in_force: ContextVar["Workspace | None"] = ContextVar("workspace", default=None)
_live: dict[tuple[str | None, ...], "Workspace"] = {}
_opening = threading.Lock()


@dataclass(frozen=True)
class Workspace:
    """`run` names work that can be resumed, and `resuming` is false while it can have no stored calls to look for.

    `record_as_of` holds the track record still while a period of a backtest is under way.
    `fresh` searches again, whatever results are stored. Without `keeps_forecasts`, only the calls are recorded.
    """

    ledger: Ledger
    memory: MemoryStore
    track: TrackRecord
    arm: str = LIVE
    run: str | None = None
    resuming: bool = True
    budget: Budget | None = None
    record_as_of: datetime | None = None
    fresh: bool = False
    keeps_forecasts: bool = True
    _lessons: dict[str, Lessons] = field(default_factory=dict, repr=False)
    _embedders: dict[int, Embedder] = field(default_factory=dict, repr=False)
    _memories: dict[tuple[object, ...], OpenMemory] = field(default_factory=dict, repr=False)

    @classmethod
    def over(cls, ledger: Ledger, memory: MemoryStore, arm: str = LIVE) -> "Workspace":
        return cls(ledger, memory, TrackRecord(ledger, arm), arm)

    @classmethod
    def open(cls, folder: Path | str) -> "Workspace":
        """A data folder of your choice, in place of DELPHIC_HOME and any servers."""
        return cls.over(Ledger(Path(folder)), MemoryStore(Path(folder) / "memory"))

    @classmethod
    def current(cls) -> "Workspace":
        """The workspace in force, else the live one. Opening that blocks."""
        if workspace := _in_force.get():
            return workspace
        with _opening:
            address = _, database, chroma = _live_address()
            if address not in _live:
                folder = data_folder().absolute()
                _live[address] = cls.over(Ledger(folder, database), MemoryStore(folder / "memory", chroma))
            return _live[address]

    @classmethod
    async def current_async(cls) -> "Workspace":
        """For a graph's run, which writes to it."""
        workspace = _in_force.get() or _live.get(_live_address()) or await asyncio.to_thread(cls.current)
        workspace.ledger.database.require_writable()
        return workspace

    @contextmanager
    def active(self) -> Iterator["Workspace"]:
        """Graphs that are run inside this block use this workspace."""
        token = _in_force.set(self)
        try:
            yield self
        finally:
            _in_force.reset(token)

    def with_budget(self, usd: float | None) -> "Workspace":
        return replace(self, budget=None if usd is None else Budget(usd))

    def within(self, run: str) -> "Workspace":
        """With a resumable run, unless it has one already."""
        return self if self.run else replace(self, run=run)

    def lessons(self, memory: str) -> Lessons:
        return self._lessons.setdefault(memory, Lessons(self.ledger, self.arm, memory))

    def subjects_met(self) -> dict[str, datetime]:
        """When any memory here first learned from each question, or imported what was learned from it."""
        met = [(subject, version.as_of) for version in self.memory.versions().all for subject in version.subjects]
        for memory in self.ledger.notes("lesson stamp", self.arm):
            lessons = self.lessons(memory).all().values()
            met += [(lesson["subject"], datetime.fromisoformat(lesson["as_of"])) for lesson in lessons]
        return dict(sorted(met, reverse=True))

    def embedder(self, embeddings: "Embeddings | None") -> Embedder:
        return MINILM if embeddings is None else self._embedders.setdefault(id(embeddings), Embedder(embeddings))

    def open_memory(self, kind: Memory, embeddings: "Embeddings | None" = None, *, private: bool = False) -> OpenMemory:
        """This arm's copy. Other embeddings, and the embedded model, get another copy in another folder."""
        name, embedder = kind.name, self.embedder(embeddings)
        key = type(kind), name, embedder, private
        if key not in self._memories:
            copy = fingerprint(name, None if embeddings is None else describe(embeddings).digest, private, length=12)
            folder = self.memory.folder / "kinds" / f"{name}-{copy}" / "files"
            storage = Storage(folder, self.lessons(name), self.memory, embedder, private)
            self._memories.setdefault(key, OpenMemory(kind, storage))
        return self._memories[key]


def _live_address() -> tuple[str | None, str | None, str | None]:
    read = os.environ.get
    return read("DELPHIC_HOME"), read("DELPHIC_DATABASE_URL") or None, read("DELPHIC_CHROMA_URL") or None
