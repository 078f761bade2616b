"""The evidence that a prompt may show."""

import asyncio

from delphic.domain.document import Document, with_unique_ids
from delphic.domain.question import Question
from delphic.evidence.gate import distinct, gate
from delphic.evidence.routing import EvidenceLimit, Excerpt, excerpts

# Ranking this much takes milliseconds; more would hold up every other forecast on the event loop.
_CHARS_RANKED_INLINE = 100_000


async def readable(question: Question, documents: list[Document], limit: EvidenceLimit) -> list[Excerpt]:
    """What may be shown at the question's `as_of`, most relevant first."""

    def fit() -> list[Excerpt]:
        # Gated again, because a swapped node may have added documents.
        known = gate(with_unique_ids(tuple(documents)), question.as_of, trust_undated=True).kept
        return excerpts(" ".join([question.question, *question.space.search_terms])[:2000], distinct(known), limit)

    inline = sum(len(document.text) for document in documents) <= _CHARS_RANKED_INLINE
    return fit() if inline else await asyncio.to_thread(fit)
