"""What an arm remembers, and every revision that it made or turned down."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from delphic.domain import utc
from delphic.memory import Lesson
from delphic.memory.foco.taxonomy import Subcategory, seed_leaves
from delphic.memory.foco.uses import Use, entry_uses
from delphic.memory.foco.versions import Versions
from delphic.runtime.workspace import Workspace

Json = dict[str, Any]


@dataclass(frozen=True)
class MemoryView:
    arm: str
    versions: Versions
    log: list[Json]
    lessons: dict[str, list[Lesson]]
    uses: dict[str, Use]

    @classmethod
    def of(cls, workspace: Workspace) -> "MemoryView":
        log = workspace.ledger.notes("revision", workspace.arm)
        versions, lessons, by_id = workspace.memory.versions(), workspace.lessons("foco"), defaultdict(list)
        for lesson in lessons.all().values():
            by_id[lesson["question_id"]].append(lesson)
        return cls(
            workspace.arm, versions, list(log.values()), dict(by_id), entry_uses(lessons) if versions.head else {}
        )

    def teachers(self, support: str, subcategory: str, as_of: datetime | str) -> list[Lesson]:
        """The lessons behind one id in the support of an edit made then. An id may have been used more than once."""
        known = [one for one in self.lessons.get(support, []) if utc.start_of(one["as_of"]) <= utc.start_of(as_of)]
        return [one for one in known if one["subcategory"] == subcategory] or known

    def written(self, subcategory: str, entry_id: str) -> datetime:
        """When an entry of the latest version got its present words."""
        changes = [(one.as_of, one.changes[subcategory]) for one in self.versions.all if subcategory in one.changes]
        times = [time for time, change in changes for edit in change.edits if edit.entry and edit.entry.id == entry_id]
        return times[-1] if times else self.versions.all[-1].as_of

    @property
    def is_used(self) -> bool:
        """Whether the arm has a memory in versions, or has tried to revise one."""
        return bool(self.versions.head or self.log)

    def size(self, version: int) -> int:
        return sum(map(len, self.versions.contents(version).values()))

    def categories(self) -> dict[str, list[Subcategory]]:
        found = defaultdict(list)
        for _, leaf in sorted(self.versions.taxonomy(self.versions.head).leaves.items()):
            found[leaf.category].append(leaf)
        return found

    def grown(self) -> set[str]:
        return self.versions.stored_leaves().keys() - {leaf.id for leaf in seed_leaves()}

    def revisions(self) -> list[Json]:
        """Newest first. One that changed nothing has no version, and one that was imported has no log."""
        logs = {log["version"]: log for log in self.log}
        revisions: list[Json] = [
            {
                "as_of": version.as_of.isoformat(),
                "version": version,
                "outcomes": _setbacks(logs[version.number]) if version.number in logs else [],
            }
            for version in self.versions.all
        ]
        revisions += [
            {"as_of": log["as_of"], "version": None, "outcomes": _setbacks(log)}
            for log in self.log
            if log["version"] is None and _setbacks(log)
        ]
        return sorted(revisions, key=lambda revision: revision["as_of"])[::-1]


def _setbacks(log: Json) -> list[Json]:
    return [one for one in log["subcategories"] if one["status"] in ("refused", "failed") or one["rejected"]]
