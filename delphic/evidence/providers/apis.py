"""The providers with a JSON API.

langchain-community's wrappers for these set no timeout, and most drop the date of a hit, so each is called directly.
Where only a provider's news index carries dates, a past-dated search uses that index.
"""

import html
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from delphic.domain.errors import ServiceError
from delphic.domain.utc import now
from delphic.evidence.providers import hits
from delphic.evidence.providers.hits import MAX_PAGES, SINCE, Hit
from delphic.system.http import Record, Service, StatusError, paged, quotable
from delphic.system.pacing import Rate

_ASKNEWS_WINDOW = timedelta(days=60)
# That of its free plan, which tournament bots are given.
_ASKNEWS_RATES = {"GET": Rate(1, 10)}


def tavily(key: str, query: str, as_of: datetime | None, limit: int) -> Iterator[Hit]:
    api = Service("Tavily", "https://api.tavily.com", {"Authorization": f"Bearer {key}"}, hits.SECONDS)
    past = {"topic": "news", "start_date": SINCE, "end_date": f"{as_of:%Y-%m-%d}"} if as_of else {}
    fields = {"query": query, "max_results": min(limit, 20), "include_published_date": True}
    for hit in api.post("/search", fields | past)["results"]:
        yield Hit(hit.get("url"), hit.get("title"), hit.get("content"), [hit.get("published_date")])


def serper(key: str, query: str, as_of: datetime | None, limit: int) -> Iterator[Hit]:
    api = Service("Serper", "https://google.serper.dev", {"X-API-KEY": key}, hits.SECONDS)
    path, field = ("/news", "news") if as_of else ("/search", "organic")
    period = f"cdr:1,cd_min:1/1/{SINCE[:4]},cd_max:{as_of:%m/%d/%Y}" if as_of else None

    def fetch(page: int | None) -> tuple[list[Record], Any]:
        found = api.post(path, {"q": query, "tbs": period, "page": page})[field]
        # Every page costs a credit, and Google's pages of ten often hold only eight or nine links.
        return found, limit > 10 * (page or 1) and (page or 1) + 1

    for hit in paged(api.name, fetch, "link", MAX_PAGES):
        yield Hit(hit.get("link"), hit.get("title"), hit.get("snippet"), [hit.get("date")])


def brave(key: str, query: str, as_of: datetime | None, limit: int) -> Iterator[Hit]:
    api = Service("Brave", "https://api.search.brave.com", {"X-Subscription-Token": key}, hits.SECONDS)
    params = {"q": query, "count": min(limit, 20), "text_decorations": False}
    period = f"{SINCE}to{as_of:%Y-%m-%d}" if as_of else None

    def fetch(page: int | None) -> tuple[list[Record], Any]:
        reply = api.get("/res/v1/web/search", params | {"freshness": period, "offset": page})
        more = reply["query"].get("more_results_available") and page != 9
        # With nothing found, the section is left out.
        return reply["web"]["results"] if reply.get("web") else [], more and (page or 0) + 1

    for hit in paged(api.name, fetch, "url", MAX_PAGES):
        text = html.unescape("\n".join([hit.get("description") or "", *(hit.get("extra_snippets") or [])]))
        yield Hit(hit.get("url"), html.unescape(hit.get("title") or ""), text, [hit.get("page_age") or hit.get("age")])


def searxng(url: str, query: str, as_of: datetime | None, limit: int) -> Iterator[Hit]:
    api = Service("SearXNG", url.rstrip("/").removesuffix("/search"), seconds=hits.SECONDS)

    def fetch(page: int | None) -> tuple[list[Record], Any]:
        try:
            reply = api.get("/search", {"q": query, "format": "json", "categories": "general,news", "pageno": page})
        except StatusError as error:
            if error.status == 403:
                raise ServiceError(f"{error} Add json to search.formats in its settings.yml.") from None
            raise
        # It answers 200 even when it is cut off from the engines that it asks.
        if not page and not reply["results"] and (failed := reply.get("unresponsive_engines")):
            causes = quotable("; ".join(": ".join(engine) for engine in failed))
            raise ServiceError(f"SearXNG found nothing, and its engines failed: {causes}.")
        return reply["results"], len(reply["results"]) >= 10 and (page or 1) + 1

    for hit in paged(api.name, fetch, "url", MAX_PAGES):
        yield Hit(hit.get("url"), hit.get("title"), hit.get("content"), [hit.get("publishedDate")])


def asknews(key: str, query: str, as_of: datetime | None, limit: int) -> Iterator[Hit]:
    headers = {"Authorization": f"Bearer {key}"}
    api = Service("AskNews", "https://api.asknews.app", headers, hits.SECONDS, _ASKNEWS_RATES)
    params: Record = {"query": query, "n_articles": min(limit, 10), "return_type": "dicts", "method": "nl"}
    if as_of:
        end = min(as_of, now())
        start = end - _ASKNEWS_WINDOW
        params |= {"historical": True, "start_timestamp": int(start.timestamp()), "end_timestamp": int(end.timestamp())}
    else:
        params["strategy"] = "news knowledge"

    def fetch(offset: int | str | None) -> tuple[list[Record], Any]:
        reply = api.get("/v1/news/search", params | {"offset": offset})
        found = reply["as_dicts"] or []
        return found, len(found) == params["n_articles"] and reply.get("offset")

    for hit in paged(api.name, fetch, "article_url", MAX_PAGES):
        text = "\n".join(hit.get("key_points") or []) or hit.get("summary")
        yield Hit(hit.get("article_url"), hit.get("eng_title") or hit.get("title"), text, [hit.get("pub_date")])
