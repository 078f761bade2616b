"""DuckDuckGo, which needs no key, through two engines of the ddgs package.

The package's `DDGS` front is not used: it reports a refusal as "no results", can fall back to other search engines,
and its threads hold up the exit.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import orjson

from delphic.domain.errors import ServiceError
from delphic.evidence.providers import hits
from delphic.evidence.providers.hits import MAX_PAGES, SINCE, Hit
from delphic.system.http import Record, Service, as_browser, paged, reading

_NOTHING_FOUND = b"no-results"


def duckduckgo(query: str, as_of: datetime | None, limit: int) -> Iterator[Hit]:
    """News first, since only news is dated. A live search goes on to web pages, and fails only if it has no hits."""
    from ddgs.engines.duckduckgo import Duckduckgo
    from ddgs.engines.duckduckgo_news import DuckduckgoNews

    service = Service("DuckDuckGo", "", seconds=hits.SECONDS)
    period = f"{SINCE}..{as_of:%Y-%m-%d}" if as_of else None
    failures = []
    found = False
    for engine in [DuckduckgoNews] if as_of else [DuckduckgoNews, Duckduckgo]:
        try:
            with reading(service.name):
                for hit in _Engine(engine, service).hits(query, period):
                    found = True
                    yield hit
        except ServiceError as error:
            failures.append(error)
    if failures and not found:
        raise failures[0]


class _Engine:
    """A ddgs engine whose every request passes through `request`, and so obeys our deadline, retries and address."""

    def __init__(self, kind: Any, service: Service) -> None:
        self._service = service
        self._engine = kind(timeout=int(hits.SECONDS) + 2)
        self._browser = self._engine.http_client.client
        self._engine.http_client = self
        self._last_body = b""

    def hits(self, query: str, period: str | None) -> Iterator[Hit]:
        is_news = self._engine.category == "news"
        link = "url" if is_news else "href"

        def fetch(page: int | None) -> tuple[list[Record], Any]:
            results = self._search(query, period, page or 1)
            found = [vars(result) for result in results if getattr(result, link)]
            if not page and not found and not self._says_nothing_found(is_news):
                raise ServiceError("DuckDuckGo sent a page without results: a check for robots, or a new layout.")
            return found, len(found) >= (25 if is_news else 10) and (page or 1) + 1

        for hit in paged(self._service.name, fetch, link, MAX_PAGES):
            yield Hit(hit[link], hit["title"], hit["body"], [hit.get("date")])

    def _search(self, query: str, period: str | None, page: int) -> list[Any]:
        from ddgs.exceptions import DDGSException
        from lxml.etree import LxmlError  # type: ignore[import-untyped]

        try:
            return self._engine.search(query, timelimit=period, page=page) or []
        except (DDGSException, LxmlError):
            raise ServiceError("DuckDuckGo sent a page that the ddgs package cannot read. Try upgrading it.") from None

    def _says_nothing_found(self, is_news: bool) -> bool:
        return orjson.loads(self._last_body)["results"] == [] if is_news else _NOTHING_FOUND in self._last_body

    def request(self, method: str, url: str, **options: Any) -> SimpleNamespace:
        if self._service.url:
            url = self._service.url + urlsplit(url).path
        send = partial(self._browser.request, method, url, **options)
        reply = self._service.persist(lambda: as_browser(self._service.name, send))
        # It answers 202 both with a check for robots and, at times, when nothing was found.
        if reply.status != 200 and _NOTHING_FOUND not in reply.body:
            raise ServiceError(f"DuckDuckGo is refusing automated searches for now (HTTP {reply.status}).")
        self._last_body = reply.body
        return SimpleNamespace(status_code=200, content=reply.body, text=reply.body.decode(errors="replace"))
