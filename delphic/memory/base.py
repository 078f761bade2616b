"""The `Memory` interface."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from contextlib import AbstractAsyncContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

from pydantic import BaseModel

from delphic.domain.errors import InputError
from delphic.domain.forecast import Recalled
from delphic.domain.memories import MEMORIES
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.memory.embedder import Embedder, Vectors
from delphic.memory.lessons import Lesson, Lessons
from delphic.memory.trajectory import Trajectory
from delphic.models.calls import Request
from delphic.models.descriptions import describe
from delphic.system import eventloop

if TYPE_CHECKING:
    from delphic.memory.foco.store import MemoryStore

Recollection = Sequence[Recalled | str]
Reply = TypeVar("Reply", bound=BaseModel)

_EPISODE_CHARS = 500


class Caller(Protocol):
    """As much of a node's `step` as a memory needs."""

    @property
    def settings(self) -> Settings: ...

    async def ask(self, template: str, reply: Any, variables: dict[str, Any], /, *, sample: object = None) -> Any: ...

    async def send(self, request: Request, /) -> Any: ...

    def users_node(self, name: str, state: Any, /) -> AbstractAsyncContextManager[None]: ...


@dataclass(frozen=True)
class Storage:
    """Where one copy of a memory lives. A `private` copy is the embedded model's."""

    folder: Path
    lessons: Lessons
    versions: "MemoryStore"
    embedder: Embedder
    private: bool


@dataclass
class Visit:
    """One use of a memory by a node. `subcategory` is the question's, and the memory may set the last two.

    `notes` go to the user, and `version` is recorded with the forecast.
    """

    storage: Storage
    step: Caller
    as_of: datetime | None
    subcategory: str | None = None
    notes: list[str] = field(default_factory=list)
    version: int | None = None


# A context variable, since many questions visit one memory at once, each with its own time and its own bill.
current_visit: ContextVar[Visit] = ContextVar("memory visit")


class Memory(ABC):
    """A kind of memory. Override `recall`, and any of `open`, `review` and `learn`, as plain or async methods.

    The object that you give to a builder is a pattern: each arm gets a deep copy of it, and so does the embedded model.
    """

    # For estimates of cost: model calls for each question that is forecast, and for each that resolves.
    calls_to_recall: ClassVar[int] = 0
    calls_to_learn: ClassVar[int] = 0

    @abstractmethod
    def recall(self, question: Question, as_of: datetime | None) -> Recollection | Awaitable[Recollection]:
        """What the agents should read. `as_of` is None in a live run."""

    def learn(self, lessons: Sequence[Lesson], as_of: datetime) -> Awaitable[None] | None:
        """Take new lessons into a store of your own. If it fails or is killed, the same lessons come again."""
        return None

    def review(self, lesson: Lesson, trajectory: Trajectory) -> str | Awaitable[str]:
        """The `text` of one question's lesson: by default, what was said and what happened. It must store nothing."""
        because = trajectory.forecast["rationale"]
        parts = {"You said": lesson["said"], "Because": because, "What happened": lesson["happened"]}
        return "\n".join(f"{heading}: {part[:_EPISODE_CHARS]}" for heading, part in parts.items())

    def open(self) -> Awaitable[None] | None:
        """Runs once in each process, before anything else: the place to make clients and read `folder`."""
        return None

    def is_wanted(self, settings: Settings) -> bool:
        """False if the settings would hide all that it recalls."""
        return True

    @property
    def name(self) -> str:
        """What its lessons and folder are stored under: its registered name, else its class and attributes."""
        kind = type(self)
        registered = (name for name, path in MEMORIES.items() if path == f"{kind.__module__}:{kind.__name__}")
        name = next(registered, kind.__name__)
        return f"{name}-{describe(vars(self)).digest}" if vars(self) else name

    @property
    def visit(self) -> Visit:
        if visit := current_visit.get(None):
            return visit
        raise InputError("A memory has its folder, lessons and model only while a graph calls it. Use them in `open`.")

    @property
    def folder(self) -> Path:
        """For this copy alone. It lasts from one process to the next."""
        self.visit.storage.folder.mkdir(parents=True, exist_ok=True)
        return self.visit.storage.folder

    def known_lessons(self) -> list[Lesson]:
        """Those learned by the `as_of` of the call under way, oldest first. It blocks."""
        storage = self.visit.storage
        return [one for one in storage.lessons.known(self.visit.as_of, private=storage.private) if one["text"]]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A unit row for each text, from the arm's embeddings. It blocks."""
        return self.visit.storage.embedder.embed(texts)

    async def ask_async(self, system: str, prompt: str, reply: type[Reply]) -> Reply:
        """A call to the arm's model: counted, budgeted, retried, and not paid for again when a run resumes."""
        answer: Reply = await self.visit.step.send(Request(system, prompt, reply))
        return answer

    def ask(self, system: str, prompt: str, reply: type[Reply]) -> Reply:
        """The same, from a plain method."""
        return eventloop.run(self.ask_async(system, prompt, reply))
