from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphic.domain.errors import InputError, ServiceError
from delphic.domain.question import Question
from delphic.domain.utc import now
from delphic.sources.markets import read_market
from delphic.sources.markets.metaculus import Rejected, has_forecast_since, submit, within_bounds
from tests.support.market_servers import MarketServer
from tests.support.web_server import HANG_UP, Answer, dead_url, set_environment, too_many

LIKELY = {"Yes": 0.7, "No": 0.3}


@pytest.fixture
def server(monkeypatch):
    with MarketServer() as server:
        set_environment(monkeypatch, server.environment())
        yield server


@pytest.fixture
def question(server):
    return read_market(server.add("metaculus").url).cases[0].question


def posts(server):
    return sum(request.method == "POST" for request in server.requests)


@pytest.mark.parametrize(("yes", "sent"), [(0.7, 0.7), (1, 0.999), (0, 0.001)])
def test_a_forecast_is_posted_under_the_questions_id(server, question, yes, sent):
    assert not has_forecast_since(question, now())
    started = now()
    submit(question, {"No": 1 - yes, "Yes": yes})
    assert [(one["question"], one["probability_yes"]) for one in server.forecasts] == [(1000, sent)]
    assert has_forecast_since(question, started)
    assert not has_forecast_since(question, started + timedelta(hours=1))


def test_options_are_sent_as_metaculus_spells_them(server):
    market = server.add("metaculus", options={"0": 0.5, "1 ": 0.3, "2": 0.2})
    question = read_market(market.url).cases[0].question
    submit(question, {"0": 1, "1": 0, "2": 0})
    assert server.forecasts[0]["probability_yes_per_category"] == {"0": 0.998, "1 ": 0.001, "2": 0.001}
    market.options["3"] = 0.1
    with pytest.raises(Rejected, match="options have changed"):
        submit(question, {"0": 1, "1": 0, "2": 0})


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=2, max_size=200).filter(any))
def test_bounds_hold_and_order_is_kept(values):
    bounded = list(within_bounds(dict(enumerate(values))).values())
    assert all(0.001 <= value <= 0.999 for value in bounded)
    assert sum(bounded) == pytest.approx(1, abs=1e-6)
    assert [after for _, after in sorted(zip(values, bounded, strict=True))] == sorted(bounded)


def test_a_429_did_not_land_and_is_tried_again(server, question):
    server.script += [None, too_many()]
    submit(question, LIKELY)
    assert (posts(server), len(server.forecasts)) == (2, 1)


@pytest.mark.parametrize("answer", [HANG_UP, Answer(status=502, headers={"Retry-After": 0}), "landed"])
def test_an_unknown_fate_is_not_retried_and_can_be_settled(server, question, answer):
    started = now()
    server.lose_next_receipt = landed = answer == "landed"
    server.script += [None, None if landed else answer]
    with pytest.raises(ServiceError) as raised:
        submit(question, LIKELY)
    assert not isinstance(raised.value, Rejected)
    assert posts(server) == 1
    assert has_forecast_since(question, started) == landed


@pytest.mark.parametrize(
    "script",
    [[HANG_UP], [Answer({})], [None, too_many(600)], [None, Answer({"code": "api_forecasting_not_enabled"}, 403)]],
)
def test_what_certainly_did_not_land_is_rejected(server, question, script):
    server.script += script
    with pytest.raises(Rejected):
        submit(question, LIKELY)
    assert server.forecasts == []


def test_a_closed_question_a_wrong_token_and_a_dead_network_are_rejected(server, question, monkeypatch):
    server.markets[0].resolve("Yes")
    with pytest.raises(Rejected, match="already closed"):
        submit(question, LIKELY)
    monkeypatch.setenv("METACULUS_TOKEN", "wrong-token")
    with pytest.raises(Rejected, match=r"Invalid Token \*\*\*"):
        submit(question, LIKELY)
    with dead_url() as url, pytest.raises(Rejected, match="could not be reached"):
        monkeypatch.setenv("DELPHIC_METACULUS_URL", url)
        submit(question, LIKELY)


def test_bad_input_posts_nothing(server, question, monkeypatch):
    for probabilities in {"Yes": 0.7}, {"Yes": 65.5, "No": 34.5}, {"Yes": float("nan"), "No": 1}, {"Yes": 0, "No": 0}:
        with pytest.raises(InputError):
            submit(question, probabilities)
    with pytest.raises(InputError, match="not read from Metaculus"):
        submit(Question(question="Rain?"), LIKELY)
    monkeypatch.delenv("METACULUS_TOKEN")
    with pytest.raises(InputError, match="METACULUS_TOKEN"):
        submit(question, LIKELY)
    assert posts(server) == 0


def test_a_reply_without_our_forecasts_settles_nothing(server, question):
    server.edit = lambda record: {name: value for name, value in record.items() if name != "my_forecasts"}
    with pytest.raises(ServiceError, match="my_forecasts"):
        has_forecast_since(question, now())
