"""A memory whose store takes in each lesson whole or not at all, whatever the library behind it does when killed."""

import asyncio
import json
import shutil
from abc import abstractmethod
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from delphic.domain.errors import ModelError
from delphic.domain.question import Question
from delphic.memory.base import Memory, Recollection
from delphic.memory.lessons import Lesson
from delphic.system.eventloop import Batcher

_TAKEN = "lessons.json"


class StoredMemory(Memory):
    """A lesson is added to a draft copy of the store, which a rename then makes the latest version.

    A store is open only while it is used, since embedded databases admit one process at a time.
    """

    @abstractmethod
    def add(self, store: Path, lesson: Lesson) -> None:
        """Take in a lesson. The folder `store` is empty the first time."""

    @abstractmethod
    def forget(self, store: Path, question_key: str) -> None:
        """Remove what came from a question whose outcome was corrected or voided."""

    @abstractmethod
    def search(self, store: Path, questions: Sequence[str]) -> Sequence[Recollection]:
        """What to recall for each question."""

    def open(self) -> None:
        self._recall_together = Batcher(self._search_latest)

    async def recall(self, question: Question, as_of: datetime | None) -> Recollection:
        return await self._recall_together(question.question)

    async def learn(self, lessons: Sequence[Lesson], as_of: datetime) -> None:
        """A lesson that the model refuses holds up no other."""
        refusals = []
        for lesson in lessons:
            try:
                await asyncio.to_thread(self._take_in, lesson)
            except ModelError as error:
                refusals.append(error)
        if refusals:
            raise ModelError(f"{len(refusals)} of {len(lessons)} lessons wait for the next revision: {refusals[0]}")

    def _search_latest(self, questions: list[str]) -> Sequence[Recollection]:
        with FileLock(self.folder / "reading.lock"):
            versions = self._versions()
            return self.search(versions[-1], questions) if versions else [[] for _ in questions]

    def _take_in(self, lesson: Lesson) -> None:
        draft, question = self.folder / "draft", lesson["question_key"]
        with FileLock(self.folder / "learning.lock"):
            versions = self._versions()
            taken = json.loads((versions[-1] / _TAKEN).read_text()) if versions else {}
            if taken.get(question) == (lesson["key"] if lesson["text"] else None):
                return
            shutil.rmtree(draft, ignore_errors=True)
            if versions:
                with FileLock(self.folder / "reading.lock"):
                    shutil.copytree(versions[-1], draft)
            else:
                draft.mkdir()
            if taken.pop(question, None):
                self.forget(draft, question)
            if lesson["text"]:
                self.add(draft, lesson)
                taken[question] = lesson["key"]
            (draft / _TAKEN).write_text(json.dumps(taken))
            with FileLock(self.folder / "reading.lock"):
                draft.rename(self.folder / f"store-{int(versions[-1].name[-8:]) + 1 if versions else 1:08}")
                for old in versions:
                    shutil.rmtree(old)

    def _versions(self) -> list[Path]:
        return sorted(self.folder.glob("store-*"))


def episode(lesson: Lesson) -> str:
    """What every rival is told. The question comes first, since an embedder may read only the start."""
    return f"{lesson['question']}\n{lesson['text']}"
