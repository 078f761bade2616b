"""The time gate, and the removal of repeated documents."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from delphic.domain.document import Document
from delphic.domain.utc import is_known


@dataclass
class Gated:
    kept: list[Document] = field(default_factory=list)
    late: int = 0
    undated: int = 0


def gate(documents: Iterable[Document], as_of: datetime | None, *, trust_undated: bool) -> Gated:
    """What was known at `as_of`. Users vouch for their own undated documents; a search engine cannot."""
    result = Gated()
    for document in documents:
        if document.published is None and as_of is not None and not trust_undated:
            result.undated += 1
        elif document.published is not None and not is_known(document.published, as_of):
            result.late += 1
        else:
            result.kept.append(document)
    return result


def distinct(documents: Iterable[Document]) -> list[Document]:
    """Without empty documents and copies, which would hand one private fact to two agents."""
    first: dict[str, Document] = {}
    for document in documents:
        first.setdefault(" ".join((document.text or document.title).casefold().split()), document)
    first.pop("", None)
    return list(first.values())
