"""Freezing searched evidence into a file of questions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from delphic.domain import utc
from delphic.domain.errors import ForecastError
from delphic.domain.resolution import Case
from delphic.domain.settings import Settings
from delphic.graphs.forecast import forecast_graph
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop


def collect_evidence(
    cases: Sequence[Case], settings: Settings, concurrency: int, progress: Callable[[], None]
) -> tuple[list[dict[str, Any]], list[str]]:
    """Each question in our own format with its pool, and the failures. This is the forecast graph, up to `research`."""
    rows, errors = {}, []
    settings = settings.replace(calibrate=False, base_rate=False)  # No query uses the track record.

    async def one(case: Case) -> None:
        try:
            state = await forecast_graph.ainvoke(
                dict(case.question),
                context=settings,
                interrupt_after=["research"],
                output_keys=["documents", "withheld"],
            )
        except ForecastError as error:
            errors.append(f"{case.question.id}: {error}")
        else:
            row = case.question.model_dump(mode="json") | {"evidence": state["documents"] + state["withheld"]}
            rows[case.question.key] = row | {"as_of": row["as_of"] or utc.now().isoformat()} | _answer(case)
        progress()

    with replace(Workspace.current().within("collect"), keeps_forecasts=False).active():
        eventloop.run(eventloop.for_each(cases, one, concurrency))
    return [rows[case.question.key] for case in cases if case.question.key in rows], errors


def _answer(case: Case) -> dict[str, Any]:
    if case.resolution is None or case.resolution.void:
        return {"outcome": "void"} if case.resolution else {}
    # Our format has one date for a question, and the last is the one that cannot leak.
    known_at = max(result.known_at for result in case.resolution.results.values())
    return {"outcome": case.resolution.known(), "resolved_on": known_at.isoformat()}
