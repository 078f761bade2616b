"""Blend the panel with the other signals, by weights that earlier outcomes have earned."""

import asyncio

from delphic.nodes.forecasting.state import ForecastState, Update, documents_of, history_of, question_of, today_of
from delphic.runtime.step import Step
from delphic.track import Known, stock_signals


async def calibrate(state: ForecastState, step: Step) -> Update:
    question = question_of(state)
    space = question.space
    pooled = space.checked(state["pooled"], "aggregate") if step.settings.agents else None
    if not step.settings.calibrate:
        return {space.field: pooled}

    def blend() -> Update:
        fitted, own = step.workspace.track.at(step.record_time(question.as_of), question), step.parts.signals
        known = Known(
            as_of=today_of(state),
            # No stock signal reads these two, and they are slow to gather.
            resolved=fitted.resolved(question) if own else (),
            documents=documents_of(state) if own else (),
            subcategory=state["subcategory"],
            base_rate=state["base_rate"] or fitted.base_rate(question, state["subcategory"]),
            panel=state["panel"],
            pooled=pooled,
            researched=bool(state["public"] or any(state["private"])),
            history=history_of(state),
        )
        trust = min(model.profile.cold_weight for model in step.agent_models) if pooled else 0.0
        answer, explanation, notes = fitted.blend(question, known, [*stock_signals(trust), *own], state["setup"])
        return {space.field: answer, "blend": explanation, "notes": notes}

    return await asyncio.to_thread(blend)
