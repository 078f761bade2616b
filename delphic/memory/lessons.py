"""What was drawn from each resolved question. Lessons live in the ledger, between diagnosis and revision."""

import threading
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal
from uuid import uuid4

import numpy as np
from typing_extensions import TypedDict

from delphic.domain.forecast import Recalled
from delphic.domain.utc import is_known
from delphic.ledger import Ledger
from delphic.memory.embedder import Vectors, embed

# Reflexion keeps a window of its last three reflections; episodes get the same room.
_RECALLED = 3


class Gap(TypedDict):
    id: str
    kind: Literal["factor", "principle"]
    text: str


class Lesson(TypedDict):
    """`key` changes with the outcome. `event` is shared by askings of one question that resolved together.

    `leaf` defines a subcategory that the memory may not hold yet. `corrects` says that an earlier lesson from this
    question rested on an outcome that has since changed, or was the `embedded` model's.
    """

    key: str
    forecast: str
    question_key: str
    question_id: str
    question: str
    subject: str
    event: str
    results: dict[str, bool]
    as_of: str
    brier: float
    subcategory: str | None
    leaf: dict[str, Any] | None
    corrects: bool
    embedded: bool
    verdict: str
    gaps: list[Gap]
    text: str


class Lessons:
    """One arm's lessons, for one kind of memory."""

    def __init__(self, ledger: Ledger, arm: str, memory: str) -> None:
        self._ledger, self._arm, self._memory = ledger, arm, memory
        self._reading = threading.Lock()
        self._stamp: str | None = None
        self._by_age: list[tuple[datetime, Lesson]] = []
        self._vectors: dict[str, Vectors] = {}

    def all(self) -> dict[str, Lesson]:
        """By question key."""
        return self._ledger.notes(f"lesson:{self._memory}", self._arm)

    def save(self, lessons: Sequence[Lesson]) -> None:
        by_question = {lesson["question_key"]: lesson for lesson in lessons}
        self._ledger.save_notes(f"lesson:{self._memory}", by_question, self._arm)
        self._ledger.save_notes("lesson stamp", {self._memory: uuid4().hex}, self._arm)

    def latest(self, as_of: datetime | None) -> list[Recalled]:
        return [_recalled(lesson, "reflection") for lesson in self._known(as_of)[-_RECALLED:]]

    def nearest(self, question: str, as_of: datetime | None) -> list[Recalled]:
        known = self._known(as_of)
        if not known:
            return []
        with self._reading:
            new = list({lesson["question"] for lesson in known} - self._vectors.keys())
            self._vectors.update(zip(new, embed(new), strict=True))
        similarity = np.array([self._vectors[lesson["question"]] for lesson in known]) @ embed([question])[0]
        order = np.argsort(-similarity.round(5), kind="stable")
        return [_recalled(known[position], "episode") for position in order[:_RECALLED]]

    def _known(self, as_of: datetime | None) -> list[Lesson]:
        stamp = self._ledger.note("lesson stamp", self._memory, self._arm)
        with self._reading:
            if stamp != self._stamp:
                written = [lesson for lesson in self.all().values() if lesson["text"]]
                dated = [(datetime.fromisoformat(lesson["as_of"]), lesson) for lesson in written]
                # Of one revision's lessons, the worst misses count as the latest.
                self._by_age = sorted(dated, key=lambda pair: (pair[0], pair[1]["brier"], pair[1]["key"]))
                self._stamp = stamp
            return [lesson for learned, lesson in self._by_age if is_known(learned, as_of)]


def _recalled(lesson: Lesson, kind: Literal["reflection", "episode"]) -> Recalled:
    return Recalled(id=lesson["question_id"], kind=kind, name=lesson["question"][:300], text=lesson["text"])
