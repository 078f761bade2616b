"""Resuming a run that Delphic's first release began, though readers and defaults have changed since."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from delphic.backtest.arms import Arm
from delphic.backtest.folder import RunFolder
from delphic.domain.resolution import Case
from delphic.ledger import Ledger
from delphic.sources.dataset import Dataset

READ_OTHERWISE = (
    "An earlier Delphic began this run. Its questions and outcomes are the same, but some of their details now read "
    "otherwise, or have changed."
)
_FIRST_DEFAULTS = {"validation": 6}


def is_first_release(plan: dict[str, Any] | None) -> bool:
    return plan is not None and bool(plan.get("first_release", "versions" not in plan))


def as_begun(out: Path, dataset: Dataset, arms: Sequence[Arm]) -> tuple[Dataset, Sequence[Arm]]:
    """If that release began the run in `out`: without the numeric questions that it skipped, and on its defaults."""
    plan = RunFolder(out).ledger.note("backtest", "plan") if RunFolder.is_at(out) else None
    if not plan or not is_first_release(plan):
        return dataset, arms

    def on_its_defaults(arm: Arm) -> Arm:
        stored, given = plan["fixed"]["arms"].get(arm.name, {}), arm.settings.given()
        kept = {name: value for name, value in _FIRST_DEFAULTS.items() if stored.get(name, value) == value}
        return replace(arm, settings=arm.settings.replace(**(kept | given)))

    lists = [case for case in dataset.cases if not case.question.kind]
    return replace(dataset, cases=lists), list(map(on_its_defaults, arms))


def has_same_outcomes(ledger: Ledger, cases: Sequence[Case]) -> bool:
    def outcomes(some: Any) -> dict[str, Any]:
        return {case.question.key: case.resolution.known() for case in some if case.resolution}

    return outcomes(ledger.resolved()) == outcomes(cases)
