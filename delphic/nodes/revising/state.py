"""The revision graph's state, and that of its two kinds of branch. Plain JSON data throughout."""

import operator
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from delphic.domain.forecast import Receipt, Usage
from delphic.memory.foco.backlog import Backlog
from delphic.memory.foco.edits import Entries, apply, withdraw
from delphic.memory.foco.entries import Edit, MemoryEntry
from delphic.memory.foco.memory import Foco
from delphic.memory.lessons import Gap, Lesson
from delphic.prompts.replies import EVENTS_FOR_A_PATTERN
from delphic.runtime.step import Step

Json = dict[str, Any]
Update = dict[str, Any]


class RevisionRequest(BaseModel):
    as_of: str | None = Field(None, description="Learn only from what was known by then. Leave out to use everything.")


class RevisionInput(TypedDict):
    request: Json


class SubcategoryReport(TypedDict):
    """What became of one subcategory: `revised`, `unchanged`, `waiting`, `put off`, `refused` or `failed`."""

    subcategory: str
    status: str
    edits: list[Json]
    rejected: list[Json]
    validation: Json | None
    error: str | None


class Revision(TypedDict):
    """`version` is the memory version that was committed, if any. `changed` is true if it learned anything."""

    as_of: str
    version: int | None
    changed: bool
    questions: int
    new_subcategories: list[str]
    subcategories: list[SubcategoryReport]
    failures: list[str]
    notes: list[str]
    usage: Usage


class RevisionOutput(TypedDict):
    revision: Revision


class BranchOutput(TypedDict, total=False):
    """All that a branch hands back."""

    learned: Annotated[list[str], operator.add]
    proposals: Annotated[list[Json], operator.add]
    failures: Annotated[list[str], operator.add]
    notes: Annotated[list[str], operator.add]
    receipts: Annotated[list[Receipt], operator.add]


class RevisionDates(TypedDict, total=False):
    """`cutoff` is the revision's `as_of`, or None if it is live; `dated` is when what it learns comes into force."""

    cutoff: str | None
    dated: str


class RevisionState(BranchOutput, RevisionDates, total=False):
    """`taken_in` counts the lessons that went into a memory's own store, and is None if that failed."""

    request: Json
    taken_in: int | None
    drafts: list[Lesson]
    wave: list[Lesson]
    batches: list[Json]
    revision: Revision


class ReviewState(BranchOutput, RevisionDates, total=False):
    """One resolved question on its way to a lesson."""

    lesson: Lesson
    retrospective: str
    explanation: str
    verdict: str
    factor_gaps: list[str]
    reasoning_gaps: list[str]
    strengths: list[str]
    text: str
    error: str


class Pending(Gap):
    """A gap that no edit has used yet."""

    question_id: str
    event: str


class Pattern(TypedDict):
    kind: str
    text: str
    support: list[str]
    gaps: list[str]


class ReworkState(BranchOutput, RevisionDates, total=False):
    """One subcategory on its way to a proposal. `entries` are the memory as it stands.

    `unread` counts the lessons with gaps that no consolidation has read, and `put_off` says that none can be afforded.
    """

    leaf: Json
    entries: list[Json]
    lessons: list[Lesson]
    fresh: list[Lesson]
    pending: list[Pending]
    unread: int
    put_off: bool
    patterns: list[Pattern]
    edits: list[Json]
    rejected: list[Json]
    repaired: bool
    validation: Json
    error: str


def backlog_of(step: Step) -> Backlog:
    return Backlog(step.workspace.lessons(Foco().name))


def can_show_a_pattern(gaps: Iterable[Pending]) -> bool:
    return len({gap["event"] for gap in gaps}) >= EVENTS_FOR_A_PATTERN


def cutoff_of(state: RevisionDates) -> datetime | None:
    return datetime.fromisoformat(state["cutoff"]) if state["cutoff"] else None


def entries_after_corrections(state: ReworkState) -> tuple[Entries, list[Edit]]:
    """The memory without the support of corrected outcomes, and the edits that take that support away."""
    entries = tuple(MemoryEntry.model_validate(entry) for entry in state["entries"])
    withdrawals = withdraw(entries, {lesson["question_id"] for lesson in state["fresh"] if lesson["corrects"]})
    return apply(entries, withdrawals), withdrawals


def edits_of(state: ReworkState) -> list[Edit]:
    return [Edit.model_validate(edit) for edit in state.get("edits", [])]
