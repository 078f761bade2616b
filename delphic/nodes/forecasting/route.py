"""Split the evidence into a public pool and a private set for each agent."""

import asyncio

from delphic.domain.question import Document, Question, with_unique_ids
from delphic.evidence.gate import distinct, gate
from delphic.evidence.routing import EvidenceLimit, Excerpt, deal, excerpts
from delphic.nodes.forecasting.state import ForecastState, Update, documents_of, question_of
from delphic.runtime.step import Step

# Ranking this much takes milliseconds; more would hold up every other forecast on the event loop.
_CHARS_RANKED_INLINE = 100_000


async def route(state: ForecastState, step: Step) -> Update:
    question, settings = question_of(state), step.settings
    ranked = await readable(question, documents_of(state), step.evidence_limit)
    shuffle_seed = f"{settings.seed} {question.key}" if settings.routing == "random" else None
    public, private = deal(ranked, settings.agents, settings.public_ratio, shuffle_seed)
    return {"public": public, "private": private}


async def readable(question: Question, documents: list[Document], room: EvidenceLimit) -> list[Excerpt]:
    """What may be shown at the question's `as_of`, most relevant first."""

    def fit() -> list[Excerpt]:
        # Gated again, because a swapped node may have added documents.
        known = gate(with_unique_ids(tuple(documents)), question.as_of, trust_undated=True).kept
        return excerpts(" ".join([question.question, *question.space.search_terms])[:2000], distinct(known), room)

    inline = sum(len(document.text) for document in documents) <= _CHARS_RANKED_INLINE
    return fit() if inline else await asyncio.to_thread(fit)
