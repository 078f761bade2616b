"""What a subcategory remembers, and how one version of the memory differs from the last."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from delphic.domain.forecast import Recalled
from delphic.memory.foco.taxonomy import Subcategory
from delphic.prompts.replies import ITEM_CHARS, ITEMS, NAME_CHARS, TEXT_CHARS

Kind = Literal["factor", "principle"]
KINDS: tuple[Kind, ...] = ("factor", "principle")

ENTRIES_OF_A_KIND = 8

_Items = Annotated[tuple[Annotated[str, Field(max_length=ITEM_CHARS)], ...], Field(max_length=ITEMS)]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class MemoryEntry(Value):
    """A factor says what to look for; a principle says how far to move a probability.

    `embedded` marks what the embedded model wrote, which is mostly nonsense and so is kept from other models.
    """

    id: str = ""
    kind: Kind
    name: str = Field(min_length=1, max_length=NAME_CHARS)
    text: str = Field(min_length=1, max_length=TEXT_CHARS)
    checks: _Items = ()
    failure_modes: _Items = ()
    effect: str = Field("", max_length=ITEM_CHARS)
    support: tuple[str, ...] = ()
    embedded: bool = False

    @property
    def wording(self) -> str:
        details = {"Check": self.checks, "Beware": self.failure_modes, "Usual effect": (self.effect,)}
        lines = [f"{heading}: {'; '.join(items)}" for heading, items in details.items() if any(items)]
        return "\n".join([self.text, *lines])

    def recalled(self) -> Recalled:
        return Recalled(id=self.id, kind=self.kind, name=self.name, text=self.wording)


class Edit(Value):
    """`entry` takes the place of `targets`. An addition has no targets, and a retirement no entry."""

    action: Literal["add", "revise", "merge", "retire"]
    targets: tuple[str, ...] = ()
    entry: MemoryEntry | None = None
    support: tuple[str, ...] = ()
    reason: str = ""


class Validation(Value):
    """Mean scores of the same replayed questions under the old and the new memory."""

    verdict: Literal["passed", "refused", "not validated"]
    score: Literal["Brier", "CRPS"] = "Brier"
    questions: int = 0
    before: float | None = None
    after: float | None = None


class Change(Value):
    """One subcategory's part of a version. `lessons` were considered, and `gaps` were used up."""

    edits: tuple[Edit, ...]
    validation: Validation | None = None
    lessons: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()


class Version(Value):
    """Immutable, and in force from `as_of`. `subjects` are the questions that it was the first to learn from."""

    number: int
    as_of: datetime
    cause: str
    leaves: tuple[Subcategory, ...] = ()
    changes: dict[str, Change] = {}
    subjects: tuple[str, ...] = ()
