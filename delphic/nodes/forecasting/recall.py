"""Read the memory and the base rate as they stood at `as_of`."""

import asyncio

from delphic.domain.forecast import Recalled
from delphic.domain.question import Question
from delphic.memory.foco.edits import Entries
from delphic.models.specs import is_embedded
from delphic.nodes.forecasting.state import ForecastState, Update, question_of
from delphic.runtime.step import Step


async def recall(state: ForecastState, step: Step) -> Update:
    settings = step.settings
    if not (settings.uses_memory or settings.calibrate or settings.base_rate):
        return {}
    return await asyncio.to_thread(_recall, question_of(state), state["subcategory"], step)


def given_to_agents(entries: Entries, step: Step) -> list[Recalled]:
    wanted = {"factor": step.settings.factors, "principle": step.settings.reasoning}
    embedded = all(map(is_embedded, step.parts.agent_specs(step.settings)))
    return [entry.recalled() for entry in entries if wanted[entry.kind] and (embedded or not entry.embedded)]


def _recall(question: Question, subcategory: str | None, step: Step) -> Update:
    settings, workspace = step.settings, step.workspace
    update: Update = {}
    if settings.calibrate or settings.base_rate:
        update["base_rate"] = workspace.track.at(step.record_time(question.as_of)).base_rate(question, subcategory)
    if not settings.uses_memory:
        return update
    if settings.memory == "reflexion":
        update["memory"] = workspace.lessons("reflexion").latest(question.as_of)
    elif settings.memory == "episodic":
        update["memory"] = workspace.lessons("episodic").nearest(question.question, question.as_of)
    elif subcategory:
        history = workspace.memory.history()
        version = history.at(question.as_of)
        owner, entries = history.recall(subcategory, version)
        if memory := given_to_agents(entries, step):
            update |= {"memory": memory, "memory_version": version}
            if owner != subcategory:
                update["notes"] = [f"{subcategory} has no memory yet, so that of {owner} was used."]
    return update
