"""Read the memory and the base rate as they stood at `as_of`."""

import asyncio

from delphic.domain.question import Question
from delphic.nodes.forecasting.state import ForecastState, Update, question_of
from delphic.runtime.memories import open_memory, reads_privately
from delphic.runtime.step import Step


async def recall(state: ForecastState, step: Step) -> Update:
    question, subcategory = question_of(state), state["subcategory"]
    update: Update = {}
    if step.settings.calibrate or step.settings.base_rate:
        update = await asyncio.to_thread(_base_rate, question, subcategory, step)
    if opened := open_memory(step, private=reads_privately(step)):
        update |= await opened.recall(step, question, subcategory)
    return update


def _base_rate(question: Question, subcategory: str | None, step: Step) -> Update:
    fitted = step.workspace.track.at(step.record_time(question.as_of), question)
    return {"base_rate": fitted.base_rate(question, subcategory)}
