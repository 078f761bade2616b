"""From queries to documents: search in parallel, enforce the time gate, merge and read."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import urldefrag

from delphic.domain import utc
from delphic.domain.document import Document
from delphic.domain.errors import ServiceError
from delphic.domain.forecast import Research
from delphic.evidence.gate import distinct, gate
from delphic.evidence.pages import fetch_page
from delphic.evidence.providers import Search
from delphic.evidence.results import StoredResults

_QUERY_CHARS = 300
_AT_ONCE = {"searches": 20, "pages": 40}


@dataclass(frozen=True)
class Findings:
    report: Research
    documents: list[Document]
    unopened: int = 0
    unread_links: tuple[str, ...] = ()

    @property
    def failed(self) -> bool:
        return len(self.report["errors"]) == len(self.report["queries"])

    def packed(self) -> dict[str, Any]:
        """As JSON data, for a graph's state."""
        documents = [document.model_dump(mode="json") for document in self.documents]
        return vars(self) | {"documents": documents, "unread_links": list(self.unread_links)}

    @classmethod
    def unpacked(cls, packed: dict[str, Any]) -> "Findings":
        documents = list(map(Document.parse, packed["documents"]))
        return cls(packed["report"], documents, packed["unopened"], tuple(packed["unread_links"]))


@dataclass(frozen=True)
class Searcher:
    """A provider or retriever, with all else that decides what a query finds."""

    search: Search
    hits: int
    as_of: datetime | None
    results: StoredResults

    async def open_links(self, links: list[str]) -> Findings:
        """The pages at these addresses, to start from. None for a past date, since they may have been edited."""
        links = [] if self.as_of else links
        pages = await asyncio.gather(*(self._opened(Document(url=link, text="")) for link in links))
        read = distinct(_settled(page) for page in pages if page and page.text)
        report = Research(provider=self.search.name, queries=[], found=len(read), late=0, undated=0, errors=[])
        unread = (link for link, page in zip(links, pages, strict=True) if not (page and page.text))
        return Findings(report, read, unread_links=tuple(unread))

    async def gather(self, queries: list[str], earlier: Findings | None = None) -> Findings:
        """What the queries find, added to `earlier`. The provider's own date filter is never trusted."""
        earlier = earlier or await self.open_links([])
        queries = list(dict.fromkeys(" ".join(query.split())[:_QUERY_CHARS] for query in queries))
        replies = await asyncio.gather(*map(self._hits, queries))
        returned = dict.fromkeys(hit for reply in replies if isinstance(reply, list) for hit in reply)
        gated = gate(_dated_alike(returned), self.as_of, trust_undated=False)

        by_address = {_address(document): document for document in earlier.documents}
        known = len(by_address)
        for hit in gated.kept:
            by_address.setdefault(_address(hit), hit)
        new = list(by_address.values())[known:]
        # A page may have been edited since a past date, so then only the dated hit is used.
        pages = new if self.as_of else await asyncio.gather(*map(self._opened, new))
        found = (_settled(page or hit) for page, hit in zip(pages, new, strict=True))
        documents = distinct([*earlier.documents, *found])

        before = earlier.report
        report = Research(
            provider=self.search.name,
            queries=before["queries"] + queries,
            found=len(documents),
            late=before["late"] + gated.late,
            undated=before["undated"] + gated.undated,
            errors=before["errors"] + [reply for reply in replies if isinstance(reply, str)],
        )
        return Findings(report, documents, earlier.unopened + sum(page is None for page in pages), earlier.unread_links)

    async def _hits(self, query: str) -> list[Document] | str:
        async def search() -> list[Any]:
            async with _slots(asyncio.get_running_loop(), "searches"):
                hits = await asyncio.to_thread(self.search, query, as_of=self.as_of, limit=self.hits)
            return [hit.model_dump(mode="json") for hit in hits]

        try:
            stored = await self.results.once(("hits", self.search.identity, query, self.hits), self.as_of, search)
        except ServiceError as error:
            return str(error)
        return list(map(Document.parse, stored))

    async def _opened(self, hit: Document) -> Document | None:
        async def fetch() -> dict[str, Any]:
            async with _slots(asyncio.get_running_loop(), "pages"):
                try:
                    return (await asyncio.to_thread(fetch_page, hit.url)).model_dump(mode="json")
                except ServiceError:
                    return {}

        if not hit.url.lower().startswith(("http://", "https://")):
            return hit
        if not (stored := await self.results.once(("page", hit.url), None, fetch)):
            return None
        page = Document.parse(stored)
        # A cookie wall or a script-only page says less than the snippet did.
        text = max(page.text, hit.text, key=len)
        published = max(filter(None, (hit.published, page.published)), default=None)
        return Document(title=hit.title or page.title, text=text, url=hit.url, published=published)


@cache
def _slots(loop: asyncio.AbstractEventLoop, kind: str) -> asyncio.Semaphore:
    """A semaphore serves one loop, and a forked process has a new one."""
    return asyncio.Semaphore(_AT_ONCE[kind])


def _address(document: Document) -> str:
    return urldefrag(document.url).url.rstrip("/").partition("://")[2].removeprefix("www.") or document.text


def _dated_alike(hits: Collection[Document]) -> list[Document]:
    """If one query finds that a page was updated, its snippet for another query may also be of the update."""
    latest: dict[str, datetime] = {}
    for hit in hits:
        if hit.published:
            latest[_address(hit)] = max(hit.published, latest.get(_address(hit), hit.published))
    return [hit.model_copy(update={"published": latest[_address(hit)]}) if hit.published else hit for hit in hits]


def _settled(document: Document) -> Document:
    """Without the provider's id, and known by now even if it is dated only "today"."""
    published = document.published and min(document.published, utc.now())
    return document.model_copy(update={"id": "", "published": published})
