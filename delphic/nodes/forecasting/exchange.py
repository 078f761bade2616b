"""Close a round: check that most agents answered, then stop or pass their answers on."""

from delphic.domain.errors import ForecastError
from delphic.domain.forecast import answer_of
from delphic.nodes.forecasting.state import ForecastState, Update, question_of
from delphic.runtime.step import Step


async def exchange(state: ForecastState, step: Step) -> Update:
    settings, number = step.settings, state["round"]
    turns = [turn for turn in state["panel"] if turn["round"] == number]
    errors = [failure["error"] for failure in state["failures"] if failure["round"] == number]
    count = f"{len(turns)} of {settings.agents} agents answered in round {number}"
    if 2 * len(turns) <= settings.agents:
        raise ForecastError(f"Only {count}. {errors[0] if errors else ''}".strip())
    notes = [f"{count}. {errors[0]}"] if errors else []
    if number >= settings.rounds:
        return {"settled": True, "notes": notes}
    # Agents that agree have nothing to tell each other, unless one of them has not been heard.
    tolerance = None if errors else settings.agreement
    space = question_of(state).space
    if tolerance is not None and space.spread([answer_of(turn) for turn in turns]) <= tolerance:
        return {"settled": True, "notes": [f"The agents agreed in round {number}, so there was no further round."]}
    shared = turns if settings.share == "rationales" else [turn | {"rationale": "", "cited": []} for turn in turns]
    return {"round": number + 1, "shared": shared, "notes": notes}
