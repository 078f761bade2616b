"""The report of a backtest: which arm won, and where."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from delphic.backtest.results import SCORE_NAMES, Results
from delphic.backtest.rows import ScoredAttempt
from delphic.domain.tables import Table
from delphic.report import charts
from delphic.report.dossiers import Subject, outcome_order, table_row
from delphic.report.memory import MemoryView
from delphic.report.originals import Originals
from delphic.report.page import Page
from delphic.report.verdict import measured, verdict_of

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
        sections = [_section(summary, rows, score) for score in self.results.scores]
        # The page leads with the kind of question that has more scores.
        sections.sort(key=lambda section: -max(arm["n"] for arm in section["arms"].values()))
        verdict = sections[0]["verdict"]
        variables = {
            "summary": summary,
            "arms": arms,
            "verdict": verdict,
            "sections": sections,
            "days": sorted({row.as_of.date() for row in rows}),
            "memory_growth": charts.memory_chart(arms, memories, summary["periods"]),
            "failures": _failures(arms, rows),
        }
        listed = [_table_row(row, seeded=len(arms[row.arm]["seeds"]) > 1) for row in rows]
        subjects, title = _subjects(rows, verdict.leader), folder.path.resolve().name
        return Page(
            "backtest.html", title, variables, folder.ledger, subjects, listed, memories or None, Originals.of(folder)
        )


def _section(summary: Json, rows: list[ScoredAttempt], score: str) -> Json:
    """All that is shown of one kind of score."""
    arms = {name: arm | measured(arm, score) for name, arm in summary["arms"].items()}
    # A period's result is known only once its last question has been forecast.
    ends = {row.period: row.as_of for row in sorted(rows, key=lambda row: row.as_of)}
    steps = {
        name: [
            (ends[day], some["loss"], some["n"])
            for day, one in arm["by_period"].items()
            if (some := measured(one, score))["n"]
        ]
        for name, arm in arms.items()
    }
    draw, bins = (
        (charts.rank_chart, "rank_reliability") if score == "crps" else (charts.reliability_chart, "reliability")
    )
    return {
        "score": score,
        "name": SCORE_NAMES[score],
        "arms": arms,
        "verdict": verdict_of(summary, score),
        "comparisons": [one for one in summary["comparisons"] if one["score"] == score],
        "calibration": draw({name: arm[bins] for name, arm in arms.items()}),
        "over_time": charts.running_brier_chart(steps, SCORE_NAMES[score]),
        "cost": charts.cost_chart(arms, SCORE_NAMES[score]),
        "groups": {name: _groups(arms, name, score) for name in ("by_subcategory", "by_source", "apart")},
    }


def _subjects(rows: list[ScoredAttempt], leader: str | None) -> list[Subject]:
    """As the table first lists them, worst misses first, since the last may not fit in the page.

    Lists and scales take turns, for their scores cannot be compared.
    """
    ranked: list[tuple[tuple[bool, bool, float], ScoredAttempt]] = []
    for numeric, leads in product((False, True), repeat=2):
        some = [row for row in rows if (bool(row.question.kind), row.arm == leader) == (numeric, leads)]
        some.sort(key=lambda row: -(row.loss or 0))
        ranked += [((row.loss is None, not leads, place / len(some)), row) for place, row in enumerate(some)]
    subjects: dict[str, Subject] = {}
    for _, row in sorted(ranked, key=lambda pair: pair[0]):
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
        **outcome_order(row.question, results),
    } | table_row(row.question, row.key, row.answer, row.score or row.scale_score, row.market)


def _groups(arms: Json, grouping: str, score: str) -> list[Json]:
    """Each group's score by arm, the largest group first."""
    by_arm = [{name: measured(one, score) for name, one in arm[grouping].items()} for arm in arms.values()]
    groups = []
    for name in sorted({name for arm in by_arm for name, one in arm.items() if one["n"]}):
        scores = [arm.get(name, {"n": 0, "loss": None}) for arm in by_arm]
        groups.append({"name": name, "n": max(one["n"] for one in scores), "scores": scores})
    return sorted(groups, key=lambda group: -group["n"])


def _failures(arms: Json, rows: list[ScoredAttempt]) -> list[tuple[tuple[str, str, str], int]]:
    """Arm, stage and cause, with a count, the commonest first."""
    causes = [(row.arm, "forecast", row.error) for row in rows if row.error]
    causes += [(name, "learning step", error) for name, arm in arms.items() for error in arm["learning"]["failures"]]
    return Counter(causes).most_common()
