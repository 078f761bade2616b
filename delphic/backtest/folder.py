"""A backtest's folder: one ledger, a memory for each arm, and the files written from them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError, StorageError, suggestion
from delphic.domain.fingerprint import fingerprint
from delphic.domain.question import Question
from delphic.domain.series import Series
from delphic.ledger import Ledger
from delphic.ledger.database import LEDGER_FILE
from delphic.memory.foco.store import MemoryStore
from delphic.runtime.workspace import Workspace

FORMAT = 1
RUN = "backtest"
FORECASTS, FAILURES, SUMMARY = "forecasts.jsonl", "failures.jsonl", "summary.json"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.ledger = Ledger(path.absolute())

    @classmethod
    def create(cls, path: Path) -> "RunFolder":
        """A new run's folder, or the one to resume."""
        if path.is_file():
            raise InputError(f"{path} is a file, and a backtest needs a folder.")
        for name in () if cls.is_at(path) else (FORECASTS, FAILURES, SUMMARY):
            if (path / name).exists():
                raise InputError(f"{path} already has a {name} that is not from a backtest. Choose another folder.")
        return cls(path)

    @staticmethod
    def is_at(path: Path) -> bool:
        return (path / LEDGER_FILE).exists()

    @classmethod
    def open(cls, path: Path) -> "RunFolder":
        folder = cls(path) if cls.is_at(path) else None
        if folder is None or folder.ledger.note("backtest", "plan") is None:
            raise InputError(f"{path} is not the folder of a backtest.")
        return folder

    @property
    def plan(self) -> dict[str, Any]:
        plan: dict[str, Any] = self.ledger.note("backtest", "plan")
        if plan["format"] > FORMAT:
            raise StorageError(f"A newer Delphic wrote {self.path}. Upgrade Delphic to open it.")
        # The first release stored none of these.
        for arm in plan["fixed"]["arms"].values():
            arm.setdefault("learns", bool(arm["agents"]) and arm["memory"] != "none")
        return {"versions": [], "seed_of": {}, "unrecorded": {}, "replayed": {}, "notes": []} | plan

    @property
    def seeds(self) -> dict[str, list[str]]:
        """For each arm as it is reported, the arms that were run: one for each of its seeds."""
        plan, seeds = self.plan, defaultdict(list)
        for arm in plan["arms"]:
            seeds[plan["seed_of"].get(arm, arm)].append(arm)
        return dict(seeds)

    def keep_histories(self, questions: Iterable[Question]) -> None:
        """Each series once, with the keys of its questions. A rescoring needs more of it than a forecast keeps."""
        sharing: dict[int, dict[str, Any]] = {}
        for question in questions:
            if isinstance(series := question.history, Series):
                if id(series) not in sharing:
                    sharing[id(series)] = {"series": series.packed(), "questions": []}
                sharing[id(series)]["questions"].append(question.key)
        if sharing:
            self.ledger.save_notes("history", {one["questions"][0]: one for one in sharing.values()})

    def histories(self) -> dict[str, Series]:
        """By question key. They may run past a question's `as_of`."""
        stored = [(one["questions"], Series.unpacked(one["series"])) for one in self.ledger.notes("history").values()]
        return {key: series for keys, series in stored for key in keys}

    def workspace(self, arm: str | None = None) -> Workspace:
        """An arm's stores. The name may be left out if there is only one arm."""
        arms = self.plan["arms"]
        name = arms[0] if arm is None and len(arms) == 1 else arm
        if name is None or name not in arms:
            raise InputError(f"Name one of this run's arms with --arm. {suggestion(name or '', arms)}")
        memory = MemoryStore(self.path.absolute() / "memory" / fingerprint(name, length=12))
        return replace(Workspace.over(self.ledger, memory, name), run=RUN)
