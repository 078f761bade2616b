"""InfoDelphi's split of evidence into a public pool and private sets, fitted to the room in a prompt."""

import math
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

from typing_extensions import TypedDict

from delphic.domain.document import Document
from delphic.domain.utc import spell
from delphic.evidence.ranking import by_relevance
from delphic.evidence.tidying import tidied, without_markup

_PASSAGE_CHARS = 400
_GAP = " … "


class Excerpt(TypedDict):
    """A document as a prompt shows it."""

    id: str
    title: str
    url: str
    published: str | None
    text: str


@dataclass(frozen=True)
class EvidenceLimit:
    documents: int
    chars: int


def excerpts(query: str, documents: Sequence[Document], limit: EvidenceLimit) -> list[Excerpt]:
    """The most relevant documents in rank order, each cut to its most relevant passages if all do not fit."""
    order = by_relevance(query, [f"{document.title}\n{document.text}" for document in documents])
    kept = [documents[position] for position in order[: limit.documents]]
    texts = [tidied(document.text, query) for document in kept]
    allowance = _allowance(list(map(len, texts)), limit.chars)
    return [
        Excerpt(
            id=document.id,
            title=without_markup(document.title[:1000])[:200],
            url=document.url,
            published=spell(document.published) if document.published else None,
            text=best_passages(query, text, allowance),
        )
        for document, text in zip(kept, texts, strict=True)
    ]


def deal(
    ranked: list[Excerpt], agents: int, public_ratio: float, shuffle_seed: str | None = None
) -> tuple[list[Excerpt], list[list[Excerpt]]]:
    """The top share is public; the rest go to the agents in turn."""
    order = ranked if shuffle_seed is None else random.Random(shuffle_seed).sample(ranked, len(ranked))
    public = math.floor(round(len(order) * public_ratio, 9))
    return order[:public], [order[public + agent :: agents] for agent in range(agents)]


def best_passages(query: str, text: str, allowance: int) -> str:
    if len(text) <= allowance:
        return text
    size = max(min(_PASSAGE_CHARS, allowance - len(_GAP)), 2)
    # A passage ends with a sentence if one ends in its second half, else with a word, else anywhere.
    most = f".{{{size // 2},{size - 1}}}"
    pattern = rf".{{1,{size}}}\Z|{most}(?:[.!?](?=\s)|[\n。！？])|{most}\s|.{{{size}}}"
    passages = [passage.strip() for passage in re.findall(pattern, text, re.DOTALL)]
    chosen: dict[str, int] = {}
    for position in by_relevance(query, passages):
        cost = len(passages[position]) + len(_GAP)
        if cost <= allowance and passages[position] not in chosen:
            chosen[passages[position]] = position
            allowance -= cost
    return _GAP.join(sorted(chosen, key=chosen.__getitem__))


def _allowance(lengths: list[int], room: int) -> int:
    """The longest that any one text may be. Short texts leave their unused share to the others."""
    for done, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - done)
        if length > share:
            return share
        room -= length
    return max(lengths, default=0)
