"""A memory in use: what Delphic enforces around any kind, so that none can look ahead or lose a lesson."""

import asyncio
import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, get_args, get_type_hints

from delphic.domain import utc
from delphic.domain.errors import ForecastError, InputError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Recalled
from delphic.domain.question import Question
from delphic.memory.base import Caller, Memory, Storage, Visit, current_visit
from delphic.memory.lessons import Lesson
from delphic.memory.trajectory import Trajectory
from delphic.system.files import save_text

_KINDS = get_args(get_type_hints(Recalled)["kind"])


class OpenMemory:
    """One copy of a memory.

    Two files beside its folder say which lessons it has taken in and how late they run, so a new or lost folder
    catches up at the next revision.
    """

    def __init__(self, pattern: Memory, storage: Storage) -> None:
        self.name, self.storage = pattern.name, storage
        try:
            self.memory = copy.deepcopy(pattern)
        except TypeError as error:
            raise InputError(f"Each arm needs a copy of {self.name}: {error}. Make its clients in `open`.") from None
        self._keeps_a_store = type(pattern).learn is not Memory.learn
        self._taken, self._latest = storage.folder.with_name("lessons"), storage.folder.with_name("as_of")
        self._is_open = type(pattern).open is Memory.open
        self._opening, self._learning = asyncio.Lock(), asyncio.Lock()

    async def recall(self, step: Caller, question: Question, subcategory: str | None) -> dict[str, Any]:
        """The forecast's `memory`, `memory_version` and `notes`."""
        visit = Visit(self.storage, step, question.as_of, subcategory)
        if not await self._is_ahead_of(question.as_of):
            recalled = await self._call(visit, self.memory.recall, question, question.as_of)
            # Again, since it may have learned meanwhile.
            if not await self._is_ahead_of(question.as_of):
                entries = as_recalled(recalled, f"The memory {self.name}")
                return {"memory": entries, "memory_version": visit.version if entries else None, "notes": visit.notes}
        return {"notes": [f"The memory {self.name} has learned from outcomes after as_of, so it was not used."]}

    async def review(self, step: Caller, lesson: Lesson, trajectory: Trajectory) -> str:
        visit = Visit(self.storage, step, datetime.fromisoformat(lesson["as_of"]))
        text = await self._call(visit, self.memory.review, lesson, trajectory)
        if not isinstance(text, str):
            raise InputError(f"`review` of the memory {self.name} must return a string, not a {type(text).__name__}.")
        return text

    async def learn(self, step: Caller, cutoff: datetime | None) -> int:
        """Hand it the lessons known by `cutoff` that it has not had, and count them."""
        if not self._keeps_a_store:
            return 0
        async with self._learning:
            taken, lessons = await asyncio.to_thread(self._new_lessons, cutoff)
            if lessons:
                as_of = datetime.fromisoformat(lessons[-1]["as_of"])
                # Dated first, since one that is killed half way has already seen the outcomes.
                await asyncio.to_thread(self._date, as_of)
                keys = "\n".join([*taken, *(lesson["key"] for lesson in lessons)])
                await self._call(Visit(self.storage, step, as_of), self.memory.learn, copy.deepcopy(lessons), as_of)
                await asyncio.to_thread(save_text, self._taken, keys)
        return len(lessons)

    def _new_lessons(self, cutoff: datetime | None) -> tuple[list[str], list[Lesson]]:
        taken = set(self._taken.read_text().split()) if self._taken.exists() else set()
        known = self.storage.lessons.known(cutoff, private=self.storage.private)
        return sorted(taken), [lesson for lesson in known if lesson["key"] not in taken]

    def _learned_until(self) -> datetime:
        return datetime.fromisoformat(self._latest.read_text()) if self._latest.exists() else utc.BEGINNING

    def _date(self, as_of: datetime) -> None:
        self._latest.parent.mkdir(parents=True, exist_ok=True)
        save_text(self._latest, max(as_of, self._learned_until()).isoformat())

    async def _is_ahead_of(self, as_of: datetime | None) -> bool:
        if as_of is None or not self._keeps_a_store:
            return False
        return not utc.is_known(await asyncio.to_thread(self._learned_until), as_of)

    async def _call(self, visit: Visit, method: Callable[..., Any], *arguments: Any) -> Any:
        token = current_visit.set(visit)
        try:
            # As in a user's node, calls made through LangChain are counted and budgeted.
            async with visit.step.users_node(self.name, {}):
                async with self._opening:
                    if not self._is_open:
                        await _run(self.memory.open)
                        self._is_open = True
                return await _run(method, *arguments)
        finally:
            current_visit.reset(token)


async def _run(method: Callable[..., Any], *arguments: Any) -> Any:
    """A plain method runs in a thread, so that it may block."""
    result = method(*arguments) if inspect.iscoroutinefunction(method) else await asyncio.to_thread(method, *arguments)
    return await result if inspect.isawaitable(result) else result


def as_recalled(given: object, maker: str) -> list[Recalled]:
    """Entries that a prompt will show. A string, or an entry of a kind with no heading of its own, becomes a note."""
    entries = [given] if isinstance(given, str | Mapping) else [] if given is None else given
    if not isinstance(entries, Sequence):
        raise ForecastError(f"{maker} must recall a list, not a {type(given).__name__}.")
    recalled = []
    for entry in entries:
        fields: Any = {"text": entry} if isinstance(entry, str) else entry
        if not isinstance(fields, Mapping) or not isinstance(fields.get("text"), str):
            raise ForecastError(f"{maker} must recall strings, or dicts with a 'text', not {repr(entry)[:80]}.")
        kind, text = fields.get("kind"), fields["text"]
        if text.strip():
            recalled.append(
                Recalled(
                    id=str(fields.get("id") or fingerprint(text, length=8)),
                    kind=fields["kind"] if kind in _KINDS else "note",
                    name=str(fields.get("name") or ""),
                    text=text,
                )
            )
    return recalled
