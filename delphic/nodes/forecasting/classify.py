"""File the question under a subcategory: by embedding, and by the model only when that is unclear."""

import asyncio

from delphic.domain.errors import ModelError
from delphic.domain.question import Question
from delphic.memory.foco.taxonomy import Match, Taxonomy
from delphic.nodes.forecasting.state import ForecastState, Update, question_of
from delphic.prompts import replies
from delphic.runtime.step import Step

CANDIDATES = 12
_QUESTION_CHARS = 1000


async def classify(state: ForecastState, step: Step) -> Update:
    if not step.settings.uses_memory or step.settings.memory != "foco":
        return {}
    question = question_of(state)

    def by_embedding() -> tuple[Taxonomy, Match]:
        history = step.workspace.memory.history()
        taxonomy = history.taxonomy(history.at(question.as_of))
        return taxonomy, taxonomy.match(question)

    taxonomy, match = await asyncio.to_thread(by_embedding)
    # The embedded model chooses worse than the embeddings do.
    if match.clear or step.small:
        return {"subcategory": match.ranked[0]}
    try:
        return {"subcategory": await choose_leaf(question, taxonomy, match, step)}
    except ModelError as error:
        return {"subcategory": match.ranked[0], "notes": [f"Filed by wording alone, since {error}"]}


async def choose_leaf(question: Question, taxonomy: Taxonomy, match: Match, step: Step) -> str | None:
    candidates = match.ranked[:CANDIDATES]
    variables = {"leaves": [taxonomy.leaves[name] for name in candidates], "text": question.question[:_QUESTION_CHARS]}
    reply = await step.ask("classify", replies.classify(candidates), variables, sample=question.key)
    return None if reply["subcategory"] == replies.NONE else str(reply["subcategory"])
