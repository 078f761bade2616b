"""Contrast a forecast with its outcome, and with its retrospective if it has one."""

import asyncio

from delphic.domain.forecast import Forecast, Recalled
from delphic.domain.utc import spell
from delphic.memory.foco.entries import KINDS
from delphic.memory.trajectory import read_trajectory
from delphic.nodes.reading import readable
from delphic.nodes.revising.state import ReviewState, Update
from delphic.prompts import replies
from delphic.runtime.memories import teaches_privately
from delphic.runtime.step import Step


async def diagnose(state: ReviewState, step: Step) -> Update:
    lesson = state["lesson"]
    trajectory = await read_trajectory(step.workspace.ledger, lesson["forecast"])
    question, forecast = trajectory.question, trajectory.forecast
    read = {source["id"] for source in forecast["sources"]}
    variables = {
        "question": question,
        "forecast_day": spell(trajectory.as_of, clock=False),
        "documents": await readable(
            question, [one for one in trajectory.documents if one.id in read], step.evidence_limit
        ),
        "memory": await asyncio.to_thread(_memory_used, forecast, step),
        "turns": forecast["panel"],
        "pooled": forecast["pooled"],
        "outcome": question.space.in_words(lesson["results"]),
        "retrospective": state.get("retrospective", ""),
    }
    return dict(await step.ask("diagnose", replies.diagnose(step.model.profile), variables, sample=question.key))


def _memory_used(forecast: Forecast, step: Step) -> list[Recalled]:
    """Without the embedded model's entries, if another model is to read it."""
    if teaches_privately(step) or not forecast["memory"]:
        return list(forecast["memory"])
    held = step.workspace.memory.versions().contents(forecast["memory_version"] or 0).values()
    private = {entry.id for entries in held for entry in entries if entry.embedded}
    # Another kind of memory does not say whose its entries are.
    return [entry for entry in forecast["memory"] if entry["kind"] in KINDS and entry["id"] not in private]
