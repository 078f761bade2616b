"""What was drawn from each resolved question. Lessons live in the ledger, between diagnosis and revision."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal
from uuid import uuid4

from typing_extensions import TypedDict

from delphic.domain.forecast import Recalled
from delphic.domain.scoring import Scored
from delphic.domain.utc import is_known
from delphic.ledger import Entry, Ledger

GapKind = Literal["factor", "principle", "strength"]

_WORDING_CHARS = 200
_READ_AT_ONCE = 200


class Gap(TypedDict):
    """Something that a diagnosis found missing or, if it is a `strength`, worth keeping."""

    id: str
    kind: GapKind
    text: str


class Performance(TypedDict):
    """How the panel did. `loss` is its Brier score, or its CRPS if the question was `numeric`.

    `pairs` hold each probability with whether it came true, and `rank` is the chance given to less than a numeric
    outcome. `recalled` are the ids of the memory entries that the panel read.
    """

    numeric: bool
    said: str
    happened: str
    loss: float
    pairs: list[tuple[float, bool]]
    rank: float | None
    recalled: list[str]


class Lesson(Performance):
    """`key` changes with the outcome. `event` is shared by occasions of one question that resolved together.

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
    results: dict[str, Any]
    as_of: str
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
        self.ledger, self.arm, self.memory = ledger, arm, memory
        self.note_kind = f"lesson:{memory}"
        self._reading = threading.Lock()
        self._stamp: str | None = None
        self._by_age: list[tuple[datetime, Lesson]] = []

    def all(self) -> dict[str, Lesson]:
        """By question key."""
        return self._completed(self.ledger.notes(self.note_kind, self.arm))

    def of(self, question_keys: Iterable[str]) -> dict[str, Lesson]:
        return self._completed(self.ledger.notes(self.note_kind, self.arm, keys=list(question_keys)))

    def save(self, lessons: Sequence[Lesson]) -> None:
        self.ledger.save_notes(self.note_kind, {lesson["question_key"]: lesson for lesson in lessons}, self.arm)
        self.ledger.save_notes("lesson stamp", {self.memory: uuid4().hex}, self.arm)

    def known(self, as_of: datetime | None, *, private: bool) -> list[Lesson]:
        """Those that `is_readable` passes, oldest first."""
        stamp = self.ledger.note("lesson stamp", self.memory, self.arm)
        with self._reading:
            if stamp != self._stamp:
                lessons = sorted(self.all().values(), key=age)
                self._by_age = [(datetime.fromisoformat(lesson["as_of"]), lesson) for lesson in lessons]
                self._stamp = stamp
            known = [lesson for learned, lesson in self._by_age if is_known(learned, as_of)]
        return [lesson for lesson in known if _is_trusted(lesson, private)]

    def _completed(self, stored: dict[str, Any]) -> dict[str, Lesson]:
        """The first release kept only a Brier score. The rest is still in the forecast."""
        older = [lesson for lesson in stored.values() if "loss" not in lesson]
        for start in range(0, len(older), _READ_AT_ONCE):
            some = older[start : start + _READ_AT_ONCE]
            entries = self.ledger.entries_by_key([lesson["forecast"] for lesson in some])
            for lesson in some:
                lesson.update(performance_of(entries[lesson["forecast"]], lesson["results"]))
                lesson.pop("brier", None)
        return stored


def performance_of(entry: Entry, results: Mapping[str, Any]) -> Performance:
    assert entry.forecast is not None
    space, pooled = entry.question.space, entry.forecast["pooled"]
    score = space.score(pooled, results) if results else None
    return Performance(
        numeric=bool(entry.question.kind),
        said=space.headline(pooled)[:_WORDING_CHARS],
        happened=space.in_words(results)[:_WORDING_CHARS] if results else "",
        loss=score.loss if score else 0.0,
        pairs=score.pairs if isinstance(score, Scored) else [],
        rank=None if score is None or isinstance(score, Scored) else score.rank,
        recalled=[one["id"] for one in entry.forecast["memory"]],
    )


def age(lesson: Lesson) -> tuple[datetime, float, str]:
    """Of one revision's lessons, the worst misses count as the latest."""
    return datetime.fromisoformat(lesson["as_of"]), lesson["loss"], lesson["key"]


def is_readable(lesson: Lesson, as_of: datetime | None, *, private: bool) -> bool:
    """Learned by `as_of`, and not by the embedded model unless the reader is `private`."""
    return is_known(datetime.fromisoformat(lesson["as_of"]), as_of) and _is_trusted(lesson, private)


def _is_trusted(lesson: Lesson, private: bool) -> bool:
    # That a question was voided is no model's opinion.
    return private or not lesson["embedded"] or not lesson["results"]


def recalled(lesson: Lesson, kind: Literal["reflection", "episode"]) -> Recalled:
    return Recalled(id=lesson["question_id"], kind=kind, name=lesson["question"][:300], text=lesson["text"])
