from datetime import timedelta

import pytest

from delphic.domain.errors import InputError, ServiceError
from delphic.sources.markets import list_open, manifold, read_market
from tests.support.market_servers import CLOSES
from tests.support.markets import SETTLED, ask, every_venue, titles, untimed, without
from tests.support.web_server import Answer, too_many


@every_venue
def test_listing_pages_up_to_the_limit(server, venue, monkeypatch):
    monkeypatch.setattr(manifold, "_PAGE_SIZE", 2)
    server.page_size = 2
    assert list_open(venue, limit=9).cases == []
    added = [server.add(venue, f"Q{number}") for number in range(5)]
    listed = list_open(venue, limit=9)
    assert (titles(listed), listed.problems) == ([market.title for market in added], [])
    assert untimed(listed.cases[0].question) == untimed(ask(added[0]))
    server.requests.clear()
    assert titles(list_open(venue, limit=2)) == ["Q0", "Q1"]
    assert len(server.requests) == (3 if venue == "manifold" else 1)


@every_venue
def test_listing_stops_when_a_page_repeats(server, venue, monkeypatch):
    monkeypatch.setattr(manifold, "_PAGE_SIZE", 2)
    server.page_size = 2
    for number in range(5):
        server.add(venue, f"Q{number}")
    first_page = server._page
    monkeypatch.setattr(server, "_page", lambda listed, start, *rest: first_page(listed, 0, *rest))
    listed = list_open(venue, limit=9)
    assert (titles(listed), listed.problems) == (["Q0", "Q1"], [])


@every_venue
def test_filters(server, venue):
    server.add(venue, "Rain soon?", closes=CLOSES - timedelta(days=9), volume=10)
    server.add(venue, "Snow later?", volume=5000)
    server.add(venue, "Overdue?", closes=SETTLED, volume=0)
    assert titles(list_open(venue, limit=9, search="snow")) == ["Snow later?"]
    soon = list_open(venue, limit=9, closes_before=CLOSES - timedelta(days=1))
    assert (titles(soon), soon.skipped) == (["Rain soon?"], {"past its close": 1})
    if venue == "metaculus":
        list_open(venue, limit=1, tournament="minibench")
        assert server.requests[-1].query["tournaments"] == "minibench"
    else:
        assert titles(list_open(venue, limit=9, min_volume=100)) == ["Snow later?"]
    with pytest.raises(InputError, match="cannot filter by"):
        list_open(venue, limit=9, min_volume=1, tournament="minibench")


@every_venue
def test_429_is_waited_out_and_a_strange_reply_is_a_failure(server, venue):
    market = server.add(venue)
    server.script += [too_many(), Answer(status=503, headers={"Retry-After": 0})]
    assert ask(market).question == market.title
    for answer in too_many(600), Answer({"renamed": []}), Answer(b"<html>"), Answer(None):
        for call in lambda: list_open(venue, limit=5), lambda: read_market(market.url):
            server.script.append(answer)
            with pytest.raises(ServiceError, match=f"(?i){venue}"):
                call()


@every_venue
def test_a_bad_record_or_a_late_failure_does_not_cost_the_rest(server, venue):
    for title in "Good", "", "Also good":
        server.add(venue, title)
    listed = list_open(venue, limit=9)
    assert (titles(listed), len(listed.problems)) == (["Good", "Also good"], 1)
    server.page_size = 3 if venue == "manifold" else 1
    server.script += [None] * (2 if venue == "manifold" else 1) + [too_many(600)]
    cut = list_open(venue, limit=9)
    assert titles(cut) == ["Good"]
    assert "429" in cut.problems[0]


@every_venue
def test_a_record_without_its_fields_is_a_problem_beside_the_others(server, venue):
    for title in "Broken", "Good":
        server.add(venue, title)
    is_first = lambda record: {record.get("id"), record.get("ticker")} & {"1000", 1000, "m1", "KX-1-1000"}  # noqa: E731
    server.edit = lambda record: without("outcomes", "status", "isResolved")(record) if is_first(record) else record
    listed = list_open(venue, limit=9)
    assert titles(listed) == ["Good"]
    assert "it lacks" in listed.problems[0]
