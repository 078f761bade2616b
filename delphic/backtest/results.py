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

SCORE_NAMES = {"brier": "Brier", "crps": "CRPS"}
_LIST_COLUMNS = ("n", "failed", "brier", "log_score", "ece", "accuracy", "auc")
_SCALE_COLUMNS = {"n_numeric": "n", "crps": "crps", "range_log_score": "log_score", "cover_80": "cover_80"}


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
        rows, scores, seeded = [], self.scores, self.has_seeds
        for name, arm in self.summary["arms"].items():
            row = {"arm": name} | {key: arm[key] for key in (_LIST_COLUMNS if "brier" in scores else ["failed"])}
            if "crps" in scores:
                row |= {heading: arm["numeric"][key] for heading, key in _SCALE_COLUMNS.items()}
            row |= {key: arm[key] for key in ("calls", "cost_usd")}
            if seeded:
                row |= {"seeds": len(arm["seeds"])} | {f"{score}_sd": arm["spread"][score] for score in scores}
            rows.append(row)
        return Table(rows)

    @property
    def scores(self) -> list[str]:
        """What its questions are scored by: "brier" for lists of outcomes, and "crps" for numbers and dates."""
        return sorted({"crps" if row.question.kind else "brier" for row in self.rows}) or ["brier"]

    @property
    def has_seeds(self) -> bool:
        return any(len(arm["seeds"]) > 1 for arm in self.summary["arms"].values())

    @property
    def overview(self) -> Table:
        """The table for a paper: each arm's mean ± its spread over seeds, and its paired difference from the first."""
        arms = self.summary["arms"]
        rows = {name: {"Arm": name, "Seeds": len(arm["seeds"])} for name, arm in arms.items()}
        first = next(iter(arms))
        for score in self.scores:
            beside = [one for one in self.summary["comparisons"] if (one["against"], one["score"]) == (first, score)]
            gaps = {one["arm"]: _with_interval(one) for one in beside}
            for name, arm in arms.items():
                rows[name] |= _overview_cells(arm, score)
                if gaps:
                    rows[name][f"{SCORE_NAMES[score]} minus {first} [95%]"] = gaps.get(name)
        return Table(list(rows.values()))

    @property
    def comparisons(self) -> Table:
        return Table(
            [{key: value for key, value in one.items() if key != "failed"} for one in self.summary["comparisons"]]
        )

    @property
    def questions(self) -> Table:
        numeric = "crps" in self.scores
        return Table([row.flat(numeric=numeric) for row in self.rows])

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


def _overview_cells(arm: dict[str, Any], score: str) -> dict[str, Any]:
    if score == "crps":
        numeric = arm["numeric"]
        crps = _with_spread(numeric["crps"], arm["spread"]["crps"])
        return {"Numeric questions": numeric["n"], "CRPS": crps, "80% cover": numeric["cover_80"]}
    headings = {"brier": "Brier", "log_score": "Log score", "ece": "ECE"}
    return {"Questions": arm["n"]} | {
        name: _with_spread(arm[key], arm["spread"][key]) for key, name in headings.items()
    }


def _with_spread(mean: float | None, spread: float | None) -> str | None:
    return None if mean is None else f"{mean:.4f}" if spread is None else f"{mean:.4f} ± {spread:.4f}"


def _with_interval(comparison: dict[str, Any]) -> str:
    interval = "" if comparison["low"] is None else " [{low:+z.4f}, {high:+z.4f}]"
    return ("{difference:+z.4f}" + interval).format_map(comparison).replace("-", "−")
