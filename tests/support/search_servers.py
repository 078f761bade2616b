"""Every search provider on one loopback server, each in its own wire format.

    with SearchServer() as server:
        server.hits = [server.page("Title", "Text", "2026-03-01T12:00:00Z")]   # or a function of the query
        set_environment(monkeypatch, server.environment("searxng"))
        ...
        server.queries

No date filter is applied, as with a provider whose filter leaks.
"""

from datetime import datetime
from email.utils import format_datetime
from html import escape
from urllib.parse import quote

from delphic.evidence.providers import PROVIDERS, SEARCH_VARIABLES
from tests.support.web_server import Answer, WebServer

KEY = "key-of-the-loopback-search"
EARLY, LATE = "2025-12-01T12:00+00:00", "2026-06-01T12:00+00:00"
ARTICLE = "The whole article says a great deal more about the ferry than its snippet does. " * 8


def search_environment(url, provider):
    """Every provider is pointed at `url`, so that no mistake can reach a real one. Only `provider` has its key."""
    variables = {f"DELPHIC_{name.upper()}_URL": f"{url}/{name}" for name in PROVIDERS}
    variables |= dict.fromkeys(SEARCH_VARIABLES.values(), "") | {"DELPHIC_SEARXNG_URL": ""}
    if provider in SEARCH_VARIABLES:
        variables[SEARCH_VARIABLES[provider]] = f"{url}/searxng" if provider == "searxng" else KEY
    return variables


class SearchServer(WebServer):
    def __init__(self):
        super().__init__()
        self.hits = []
        self.queries = []
        self._pages = {}

    def environment(self, provider="searxng"):
        return search_environment(self.url, provider)

    def page(self, title, text, published=None, article=None):
        """A hit that links to this server. `fetch_page` refuses it unless a test replaces `pages.is_public`."""
        path = f"/pages/{len(self._pages)}"
        self._pages[path] = (
            f"<html><head><title>{escape(title)}</title></head><body><article><p>{escape(article or text)}</p></article></body></html>"  # noqa: E501
        )
        moment = published and datetime.fromisoformat(published)
        return {"url": self.url + path, "title": title, "text": text, "published": moment}

    def answer(self, request):
        if request.path in self._pages:
            return Answer(self._pages[request.path].encode())
        route, header, key = {
            "/tavily/search": (self._tavily, "Authorization", f"Bearer {KEY}"),
            "/serper/search": (self._serper, "X-API-KEY", KEY),
            "/serper/news": (self._serper, "X-API-KEY", KEY),
            "/brave/res/v1/web/search": (self._brave, "X-Subscription-Token", KEY),
            "/asknews/v1/news/search": (self._asknews, "Authorization", f"Bearer {KEY}"),
            "/searxng/search": (self._searxng, "Authorization", None),
            "/duckduckgo": (lambda _: Answer(b'<script>vqd="4-123";</script>'), "Authorization", None),
            "/duckduckgo/news.js": (self._duckduckgo_news, "Authorization", None),
            "/duckduckgo/html/": (self._duckduckgo_web, "Authorization", None),
        }.get(request.path, (super().answer, "Authorization", None))
        if request.headers.get(header) != key:
            return Answer({"detail": {"error": f"Invalid key {request.headers.get(header)}"}}, 401)
        return route(request)

    def _find(self, query, start, count, names, spell):
        """One page of hits under a provider's field names, without the fields that a hit lacks."""
        if not start:
            self.queries.append(query)
        found = self.hits(query) if callable(self.hits) else self.hits
        rows = [
            (hit.get("url"), hit.get("title"), hit.get("text"), hit.get("published") and spell(hit["published"]))
            for hit in found[start : start + count]
        ]
        return [{name: value for name, value in zip(names.split(), row, strict=True) if value} for row in rows]

    def _tavily(self, request):
        asked = request.json
        if asked["max_results"] > 20:
            return Answer({"detail": {"error": "max_results must be at most 20"}}, 400)
        dated = asked.get("topic") == "news"
        names = "url title content published_date"
        found = self._find(
            asked["query"], 0, asked["max_results"], names, lambda at: dated and format_datetime(at, True)
        )
        return {"query": asked["query"], "answer": None, "images": [], "results": found, "response_time": 0.5}

    def _serper(self, request):
        start = 10 * (request.json.get("page", 1) - 1)
        found = self._find(request.json["q"], start, 10, "link title snippet date", lambda at: f"{at:%b %d, %Y}")
        section = "news" if request.path.endswith("news") else "organic"
        return {"searchParameters": request.json, section: found, "credits": 1}

    def _brave(self, request):
        count, query = int(request.query["count"]), request.query["q"]
        if count > 20 or len(query) > 400 or len(query.split()) > 50:
            return Answer({"type": "ErrorResponse", "error": {"code": "VALIDATION"}}, 422)
        start = count * int(request.query.get("offset", 0))
        found = self._find(query, start, count, "url title description page_age", lambda at: f"{at:%Y-%m-%dT%H:%M:%S}")
        reply = {"type": "search", "query": {"original": query, "more_results_available": len(found) == count}}
        return reply | ({"web": {"type": "search", "results": found}} if found else {})

    def _searxng(self, request):
        if request.query.get("format") != "json":
            return Answer(b"<html>results</html>")
        start = 20 * (int(request.query.get("pageno", 1)) - 1)
        found = self._find(request.query["q"], start, 20, "url title content publishedDate", datetime.isoformat)
        results = [{"engine": "bing news", "publishedDate": None} | hit for hit in found]
        return {"query": request.query["q"], "results": results, "answers": [], "unresponsive_engines": []}

    def _asknews(self, request):
        start, count = int(request.query.get("offset", 0)), int(request.query["n_articles"])
        names = "article_url eng_title summary pub_date"
        found = self._find(request.query["query"], start, count, names, datetime.isoformat)
        return {"as_dicts": found, "as_string": None, "offset": start + len(found)}

    def _duckduckgo_news(self, request):
        if request.query.get("vqd") != "4-123":
            return Answer(status=403)
        start = int(request.query.get("s", 0))
        found = self._find(request.query["q"], start, 30, "url title excerpt date", lambda at: int(at.timestamp()))
        return {"results": [hit for hit in found if "date" in hit]}

    def _duckduckgo_web(self, request):
        found = self.hits(request.query["q"]) if callable(self.hits) else self.hits
        start = int(request.query.get("s", 0))
        results = [
            f'<div class="links_main result__body"><h2><a>{escape(hit.get("title", ""))}</a></h2>'
            f'<a href="//duckduckgo.com/l/?uddg={quote(hit["url"], safe="")}&amp;rut=1">{escape(hit.get("text", ""))}</a></div>'  # noqa: E501
            for hit in found[start : start + (15 if start else 10)]
            if "url" in hit
        ]
        nothing = '<div class="result__body"><div class="no-results">No results.</div></div>'
        return Answer(f"<html><body>{''.join(results) or nothing}</body></html>".encode())
