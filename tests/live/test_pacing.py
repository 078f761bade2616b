from concurrent.futures import ThreadPoolExecutor

import pytest

from delphic.domain.errors import InputError
from delphic.evidence.providers import open_search
from tests.support.search_servers import SearchServer
from tests.support.web_server import Answer, set_environment


@pytest.fixture
def web(monkeypatch):
    with SearchServer() as web:
        web.hits = [web.page("News", "a snippet", "2026-01-01T12:00:00Z")]
        yield web


def test_asknews_gets_one_search_in_ten_seconds_however_many_wait(web, clock, monkeypatch):
    set_environment(monkeypatch, web.environment("asknews"))
    monkeypatch.delenv("DELPHIC_ASKNEWS_RATE")
    answer, served = web.answer, [float("-inf")]

    def limited(request):
        if clock.monotonic() - served[-1] < 10:
            return Answer(status=429)
        served.append(clock.monotonic())
        return answer(request)

    web.answer, search = limited, open_search("asknews")
    with ThreadPoolExecutor(20) as pool:
        found = list(pool.map(lambda number: search(f"query {number}", as_of=None, limit=1), range(20)))
    assert all(found) and len(web.requests) == 20
    assert served[-1] - served[1] < 200


def test_a_misspelt_rate_is_named(web, monkeypatch):
    set_environment(monkeypatch, web.environment("asknews") | {"DELPHIC_ASKNEWS_RATE": "fast"})
    with pytest.raises(InputError, match="DELPHIC_ASKNEWS_RATE is 'fast'"):
        open_search("asknews")("query", as_of=None, limit=1)


def test_tavily_is_asked_for_dates(web, monkeypatch):
    set_environment(monkeypatch, web.environment("tavily"))
    open_search("tavily")("query", as_of=None, limit=1)
    assert web.requests[0].json["include_published_date"] is True
