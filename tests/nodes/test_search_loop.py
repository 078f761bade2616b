"""`research=loop`, and the links in a question's rules."""

import re

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from delphic import build_forecast_graph, forecast_graph
from delphic.domain.errors import ForecastError
from delphic.evidence import pages
from delphic.evidence.links import links_in
from delphic.graphs.search_loop import loop_nodes
from tests.support.provider import Raw
from tests.support.questions import ferry, match, read_lines, write_lines
from tests.support.search_servers import EARLY

IS_PUBLIC = pages.is_public
LOOP = {"research": "loop", "memory": "none", "public_ratio": 1, "rounds": 1}
POOL = [
    {"id": "wind", "text": "Gales are forecast. " + "The harbour is quiet. " * 60 + "DEEP in the report."},
    {"id": "crew", "text": "The crew is on strike."},
    {"id": "cake", "text": "A recipe."},
    {"id": "late", "text": "LATE gales kept it in port.", "published": "2026-04-01"},
]


def moves(*planned):
    def script(seen):
        if seen.purpose != "investigate":
            return None
        taken = len(re.findall(r"^\d+\. (?:search|read) ", seen.prompt, re.MULTILINE))
        move = planned[taken] if taken < len(planned) else "finish "
        if isinstance(move, Raw):
            return move
        return {"summary": f"summary-{taken}", "action": move.split()[0], "target": move.partition(" ")[2]}

    return script


def forecast(question, graph=forecast_graph, **settings):
    return graph.invoke(question, context=LOOP | settings)["forecast"]


def test_a_loop_searches_and_reads_a_frozen_pool_behind_the_time_gate(provider):
    provider.script = moves("search gales", "read wind", "search strike")
    result = forecast(ferry(evidence=POOL, as_of="2026-03-01"))
    first, hits, reading, last = (call.prompt for call in provider.asked("investigate"))
    assert "2026-03-01 (Sunday)" in first and "<document>" not in first
    assert "Gales" in hits and len(hits) < len(reading) and "DEEP" in reading
    assert "summary-2" in last and "summary-1" not in last and "DEEP" not in last
    assert {source["id"] for source in result["sources"]} == {"summary", "wind", "crew"}
    assert "summary-3" in provider.asked("forecast")[0].prompt
    assert not any("LATE" in call.prompt for call in provider.seen)
    assert result["research"] is None and any("2 of 3 documents" in note for note in result["notes"])
    assert result["usage"]["calls"] == len(provider.seen) == len(result["receipts"])


def test_a_loop_on_the_web_sees_only_dated_hits_of_a_past_date(provider, web):
    provider.script = moves("search one", "read d1", "search two")
    result = forecast(ferry(evidence=[], as_of="2026-03-01"))
    prompts = " ".join(call.prompt for call in provider.seen)
    assert "an early snippet" in prompts and not re.search("LATE|UNDATED|whole article", prompts)
    assert result["research"]["queries"] == ["one", "two"] and "weaker proof" in result["notes"][0]


def test_a_live_rerun_takes_the_same_steps_without_paying(provider, web):
    first = forecast(ferry(evidence=[]), research_steps=2)
    assert forecast(ferry(evidence=[]), research_steps=2)["sources"] == first["sources"]
    assert len(provider.asked("investigate")) == 3


@pytest.mark.parametrize("steps", [1, 30])
def test_a_model_that_never_finishes_is_stopped_by_the_steps(provider, steps):
    forecast(ferry(), research_steps=steps)
    assert len(provider.asked("investigate")) == steps + 1


def test_it_is_also_stopped_by_the_tokens(provider):
    result = forecast(ferry(), research_steps=30, research_tokens=2500)
    spent = [
        one["input_tokens"] + one["output_tokens"] for one in result["receipts"] if one["purpose"] == "investigate"
    ]
    assert len(spent) > 2 and sum(spent) <= 2500
    assert len(result["sources"]) == 12  # Its queries matched nothing.


@pytest.mark.parametrize("bad", ["read late", "read a-page-that-was-never-listed", Raw("no JSON")])
def test_a_bad_step_ends_the_loop_and_keeps_what_was_found(provider, bad):
    provider.script = moves("search gales", bad)
    result = forecast(ferry(evidence=POOL, as_of="2026-03-01"))
    assert any("Research stopped after 1 step" in note for note in result["notes"])
    assert [source["id"] for source in result["sources"]] == ["wind"]


def test_a_loop_whose_searches_all_fail_is_an_error(provider):
    provider.script = moves("search gales")
    with pytest.raises(ForecastError, match="Every search"):
        forecast(ferry(evidence=[]))


def test_with_nothing_to_search_there_is_no_loop(provider):
    forecast(ferry(evidence=[]), search="none")
    assert not provider.asked("investigate")


def test_the_loop_is_drawn_can_be_interrupted_and_comes_before_users_nodes(provider):
    assert {f"search_loop:{name}" for name in loop_nodes} <= forecast_graph.get_graph(xray=True).nodes.keys()

    def only_first(state):
        return {"documents": state["documents"][:1]}

    provider.script = moves("search gales", "read wind")
    graph = build_forecast_graph(
        after={"research": only_first}, checkpointer=InMemorySaver(), interrupt_before=["read_document"]
    )
    thread = {"configurable": {"thread_id": "1"}}
    graph.invoke(ferry(evidence=POOL), thread, context=LOOP)
    assert len(provider.seen) == 2
    result = graph.invoke(None, thread)["forecast"]
    assert [source["id"] for source in result["sources"]] == ["summary"]
    assert len(provider.asked("investigate")) == 3 and result["usage"]["calls"] == len(provider.seen)


def test_a_backtest_compares_one_pass_with_a_loop_and_learns_without_the_web(provider, web, cli, tmp_path):
    provider.script = moves("search report 2")
    questions = write_lines(tmp_path / "season.jsonl", [match(number) for number in range(9)])
    cli("backtest", questions, "--out", tmp_path / "run", "--preset", "foco", "--sweep", "research=pass,loop")
    assert len(provider.asked("investigate")) == 18 and not web.queries
    cli("report", tmp_path / "run", "--out", tmp_path / "report.html")


def test_a_loop_can_collect_evidence(provider, web, cli, tmp_path):
    questions, out = write_lines(tmp_path / "season.jsonl", [match(0, evidence=[])]), tmp_path / "frozen.jsonl"
    cli("evidence", "collect", questions, "--set", "research=loop", "--out", out)
    assert any("an early snippet" in one["text"] for one in read_lines(out)[0]["evidence"])


@pytest.mark.parametrize("research", ["pass", "loop"])
def test_only_a_live_run_reads_the_links_in_the_rules(provider, web, nowhere, research):
    source = web.page("Port", "", EARLY, "The port authority lists every SAILING of the week on this page. " * 8)
    question = ferry(evidence=[], description=f"By [the port]({source['url']}), or else {nowhere}/gone.")
    forecast(question | {"as_of": "2026-03-01"}, research=research, research_steps=1)
    assert not any("SAILING" in call.prompt for call in provider.seen)
    result = forecast(question, research=research, research_steps=1)
    assert "SAILING" in provider.asked("forecast")[-1].prompt
    assert f"A link in the rules could not be read: {nowhere}/gone" in result["notes"]


def test_a_link_to_a_local_address_is_refused(provider, web, monkeypatch):
    monkeypatch.setattr(pages, "is_public", IS_PUBLIC)
    source = web.page("Port", "", EARLY, "A PRIVATE page. " * 40)
    result = forecast(ferry(evidence=[], description=source["url"]), research="pass")
    assert not any("PRIVATE" in call.prompt for call in provider.seen)
    assert any("could not be read" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("rules", "links"),
    [
        ("See https://a.test/x. Or (https://a.test/x#top), too!", ["https://a.test/x"]),
        ("[wiki](https://a.test/Mercury_(planet)).", ["https://a.test/Mercury_(planet)"]),
        ('<a href="https://a.test/?a=1&amp;b=2">here</a>', ["https://a.test/?a=1&b=2"]),
        (r"**https://a.test/a\_b** or www.b.test/c", ["https://a.test/a_b", "https://www.b.test/c"]),
        ("ftp://a.test, and no other", []),
        (" ".join(f"http://a.test/{n}" for n in range(9)), [f"http://a.test/{n}" for n in range(4)]),
    ],
)
def test_links_are_found_as_people_write_them(rules, links):
    assert links_in(rules) == links
