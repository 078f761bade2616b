"""A finished (or stopped) run, for scripts and notebooks."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
_OVERVIEW_COLUMNS = {"brier": "Brier", "log_score": "Log score", "ece": "ECE"}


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
                file = forecasts if entry.forecast else failures
                file.write(orjson.dumps({"arm": row.arm, "seed": row.seed, **line}) + b"\n")
        results = cls(folder, rows)
        with replacing(folder.path / SUMMARY) as summary:
            summary.write(orjson.dumps(results.summary, option=orjson.OPT_INDENT_2))
        return results

    @property
    def arms(self) -> Table:
        """A row for each arm. With several seeds a score is their mean, and `brier_sd` its standard deviation."""
        arms, rows = self.summary["arms"], []
        for name, arm in arms.items():
            rows.append({"arm": name} | {key: arm[key] for key in _ARM_COLUMNS})
            if self.has_seeds:
                rows[-1] |= {"seeds": len(arm["seeds"]), "brier_sd": arm["spread"]["brier"]}
        return Table(rows)

    @property
    def has_seeds(self) -> bool:
        return any(len(arm["seeds"]) > 1 for arm in self.summary["arms"].values())

    @property
    def overview(self) -> Table:
        """The table for a paper: each arm's mean ± its spread over seeds, and its paired difference from the first."""
        arms = self.summary["arms"]
        first = next(iter(arms))
        gaps = {one["arm"]: _with_interval(one) for one in self.summary["comparisons"] if one["against"] == first}
        return Table(
            [
                {"Arm": name, "Seeds": len(arm["seeds"]), "Questions": arm["n"]}
                | {heading: _with_spread(arm, score) for score, heading in _OVERVIEW_COLUMNS.items()}
                | ({f"Brier minus {first} [95%]": gaps.get(name)} if gaps else {})
                for name, arm in arms.items()
            ]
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
        """A row for each arm, seed and question."""
        return self.questions.to_frame()

    def to_latex(self) -> str:
        return self.overview.to_latex()

    def _repr_html_(self) -> str:
        return self.arms._repr_html_() + self.comparisons._repr_html_()

    def __repr__(self) -> str:
        return self.arms.to_markdown()


def _read(folder: RunFolder) -> Iterator[tuple[Entry, ScoredAttempt]]:
    plan, ledger = folder.plan, folder.ledger
    starts = [datetime.fromisoformat(start) for start in plan["periods"]]
    resolutions = ledger.resolutions({one.question_key for one in ledger.answered()})
    for arm, seeds in folder.seeds.items():
        for name in seeds:
            seed = plan["fixed"]["arms"][name]["seed"]
            for entry in ledger.entries(arm=name):
                yield entry, row_of(entry, arm, seed, resolutions.get(entry.question.key), starts)


def _with_spread(arm: dict[str, Any], score: str) -> str | None:
    mean, spread = arm[score], arm["spread"][score]
    return None if mean is None else f"{mean:.4f}" if spread is None else f"{mean:.4f} ± {spread:.4f}"


def _with_interval(comparison: dict[str, Any]) -> str:
    interval = "" if comparison["low"] is None else " [{low:+z.4f}, {high:+z.4f}]"
    return ("{difference:+z.4f}" + interval).format_map(comparison).replace("-", "−")
