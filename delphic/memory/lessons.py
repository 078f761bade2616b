"""What was drawn from each resolved question. Lessons live in the ledger, between diagnosis and revision."""

import threading
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal
from uuid import uuid4

from typing_extensions import TypedDict

from delphic.domain.forecast import Recalled
from delphic.domain.utc import is_known
from delphic.ledger import Ledger


class Gap(TypedDict):
    id: str
    kind: Literal["factor", "principle"]
    text: str


class Lesson(TypedDict):
    """`key` changes with the outcome. `event` is shared by askings of one question that resolved together.

    `leaf` defines a subcategory that the memory may not hold yet. `corrects` says that an earlier lesson from this
    question rested on an outcome that has since changed, or was the `embedded` model's. A voided question has
    no `results` and no `text`.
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

    def all(self) -> dict[str, Lesson]:
        """By question key."""
        return self._ledger.notes(f"lesson:{self._memory}", self._arm)

    def save(self, lessons: Sequence[Lesson]) -> None:
        by_question = {lesson["question_key"]: lesson for lesson in lessons}
        self._ledger.save_notes(f"lesson:{self._memory}", by_question, self._arm)
        self._ledger.save_notes("lesson stamp", {self._memory: uuid4().hex}, self._arm)

    def known(self, as_of: datetime | None, *, private: bool) -> list[Lesson]:
        """Those learned by `as_of`, oldest first. The embedded model's are left out, unless the reader is `private`."""
        stamp = self._ledger.note("lesson stamp", self._memory, self._arm)
        with self._reading:
            if stamp != self._stamp:
                dated = [(datetime.fromisoformat(lesson["as_of"]), lesson) for lesson in self.all().values()]
                # Of one revision's lessons, the worst misses count as the latest.
                self._by_age = sorted(dated, key=lambda pair: (pair[0], pair[1]["brier"], pair[1]["key"]))
                self._stamp = stamp
            known = [lesson for learned, lesson in self._by_age if is_known(learned, as_of)]
        # That a question was voided is no model's opinion.
        return [lesson for lesson in known if private or not lesson["embedded"] or not lesson["results"]]


def recalled(lesson: Lesson, kind: Literal["reflection", "episode"]) -> Recalled:
    return Recalled(id=lesson["question_id"], kind=kind, name=lesson["question"][:300], text=lesson["text"])
