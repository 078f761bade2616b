"""What an arm remembers, and every revision that it made or turned down."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from delphic.memory.foco.taxonomy import Subcategory, seed_leaves
from delphic.memory.foco.versions import Versions
from delphic.runtime.workspace import Workspace

Json = dict[str, Any]


@dataclass(frozen=True)
class MemoryView:
    arm: str
    versions: Versions
    log: list[Json]

    @classmethod
    def of(cls, workspace: Workspace) -> "MemoryView":
        log = workspace.ledger.notes("revision", workspace.arm)
        return cls(workspace.arm, workspace.memory.versions(), list(log.values()))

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
