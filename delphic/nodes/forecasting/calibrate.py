"""Blend the panel with the base rate and the market price, by weights that earlier outcomes have earned."""

import asyncio

from delphic.domain.pooling import checked
from delphic.nodes.forecasting.prepare import has_embedded_model
from delphic.nodes.forecasting.state import ForecastState, Update, question_of
from delphic.runtime.step import Step


async def calibrate(state: ForecastState, step: Step) -> Update:
    question = question_of(state)
    pooled = checked(question, state["pooled"], "aggregate") if step.settings.agents else None
    if not step.settings.calibrate:
        return {"probabilities": pooled}

    def blend() -> Update:
        fitted = step.workspace.track.at(step.record_time(question.as_of))
        probabilities, explanation = fitted.blend(
            question,
            state["subcategory"],
            state["base_rate"] or fitted.base_rate(question, state["subcategory"]),
            pooled=pooled,
            panel=state["panel"],
            setup=state["setup"],
            embedded=has_embedded_model(state["setup"]),
        )
        return {"probabilities": probabilities, "blend": explanation}

    return await asyncio.to_thread(blend)
