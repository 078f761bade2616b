"""One agent's answer in one round."""

from delphic.domain.errors import ModelError
from delphic.domain.forecast import Turn
from delphic.models.specs import is_embedded
from delphic.nodes.forecasting.state import ForecastState, Update, question_of, spelled_today
from delphic.prompts.answers import answer_schema, read_citations, read_probabilities, shown
from delphic.runtime.step import Step


async def agent(state: ForecastState, step: Step) -> Update:
    try:
        return {"panel": [await answer(state, step)]}
    except ModelError as error:
        return {"failures": [{"round": state["round"], "agent": state["agent"], "error": str(error)}]}


async def answer(state: ForecastState, step: Step) -> Turn:
    question, settings, number = question_of(state), step.settings, state["agent"]
    specs = step.parts.agent_specs(settings)
    model = specs[(number - 1) % len(specs)]
    small = is_embedded(model)
    public, private = state["public"], state["private"][number - 1]
    seen = [document["id"] for document in public + private]
    base_rate = state["base_rate"]
    variables = {
        "style": settings.style,
        "today": spelled_today(state),
        "question": shown(question, small=small),
        "market": question.market if settings.show_market else None,
        "base_rate": base_rate if settings.base_rate and base_rate and base_rate["sample_size"] else None,
        "memory": state["memory"],
        "public": public,
        "private": private,
        "turns": state["shared"],
        "agent": number,
    }
    reply, probabilities = await step.ask(
        "agent",
        answer_schema(question, seen if small else None),
        variables,
        model=model,
        sample=(question.key, state["round"], number),
        read=lambda reply: (reply, read_probabilities(question, reply)),
        label=f"agent {number}, round {state['round']}",
    )
    pool = [document["id"] for documents in state["private"] for document in documents]
    rationale, cited = read_citations(reply, seen, pool)
    return Turn(
        round=state["round"], agent=number, probabilities=probabilities, rationale=rationale, evidence=seen, cited=cited
    )
