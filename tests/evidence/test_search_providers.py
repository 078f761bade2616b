import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda

from delphic.domain.errors import InputError, ServiceError
from delphic.domain.utc import end_of
from delphic.evidence.providers import PROVIDERS, SEARCH_VARIABLES, dates, from_retriever, hits, open_search
from tests.support.search_servers import KEY, SearchServer, search_environment
from tests.support.web_server import SILENCE, Answer, dead_url, set_environment, too_many

AS_OF = datetime(2026, 3, 5, tzinfo=UTC)
NOW = datetime(2026, 6, 15, 12, tzinfo=UTC)
KEYED = [name for name, variable in SEARCH_VARIABLES.items() if variable.endswith("KEY")]
every_provider = pytest.mark.parametrize("name", PROVIDERS)


@pytest.fixture
def server(monkeypatch):
    with SearchServer() as server:
        set_environment(monkeypatch, server.environment(None))
        yield server


@pytest.fixture
def search(server, monkeypatch):
    def run(name, query="rain", as_of=AS_OF, limit=5):
        set_environment(monkeypatch, server.environment(name))
        return open_search(name)(query, as_of=as_of, limit=limit)

    return run


@every_provider
def test_hits_are_read_with_their_dates_and_late_ones_are_left_to_the_gate(server, search, name):
    server.hits = [
        server.page("Früh", "Rain & wind", "2026-03-01T10:30Z"),
        server.page("Late", "x", "2026-04-01T09:00Z"),
    ]
    early, late = search(name, 'rain & "wind" #1 雨')
    assert server.queries == ['rain & "wind" #1 雨']
    assert (early.title, early.text, early.url) == ("Früh", "Rain & wind", server.hits[0]["url"])
    assert server.hits[0]["published"] <= early.published <= end_of("2026-03-01")
    assert late.published > AS_OF


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("tavily", "end_date", "2026-03-05"),
        ("serper", "tbs", "cdr:1,cd_min:1/1/2000,cd_max:03/05/2026"),
        ("brave", "freshness", "2000-01-01to2026-03-05"),
        ("asknews", "end_timestamp", "1772668800"),
        ("duckduckgo", "df", "2000-01-01..2026-03-05"),
    ],
)
def test_as_of_reaches_the_providers_filter(server, search, name, field, value):
    search(name)
    assert (server.requests[-1].json or server.requests[-1].query)[field] == value
    server.requests.clear()
    search(name, as_of=None)
    assert not any(field in (request.json or request.query) for request in server.requests)


@every_provider
def test_paging_fills_the_limit_and_goes_no_further(server, search, name):
    server.hits = [server.page(f"Hit {number}", "x", "2026-03-01T10:00Z") for number in range(90)]
    assert [hit.title for hit in search(name, limit=35)] == [f"Hit {n}" for n in range(20 if name == "tavily" else 35)]
    server.requests.clear()
    assert len(search(name, limit=10)) == 10
    assert len(server.requests) == (2 if name == "duckduckgo" else 1)


@every_provider
@pytest.mark.parametrize("as_of", [AS_OF, None])
def test_nothing_found_is_an_empty_list(search, name, as_of):
    assert search(name, as_of=as_of) == []


@every_provider
def test_missing_fields(server, search, name):
    server.hits = [{"title": "No address"}, {"url": f"{server.url}/bare"}]
    [hit] = search(name, as_of=None)
    assert (hit.url, hit.title, hit.text, hit.published) == (f"{server.url}/bare", "", "", None)


@every_provider
def test_hits_that_all_lack_an_address_are_a_failure(server, search, name):
    server.hits = [{"title": "No address", "published": AS_OF}]
    with pytest.raises(ServiceError):
        search(name)


@every_provider
def test_429_is_waited_out_or_reported(server, search, name):
    server.hits = [server.page("Hit", "x", "2026-03-01T10:00Z")]
    server.script += [too_many(), too_many()]
    assert len(search(name)) == 1
    server.script.append(too_many(600))
    with pytest.raises(ServiceError, match="try again in 600 s"):
        search(name)


@every_provider
@pytest.mark.parametrize("body", [{}, [], {"results": None}, b"", b"<html>Sign in to this network</html>"])
def test_a_strange_reply_is_a_failure_not_an_empty_list(server, search, name, body):
    server.script += [None] * (name == "duckduckgo") + [Answer(body)]
    with pytest.raises(ServiceError, match=f"(?i){name}"):
        search(name)


@every_provider
def test_a_dead_network(monkeypatch, name):
    with dead_url() as url:
        set_environment(monkeypatch, search_environment(url, name))
        with pytest.raises(ServiceError, match="could not be reached"):
            open_search(name)("rain", as_of=None, limit=5)


@every_provider
def test_a_silent_network(server, search, monkeypatch, name):
    monkeypatch.setattr(hits, "SECONDS", 0.2)
    server.script += [SILENCE] * 3
    with pytest.raises(ServiceError, match="did not answer within"):
        search(name, as_of=None)


@pytest.mark.parametrize("name", ["searxng", "duckduckgo"])
def test_a_proxy_is_used_and_a_senseless_one_is_reported(server, monkeypatch, name):
    with dead_url() as url:
        set_environment(monkeypatch, search_environment(url, name))
        set_environment(
            monkeypatch, {"http_proxy": server.url, "HTTP_PROXY": server.url, "no_proxy": "", "NO_PROXY": ""}
        )
        assert open_search(name)("rain", as_of=None, limit=5) == []
        assert server.queries == ["rain"]
        set_environment(monkeypatch, dict.fromkeys(["http_proxy", "HTTP_PROXY"], url.replace("http", "other")))
        with pytest.raises(ServiceError, match="could not be reached"):
            open_search(name)("rain", as_of=None, limit=5)


def test_a_search_that_never_returns_does_not_hold_up_the_exit():
    code = (
        "import threading; from delphic.evidence.providers import from_retriever\n"
        "class Stuck: invoke = lambda self, query: threading.Event().wait()\n"
        "from_retriever(Stuck(), seconds=0.05)('rain', as_of=None, limit=1)"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert "Stuck did not answer" in ended.stderr


@pytest.mark.parametrize("name", KEYED)
def test_a_refused_key_is_not_shown(server, monkeypatch, name):
    monkeypatch.setenv(SEARCH_VARIABLES[name], "wrong-key")
    with pytest.raises(ServiceError, match=r"HTTP 401.*Invalid key.*Check its key") as raised:
        open_search(name)("rain", as_of=None, limit=5)
    assert "wrong-key" not in f"{raised.value} {open_search(name)!r}"


def test_choosing_a_provider(server, monkeypatch):
    assert open_search("auto").name == "duckduckgo"
    for name, variable in reversed(SEARCH_VARIABLES.items()):
        with pytest.raises(InputError, match=variable):
            open_search(name)
        monkeypatch.setenv(variable, server.url if name == "searxng" else KEY)
        assert open_search("auto").name == name
    with pytest.raises(InputError, match="Did you mean 'tavily'"):
        open_search("tavili")
    monkeypatch.setenv("SEARXNG_URL", "searx")
    with pytest.raises(InputError, match="must start with http"):
        open_search("searxng")


def test_a_query_stays_words_and_within_limits(server, search):
    search("searxng", "!!g rain :fr <3 !news")
    search("brave", "word " * 500)
    assert server.queries == ["g rain fr 3 news", " ".join(["word"] * 50)]


def test_searxng_cut_off_or_without_json(server, search):
    server.script += [{"results": [], "unresponsive_engines": [["bing", "timeout"]]}, Answer(b"<html>", 403)]
    with pytest.raises(ServiceError, match="bing: timeout"):
        search("searxng")
    with pytest.raises(ServiceError, match=r"search\.formats"):
        search("searxng")


def test_duckduckgo_adds_web_pages_to_news_only_when_live(server, search):
    server.hits = [server.page("Page", "x"), server.page("News", "y", "2026-03-01T10:00Z")]
    assert [hit.title for hit in search("duckduckgo")] == ["News"]
    assert [(hit.title, bool(hit.published)) for hit in search("duckduckgo", as_of=None)] == [("News", 1), ("Page", 0)]
    server.script.append(Answer(status=403))
    assert [hit.title for hit in search("duckduckgo", as_of=None)] == ["Page", "News"]


@pytest.mark.parametrize("status", [200, 202])
def test_duckduckgos_check_for_robots_is_a_failure(server, search, status):
    server.script += [None, None, Answer(b'<html><div class="anomaly-modal__body">Ducks?</div></html>', status)]
    with pytest.raises(ServiceError, match=r"robots|automated"):
        search("duckduckgo", as_of=None)
    assert [request.path for request in server.requests] == ["/duckduckgo", "/duckduckgo/news.js", "/duckduckgo/html/"]


class Archive(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [
            Document(query, metadata={"source": "a.txt", "Title": "A", "Published": date(2026, 3, 1)}),
            Document("b", metadata={"link": "b", "source": "Wire", "publishedAt": 1772359200, "updated": "2026-04-02"}),
            Document("c"),
            Document("d"),
        ]


def test_any_retriever():
    search = from_retriever(Archive())
    assert search.name == "Archive"
    assert [(hit.text, hit.url, hit.title, hit.published) for hit in search("a", as_of=AS_OF, limit=3)] == [
        ("a", "a.txt", "A", end_of("2026-03-01")),
        ("b", "b", "", end_of("2026-04-02")),
        ("c", "", "", None),
    ]
    with pytest.raises(ServiceError, match="ZeroDivisionError"):
        from_retriever(RunnableLambda(lambda query: 1 / 0))("a", as_of=None, limit=3)
    with pytest.raises(InputError, match="retriever"):
        from_retriever(object())


@pytest.mark.parametrize(
    ("text", "latest"),
    [
        ("3 days ago", NOW - timedelta(days=2)),
        ("5 mins ago", NOW - timedelta(minutes=4)),
        ("3mo ago", NOW - timedelta(days=56)),
        *((text, NOW) for text in ["a year ago", "Yesterday", "last week", "2026", "2026-06-15", "2031-01-01"]),
        ("2025", "2025-12-31"),
        ("February 2024", "2024-02-29"),
        ("2025-12", "2025-12-31"),
        ("Mar 1, 2026", "2026-03-01"),
        ("03/04/2026", "2026-04-03"),
        ("13/04/2026", "2026-04-13"),
        ("04/13/2026", "2026-04-13"),
        ("2026-03-01T00:00:00", "2026-03-01"),
        ("Sun, 01 Mar 2026 00:00:00 GMT", "2026-03-01"),
        ("2026-03-01T00:00:00+09:00", "2026-03-01T14:59:59.999999Z"),
        ("2026-03-01T10:00:00Z", "2026-03-01T10:00Z"),
        ("2026-03-01T23:30-08:00", "2026-03-02T07:30Z"),
        (1772359200, "2026-03-01T10:00Z"),
        (1772359200000, "2026-03-01T10:00Z"),
        (20260301, "2026-03-01"),
        *((text, None) for text in [None, "", 0, "Mar 3", "recently", "1970-01-01T00:00:00Z", "0001-01-01", "3 m ago"]),
    ],
)
def test_a_date_is_read_as_the_latest_that_it_could_mean(monkeypatch, text, latest):
    monkeypatch.setattr(dates, "now", lambda: NOW)
    assert dates.latest_meaning(text) == (latest and end_of(latest))


@settings(derandomize=True, deadline=None)
@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2025, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
    st.sampled_from(["%Y", "%Y-%m", "%b %Y", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%B %d, %Y", "%Y-%m-%dT00:00:00"]),
)
def test_no_vague_date_is_read_as_earlier_than_the_truth(moment, pattern):
    assert moment <= dates.latest_meaning(moment.strftime(pattern)) <= end_of(f"{moment.year}-12-31")


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789-/:.,TZ+ Marchdysgo", max_size=25) | st.integers() | st.floats())
def test_any_value_is_a_past_moment_or_none(value):
    moment = dates.latest_meaning(value)
    assert moment is None or moment <= datetime.now(UTC)
