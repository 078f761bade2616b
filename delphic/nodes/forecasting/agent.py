"""One agent's answer in one round."""

from delphic.domain.errors import ModelError
from delphic.domain.forecast import Turn
from delphic.nodes import answering
from delphic.nodes.forecasting.state import ForecastState, Update, question_of, spelled_today
from delphic.runtime.step import Step


async def agent(state: ForecastState, step: Step) -> Update:
    try:
        return {"panel": [await answer(state, step)]} | ({"notes": step.notes} if step.notes else {})
    except ModelError as error:
        return {"failures": [{"round": state["round"], "agent": state["agent"], "error": str(error)}]}
    finally:
        for receipt in step.receipts:
            receipt["agent"], receipt["round"] = state["agent"], state["round"]


async def answer(state: ForecastState, step: Step) -> Turn:
    return await answering.answer(question_of(state), spelled_today(state), state, step)
