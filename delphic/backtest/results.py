"""A finished (or stopped) run, for scripts and notebooks."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from delphic.backtest.folder import FAILURES, FORECASTS, SUMMARY, RunFolder
from delphic.backtest.rows import ScoredAttempt, row_of
from delphic.backtest.summary import summary_of
from delphic.domain.tables import Table
from delphic.ledger import Entry
from delphic.system.files import replacing

if TYPE_CHECKING:
    import pandas

_ARM_COLUMNS = ("n", "failed", "brier", "log_score", "ece", "accuracy", "auc", "calls", "cost_usd")


class Results:
    """`Results.open(DIR)` reads any run again. `summary` is what summary.json holds."""

    def __init__(self, folder: RunFolder, rows: list[ScoredAttempt]) -> None:
        self.folder, self.rows = folder, rows
        self.summary = summary_of(folder, rows)

    @classmethod
    def open(cls, path: str | Path) -> "Results":
        folder = RunFolder.open(Path(path))
        return cls(folder, [row for _, row in _read(folder)])

    @classmethod
    def write(cls, folder: RunFolder) -> "Results":
        rows = []
        with replacing(folder.path / FORECASTS) as forecasts, replacing(folder.path / FAILURES) as failures:
            for entry, row in _read(folder):
                rows.append(row)
                line = entry.forecast or {"id": entry.question.id, "error": entry.error}
                (forecasts if entry.forecast else failures).write(orjson.dumps({"arm": entry.arm, **line}) + b"\n")
        results = cls(folder, rows)
        with replacing(folder.path / SUMMARY) as summary:
            summary.write(orjson.dumps(results.summary, option=orjson.OPT_INDENT_2))
        return results

    @property
    def arms(self) -> Table:
        return Table(
            [{"arm": name} | {key: arm[key] for key in _ARM_COLUMNS} for name, arm in self.summary["arms"].items()]
        )

    @property
    def comparisons(self) -> Table:
        return Table(
            [{key: value for key, value in one.items() if key != "failed"} for one in self.summary["comparisons"]]
        )

    @property
    def questions(self) -> Table:
        return Table([row.flat() for row in self.rows])

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each arm and question."""
        return self.questions.to_frame()

    def _repr_html_(self) -> str:
        return self.arms._repr_html_() + self.comparisons._repr_html_()

    def __repr__(self) -> str:
        return self.arms.to_markdown()


def _read(folder: RunFolder) -> Iterator[tuple[Entry, ScoredAttempt]]:
    plan, ledger = folder.plan, folder.ledger
    starts = [datetime.fromisoformat(start) for start in plan["periods"]]
    resolutions = ledger.resolutions({one.question_key for one in ledger.answered()})
    for arm in plan["arms"]:
        for entry in ledger.entries(arm=arm):
            yield entry, row_of(entry, resolutions.get(entry.question.key), starts)
