"""What all providers share: the `Search` protocol, and the step from their records to documents."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

from delphic.domain.document import Document
from delphic.domain.errors import ServiceError
from delphic.evidence.providers.dates import latest_meaning
from delphic.system.http import reading

SECONDS = 12.0
MAX_PAGES = 100
# Some date filters need a start as well as an end.
SINCE = "2000-01-01"


class Search(Protocol):
    name: str
    identity: str
    """Differs between any two searches that could answer a query differently."""
    is_opaque: bool
    """Whether it may change while its identity stays, as an index in memory does."""

    def __call__(self, query: str, *, as_of: datetime | None, limit: int) -> list[Document]:
        """At most `limit` hits, best first, or a ServiceError. `as_of` is only a hint: the caller must gate by date."""


class Hit(NamedTuple):
    url: str | None
    title: str | None
    text: str | None
    dates: Iterable[object] = ()

    def document(self) -> Document:
        # Of two dates the later counts, since the text may be that of the update.
        published = max(filter(None, map(latest_meaning, self.dates)), default=None)
        title, text, url = (str(part or "") for part in (self.title, self.text, self.url))
        return Document(title=title, text=text, url=url, published=published)


@dataclass
class Provider:
    """A web search. `find` yields hits lazily, so a page is requested only if it is needed."""

    name: str
    identity: str
    find: Callable[[str, datetime | None, int], Iterator[Hit]] = field(repr=False)  # It holds the key.
    is_opaque: bool = False

    def __call__(self, query: str, *, as_of: datetime | None, limit: int) -> list[Document]:
        words = _plain(query)
        if not words or limit < 1:
            return []
        documents: dict[str, Document] = {}
        unlinked = False
        with reading(self.name):
            for hit in self.find(words, as_of, limit):
                unlinked |= not hit.url
                if hit.url:
                    documents.setdefault(hit.url, hit.document())
                if len(documents) == limit:
                    break
        if unlinked and not documents:
            raise ServiceError(f"{self.name} sent a reply that Delphic cannot read: no hit has an address.")
        return list(documents.values())


def _plain(query: str) -> str:
    """Within the tightest limit (Brave's), and without the prefixes that SearXNG and DuckDuckGo obey as commands."""
    words = (word.lstrip("!:<\\") for word in query.split())
    return " ".join([word for word in words if word][:50])[:400]
