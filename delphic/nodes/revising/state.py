"""The revision graph's state, and that of its two kinds of branch. Plain JSON data throughout."""

import operator
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from delphic.domain.forecast import Receipt, Usage
from delphic.memory.foco.edits import Entries, apply, withdraw
from delphic.memory.foco.entries import Edit, MemoryEntry
from delphic.memory.lessons import Gap, Lesson

Json = dict[str, Any]
Update = dict[str, Any]


class RevisionRequest(BaseModel):
    as_of: str | None = Field(None, description="Learn only from what was known by then. Leave out to use everything.")


class RevisionInput(TypedDict):
    request: Json


class Outcome(TypedDict):
    """What became of one subcategory: `revised`, `unchanged`, `waiting`, `refused` or `failed`."""

    subcategory: str
    status: str
    edits: list[Json]
    rejected: list[Json]
    validation: Json | None
    error: str | None


class Revision(TypedDict):
    """`version` is the memory version that was committed, if any."""

    as_of: str
    version: int | None
    questions: int
    new_subcategories: list[str]
    subcategories: list[Outcome]
    failures: list[str]
    notes: list[str]
    usage: Usage


class RevisionOutput(TypedDict):
    revision: Revision


class Findings(TypedDict, total=False):
    """All that a branch hands back."""

    learned: Annotated[list[str], operator.add]
    proposals: Annotated[list[Json], operator.add]
    failures: Annotated[list[str], operator.add]
    notes: Annotated[list[str], operator.add]
    receipts: Annotated[list[Receipt], operator.add]


class Timed(TypedDict, total=False):
    """`cutoff` is the revision's `as_of`, or None if it is live; `dated` is when what it learns comes into force."""

    cutoff: str | None
    dated: str


class RevisionState(Findings, Timed, total=False):
    request: Json
    drafts: list[Lesson]
    batches: list[Json]
    revision: Revision


class ReviewState(Findings, Timed, total=False):
    """One resolved question on its way to a lesson."""

    lesson: Lesson
    retrospective: str
    verdict: str
    factor_gaps: list[str]
    reasoning_gaps: list[str]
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


class ReworkState(Findings, Timed, total=False):
    """One subcategory on its way to a proposal. `entries` are the memory as it stands."""

    leaf: Json
    entries: list[Json]
    lessons: list[Lesson]
    fresh: list[Lesson]
    pending: list[Pending]
    patterns: list[Pattern]
    edits: list[Json]
    rejected: list[Json]
    validation: Json
    error: str


def cutoff_of(state: Timed) -> datetime | None:
    return datetime.fromisoformat(state["cutoff"]) if state["cutoff"] else None


def standing_entries(state: ReworkState) -> tuple[Entries, list[Edit]]:
    """The memory without the support of corrected outcomes, and the edits that take that support away."""
    entries = tuple(MemoryEntry.model_validate(entry) for entry in state["entries"])
    withdrawals = withdraw(entries, {lesson["question_id"] for lesson in state["fresh"] if lesson["corrects"]})
    return apply(entries, withdrawals), withdrawals


def edits_of(state: ReworkState) -> list[Edit]:
    return [Edit.model_validate(edit) for edit in state.get("edits", [])]
