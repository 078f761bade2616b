"""The report of the live ledger: what is open, the record against the market, and spend."""

from collections import defaultdict
from typing import Any

import orjson

from delphic.backtest.summary import rank_reliability
from delphic.domain.forecast import total_usage
from delphic.domain.resolution import Resolution
from delphic.domain.scoring import Scored, reliability
from delphic.domain.spaces.scale_scores import ScaleScore
from delphic.domain.tables import Table
from delphic.live.history import HistoryLine, LiveHistory, running_score
from delphic.report import charts
from delphic.report.dossiers import Subject, outcome_order, table_row
from delphic.report.memory import MemoryView
from delphic.report.page import Page
from delphic.runtime.workspace import Workspace


class LiveView:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lines = workspace, LiveHistory(workspace).latest()

    def tables(self) -> dict[str, Table]:
        def cell(value: Any) -> Any:
            return orjson.dumps(value).decode() if isinstance(value, dict | list) else value

        rows = [{name: cell(value) for name, value in one.flat().items()} for one in self._lines]
        return {"questions": Table(rows)}

    def page(self) -> Page:
        ledger = self._workspace.ledger
        honest = [one for one in reversed(self._lines) if not one.late]
        scored = [(one, one.score) for one in honest if isinstance(one.score, Scored)]
        # With prices, both lines cover the same questions.
        compared = [(one, score) for one, score in scored if one.market] or scored
        lines: dict[str, list[tuple[HistoryLine, Scored]]] = {
            "Delphic": compared,
            "Market": [(one, one.market) for one, _ in compared if one.market],
        }
        spend = ledger.spend()
        variables = {
            "score": running_score(self._lines),
            "total": len(self._lines),
            "over_time": charts.running_brier_chart(
                {name: [(one.as_of, score.brier, 1) for one, score in line] for name, line in lines.items()}
            ),
            "reliability": charts.reliability_chart(
                {"Delphic": reliability([pair for _, score in scored for pair in score.pairs])}
            ),
            "ranks": charts.rank_chart(
                {"Delphic": rank_reliability([one.score.rank for one in honest if isinstance(one.score, ScaleScore)])}
            ),
            "spend": spend,
            "spent": total_usage(spend.values()),
        }
        numeric = ledger.resolutions(one.question.key for one in self._lines if one.question.kind)
        rows = [_table_row(one, numeric.get(one.question.key, Resolution())) for one in self._lines]
        memories = [MemoryView.of(self._workspace)]
        return Page("live.html", "Live ledger", variables, ledger, self._subjects(), rows, memories)

    def _subjects(self) -> list[Subject]:
        """Open questions first, since the last may not fit in the page."""
        keys = defaultdict(list)
        for one in self._workspace.ledger.answered(arm=self._workspace.arm):
            keys[one.question_key].append(one.key)
        ordered = sorted(self._lines, key=lambda one: one.status != "open")
        return [Subject(one.question, keys[one.question.key] or [one.key]) for one in ordered]


def _table_row(one: HistoryLine, resolution: Resolution) -> dict[str, Any]:
    return {
        "day": one.as_of.date().isoformat(),
        "topic": " · ".join(
            filter(None, (one.question.source, "made after the outcome was known" if one.late else ""))
        ),
        "status": one.status,
        "outcome": one.outcome,
        **outcome_order(one.question, resolution.known()),
    } | table_row(one.question, one.key, one.answer, one.score, one.market)
