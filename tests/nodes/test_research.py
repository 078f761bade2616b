"""Searching, markets, and the loop that resolves and learns by itself."""

import re
from datetime import UTC, datetime

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda

from delphic import build_forecast_graph, forecast_graph, run_backtest
from delphic.backtest.arms import arms_of
from tests.support.market_servers import MarketServer
from tests.support.provider import LESSON
from tests.support.questions import ferry, match, read_lines, write_lines
from tests.support.web_server import set_environment


@pytest.fixture
def markets(monkeypatch):
    with MarketServer() as server:
        set_environment(monkeypatch, server.environment())
        yield server


def queries_from_factors(seen):
    """A model that searches for each factor that it is shown."""
    if seen.purpose == "queries":
        return {"queries": ["latest news", *re.findall(r"^- weigh.*?: (.*)", seen.prompt, re.MULTILINE)]}
    return None


def test_a_live_question_is_researched_in_at_most_eight_calls(provider, web, cli):
    provider.script = lambda seen: {"queries": ["one", "two", "one"]} if seen.purpose == "queries" else None
    ran = cli("forecast", "Will the marrow sail?")
    assert "Searched searxng with 2 queries, and found 3" in ran.out
    assert sorted(web.queries) == ["one", "two"] and len(provider.seen) <= 8
    assert any("whole article" in call.prompt for call in provider.asked("forecast"))


def test_a_past_question_sees_only_dated_hits_and_no_fresh_page(provider, web):
    question = ferry(evidence=[], as_of="2026-03-01")
    result = forecast_graph.invoke(question, context={"public_ratio": 1})["forecast"]
    assert {name: result["research"][name] for name in ("found", "late", "undated")} == {
        "found": 1,
        "late": 1,
        "undated": 1,
    }
    assert "weaker proof" in result["notes"][0]
    prompts = " ".join(call.prompt for call in provider.seen)
    assert "an early snippet" in prompts and not re.search("LATE|UNDATED|whole article", prompts)

    web.hits = []
    assert forecast_graph.invoke(question, context={"public_ratio": 1})["forecast"]["sources"] == result["sources"]


def test_auto_searches_only_without_evidence_and_a_named_provider_always(provider, web):
    assert forecast_graph.invoke(ferry())["forecast"]["research"] is None and not web.queries
    assert len(forecast_graph.invoke(ferry(), context={"search": "searxng"})["forecast"]["sources"]) == 12 + 3


def test_a_failed_search_is_an_error_that_says_what_to_do(provider, cli):
    ran = cli("forecast", "Will it sail?", status=1)
    assert "Every search on duckduckgo failed" in ran.err and "--set search=none" in ran.err
    assert not provider.asked("forecast")


def test_a_search_that_partly_fails_or_finds_nothing_says_which(provider):
    def retrieve(query):
        if query == "bad":
            raise RuntimeError("index offline")
        return []

    provider.script = lambda seen: {"queries": ["good", "bad"]} if seen.purpose == "queries" else None
    result = build_forecast_graph(search=RunnableLambda(retrieve)).invoke("Will it sail?")["forecast"]
    assert result["research"]["found"] == 0 and "index offline" in result["notes"][0]


def test_a_second_pass_searches_for_factors_without_evidence(provider):
    asked = []
    retriever = RunnableLambda(lambda query: asked.append(query) or [Document("The weather forecast is calm.")])
    factors = [
        {"id": name, "kind": "factor", "name": name, "text": "t"} for name in ("Weather forecast", "Strike risk")
    ]
    graph = build_forecast_graph(search=retriever, nodes={"recall": lambda state: {"memory": factors}})
    graph.invoke("Will it sail?", context={"second_pass": True})
    assert asked[1:] == ["Strike risk Will it sail?"] and len(provider.asked("queries")) == 1


def test_a_backtest_searches_only_when_asked_and_its_arms_share_the_results(provider, web, tmp_path):
    rows = [match(0, evidence=[])]
    run_backtest(rows, tmp_path / "frozen", ["default"])
    assert not web.queries
    run_backtest(rows, tmp_path / "searched", arms_of(["default", "base"], {"search": "auto"}))
    assert len(web.queries) == 1
    assert [line["sources"][0]["title"] for line in read_lines(tmp_path / "searched" / "forecasts.jsonl")] == [
        "Early"
    ] * 2


def test_collected_evidence_is_a_frozen_benchmark(provider, web, cli, tmp_path):
    bare = write_lines(tmp_path / "bare.jsonl", [match(0, evidence=[]), ferry(evidence=[])])
    ran = cli("evidence", "collect", bare, "--out", tmp_path / "frozen.jsonl")
    assert f"Paid for {len(provider.seen)} calls" in ran.err
    assert [len(row["evidence"]) for row in read_lines(tmp_path / "frozen.jsonl")] == [1, 3]
    assert not provider.asked("forecast")
    [summary] = cli("backtest", tmp_path / "frozen.jsonl", "--out", tmp_path / "run", "--preset", "cot", "--json").lines
    assert summary["arms"]["cot"]["n"] == 1
    assert [len(call.documents) for call in provider.asked("forecast")] == [1, 3]


def test_from_a_market_to_a_lesson_that_directs_the_next_search(provider, web, markets, cli, spawn):
    provider.script = queries_from_factors
    venues = "polymarket", "kalshi", "manifold"
    *first, later = (markets.add(venue, match(number)["question"]) for number, venue in enumerate(venues))
    for market in first:
        [line] = cli("forecast", market.url, "--json").lines
        assert "price" in [ingredient["name"] for ingredient in line["blend"]["ingredients"]]
    assert "2 open question(s); 0 resolved" in cli("sync").out

    for market in first:
        market.resolve("Yes", datetime.now(UTC))
    web.queries.clear()
    both = [spawn("sync"), spawn("sync")]
    assert [(process.communicate(), process.returncode)[1] for process in both] == [0, 0]
    assert (len(provider.asked("diagnose")), len(web.queries)) == (2, 4)
    assert "2 resolved" in cli("history").out

    assert not any(LESSON in query for query in web.queries)
    cli("forecast", later.url)
    assert any(LESSON in query for query in web.queries)


def test_listed_markets_can_be_forecast_and_a_past_date_drops_the_price(markets, cli, tmp_path):
    market = markets.add("manifold", price=0.8)
    (tmp_path / "open.jsonl").write_text(cli("markets", "manifold").out)
    [line] = cli("forecast", tmp_path / "open.jsonl", "--preset", "prior", "--json").lines
    assert line["probabilities"]["Yes"] == pytest.approx(0.8, abs=0.02)
    [line] = cli("forecast", market.url, "--preset", "prior", "--as-of", "2026-01-01", "--json").lines
    assert line["probabilities"]["Yes"] == 0.5


def test_collecting_keeps_a_history_and_freezes_no_figure_drawn_from_it(provider, web, cli, tmp_path):
    history = [[f"2026-03-{day:02}", day] for day in range(1, 20)]
    asked = {"question": "How high?", "kind": "numeric", "as_of": "2026-03-10", "history": history}
    cli("evidence", "collect", write_lines(tmp_path / "bare.jsonl", [asked]), "--out", tmp_path / "frozen.jsonl")
    assert read_lines(tmp_path / "frozen.jsonl")[0]["history"] == history
    cli("forecast", tmp_path / "frozen.jsonl", "--as-of", "2026-03-15", "--preset", "cot")
    assert "Latest value: 14" in provider.asked("forecast")[-1].prompt
