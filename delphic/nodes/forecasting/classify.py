"""File the question under a subcategory: by embedding, and by the model only when that is unclear."""

import asyncio

from delphic.domain.errors import ModelError
from delphic.domain.question import Question
from delphic.memory.foco.memory import Foco
from delphic.memory.foco.taxonomy import CANDIDATES, Match, Taxonomy
from delphic.nodes.forecasting.state import ForecastState, Update, question_of
from delphic.prompts import replies
from delphic.runtime.memories import embedder_of, memory_kind
from delphic.runtime.step import Step

_QUESTION_CHARS = 1000


async def classify(state: ForecastState, step: Step) -> Update:
    if not isinstance(memory_kind(step), Foco):
        return {}
    question = question_of(state)

    def by_embedding() -> tuple[Taxonomy, Match]:
        versions = step.workspace.memory.versions()
        taxonomy = versions.taxonomy(versions.at(question.as_of), embedder_of(step))
        return taxonomy, taxonomy.match(question)

    taxonomy, match = await asyncio.to_thread(by_embedding)
    if match.clear or not step.model.profile.classifies:
        return {"subcategory": match.ranked[0]}
    try:
        return {"subcategory": await choose_leaf(question, taxonomy, match, step)}
    except ModelError as error:
        return {"subcategory": match.ranked[0], "notes": [f"Filed by wording alone, since {error}"]}


async def choose_leaf(question: Question, taxonomy: Taxonomy, match: Match, step: Step) -> str | None:
    candidates = match.ranked[:CANDIDATES]
    variables = {"leaves": [taxonomy.leaves[name] for name in candidates], "text": question.question[:_QUESTION_CHARS]}
    reply = await step.ask("classify", replies.classify(candidates), variables, sample=question.key)
    return None if reply.subcategory == replies.NONE else str(reply.subcategory)
