"""The report of a backtest: which arm won, and where."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from delphic.backtest.results import Results
from delphic.backtest.rows import ScoredAttempt
from delphic.domain.tables import Table
from delphic.report import charts
from delphic.report.dossiers import Subject, table_row
from delphic.report.memory import MemoryView
from delphic.report.page import Page
from delphic.report.verdict import verdict_of

Json = dict[str, Any]


@dataclass(frozen=True)
class BacktestView:
    results: Results

    def tables(self) -> dict[str, Table]:
        return {name: getattr(self.results, name) for name in ("arms", "overview", "comparisons", "questions")}

    def page(self) -> Page:
        folder, summary, rows = self.results.folder, self.results.summary, self.results.rows
        arms = summary["arms"]
        memories = [
            replace(view, arm=name)
            for name, arm in arms.items()
            if (view := MemoryView.of(folder.workspace(arm["seeds"][0]["name"]))).is_used
        ]
        steps = {
            name: [
                (charts.start_of_day(day), one["brier"], one["n"]) for day, one in arm["by_period"].items() if one["n"]
            ]
            for name, arm in arms.items()
        }
        variables = {
            "summary": summary,
            "arms": arms,
            "verdict": verdict_of(summary),
            "days": sorted({row.as_of.date() for row in rows}),
            "reliability": charts.reliability_chart({name: arm["reliability"] for name, arm in arms.items()}),
            "over_time": charts.running_brier_chart(steps),
            "memory_growth": charts.memory_chart(arms, memories, summary["periods"]),
            "cost": charts.cost_chart(arms),
            "groups": {name: _groups(arms, name) for name in ("by_subcategory", "by_source", "apart")},
            "failures": _failures(arms, rows),
        }
        title = folder.path.resolve().name
        listed = [_table_row(row, seeded=len(arms[row.arm]["seeds"]) > 1) for row in rows]
        return Page("backtest.html", title, variables, folder.ledger, _subjects(rows), listed, memories or None)


def _subjects(rows: list[ScoredAttempt]) -> list[Subject]:
    """Worst misses first, since the last may not fit in the page."""
    subjects: dict[str, Subject] = {}
    for row in sorted(rows, key=lambda row: -row.score.brier if row.score else 1):
        subjects.setdefault(row.question.key, Subject(row.question, []))
    for row in rows:
        subjects[row.question.key].keys.append(row.key)
    return list(subjects.values())


def _table_row(row: ScoredAttempt, *, seeded: bool) -> Json:
    results = row.resolution.known() if row.resolution else {}
    void = row.resolution and row.resolution.void
    return {
        "arm": row.arm,
        "day": row.as_of.date().isoformat(),
        "topic": " · ".join(filter(None, (f"seed {row.seed}" if seeded else "", row.question.source, row.subcategory))),
        "status": "failed" if row.error else "void" if void else "resolved" if results else "open",
        "outcome": row.question.space.in_words(results) if results else None,
    } | table_row(row.question, row.key, None if row.question.kind else row.answer, row.score, row.market)


def _groups(arms: Json, grouping: str) -> list[Json]:
    """Each group's Brier by arm, the largest group first."""
    groups = []
    for name in sorted({name for arm in arms.values() for name, one in arm[grouping].items() if one["n"]}):
        scores = [arm[grouping].get(name, {"n": 0, "brier": None}) for arm in arms.values()]
        groups.append({"name": name, "n": max(one["n"] for one in scores), "scores": scores})
    return sorted(groups, key=lambda group: -group["n"])


def _failures(arms: Json, rows: list[ScoredAttempt]) -> list[tuple[tuple[str, str, str], int]]:
    """Arm, stage and cause, with a count, the commonest first."""
    causes = [(row.arm, "forecast", row.error) for row in rows if row.error]
    causes += [(name, "learning step", error) for name, arm in arms.items() for error in arm["learning"]["failures"]]
    return Counter(causes).most_common()
