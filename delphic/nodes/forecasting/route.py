"""Split the evidence into a public pool and a private set for each agent."""

from delphic.evidence.routing import deal
from delphic.nodes.forecasting.state import ForecastState, Update, documents_of, question_of
from delphic.nodes.reading import readable
from delphic.runtime.step import Step


async def route(state: ForecastState, step: Step) -> Update:
    question, settings = question_of(state), step.settings
    ranked = await readable(question, documents_of(state), step.evidence_limit)
    shuffle_seed = f"{settings.seed} {question.key}" if settings.routing == "random" else None
    public, private = deal(ranked, settings.agents, settings.public_ratio, shuffle_seed)
    return {"public": public, "private": private}
