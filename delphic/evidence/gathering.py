"""From queries to documents: search in parallel, enforce the time gate, merge, read and store."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import urldefrag

from delphic.domain import utc
from delphic.domain.errors import ServiceError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Research
from delphic.domain.question import Document
from delphic.evidence.gate import distinct, gate
from delphic.evidence.providers import Search
from delphic.ledger import Ledger

_QUERY_CHARS = 300
# A rerun sees the same evidence, but a live question asked later deserves the latest news.
_LIVE_RESULTS_LAST = timedelta(hours=1)
_searching, _opening_pages = asyncio.Semaphore(20), asyncio.Semaphore(40)


@dataclass(frozen=True)
class Findings:
    report: Research
    documents: list[Document]
    unopened: int = 0

    @property
    def failed(self) -> bool:
        return len(self.report["errors"]) == len(self.report["queries"])


async def gather(
    search: Search, queries: list[str], as_of: datetime | None, hits: int, earlier: Findings | None = None
) -> Findings:
    """What the queries find, added to `earlier`. The provider's own date filter is never trusted."""
    earlier = earlier or Findings(Research(provider=search.name, queries=[], found=0, late=0, undated=0, errors=[]), [])
    queries = list(dict.fromkeys(" ".join(query.split())[:_QUERY_CHARS] for query in queries))
    replies = await asyncio.gather(*(_search(search, query, as_of, hits) for query in queries))
    returned = dict.fromkeys(hit for reply in replies if isinstance(reply, list) for hit in reply)
    gated = gate(returned, as_of, trust_undated=False)

    by_address = {_address(document): document for document in earlier.documents}
    for hit in gated.kept:
        by_address.setdefault(_address(hit), hit)
    new = list(by_address.values())[len(earlier.documents) :]
    # A page may have been edited since a past date, so then only the dated hit is used.
    pages = new if as_of else await asyncio.gather(*map(_opened, new))
    documents = distinct([*earlier.documents, *(_settled(page or hit) for page, hit in zip(pages, new, strict=True))])

    before = earlier.report
    report = Research(
        provider=search.name,
        queries=before["queries"] + queries,
        found=len(documents),
        late=before["late"] + gated.late,
        undated=before["undated"] + gated.undated,
        errors=before["errors"] + [reply for reply in replies if isinstance(reply, str)],
    )
    return Findings(report, documents, earlier.unopened + sum(page is None for page in pages))


async def recall_findings(ledger: Ledger, search: Search, topic: str, as_of: datetime | None) -> Findings | None:
    stored = await asyncio.to_thread(ledger.note, "search", fingerprint(search.name, topic, as_of))
    if not stored or (not as_of and utc.now() - datetime.fromisoformat(stored["at"]) > _LIVE_RESULTS_LAST):
        return None
    return Findings(stored["report"], [Document.parse(one) for one in stored["documents"]], stored["unopened"])


async def store_findings(ledger: Ledger, findings: Findings, topic: str, as_of: datetime | None) -> None:
    if findings.failed:
        return
    documents = [document.model_dump(mode="json") for document in findings.documents]
    stored = {"at": utc.now(), "report": findings.report, "documents": documents, "unopened": findings.unopened}
    key = fingerprint(findings.report["provider"], topic, as_of)
    await asyncio.to_thread(ledger.save_notes, "search", {key: stored})


async def _search(search: Search, query: str, as_of: datetime | None, hits: int) -> list[Document] | str:
    async with _searching:
        try:
            return await asyncio.to_thread(search, query, as_of=as_of, limit=hits)
        except ServiceError as error:
            return str(error)


async def _opened(hit: Document) -> Document | None:
    if not hit.url:
        return hit
    async with _opening_pages:
        try:
            page = await asyncio.to_thread(_fetch, hit.url)
        except ServiceError:
            return None
    # A cookie wall or a script-only page says less than the snippet did.
    text = max(page.text, hit.text, key=len)
    return Document(title=hit.title or page.title, text=text, url=hit.url, published=hit.published or page.published)


def _fetch(url: str) -> Document:
    from delphic.evidence.pages import fetch_page

    return fetch_page(url)


def _address(document: Document) -> str:
    return urldefrag(document.url).url.rstrip("/").partition("://")[2].removeprefix("www.") or document.text


def _settled(document: Document) -> Document:
    """Without the provider's id, and known by now even if it is dated only "today"."""
    published = document.published and min(document.published, utc.now())
    return document.model_copy(update={"id": "", "published": published})
