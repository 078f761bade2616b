"""Users' nodes: inserted, wrapped round ours, with state of their own, and in each shape that LangGraph takes."""

import asyncio
import json
import operator
from typing import Annotated

import numpy as np
import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from typing_extensions import TypedDict

from delphic import DelphicError, InputError, build_forecast_graph, forecast_graph, run_backtest
from delphic.graphs.forecast import forecast_nodes
from tests.support.questions import ferry, match

PAPER = {"preset": "infodelphi", "pool": "mean"}


def forecast(**keywords):
    return build_forecast_graph(**keywords).invoke(ferry(), context=PAPER)["forecast"]


def test_nodes_run_in_order_after_the_one_named_and_start_a_record_of_their_own(provider):
    def halve(state):
        return {"pooled": state["pooled"]["Yes"] / 2}

    graph = build_forecast_graph(after={"aggregate": [lambda state: {"pooled": 0.8}, halve, halve]})
    updates = list(graph.stream(ferry(), context=PAPER))
    assert [next(iter(one)) for one in updates[-6:-2]] == ["aggregate", "after_aggregate", "halve", "halve_2"]
    result = updates[-1]["record"]["forecast"]
    assert result.probabilities["Yes"] == 0.2
    assert result.setup != forecast().setup == forecast(after={"record": lambda state: None}).setup


@pytest.mark.parametrize("anchor", forecast_nodes)
def test_a_node_can_follow_any_other_and_may_return_the_whole_state(provider, anchor):
    seen = []
    result = forecast(after={anchor: lambda state: seen.append(1) or state})
    assert len(seen) == (2 if anchor in ("agent", "exchange") else 1)
    assert len(result.panel) == result.usage["calls"] == 6


def test_added_keys_come_in_reach_each_node_and_go_out(provider):
    class Mine(TypedDict, total=False):
        lean: float
        heard: Annotated[list[int], operator.add]

    agent = lambda state: {"panel": state["lean"], "heard": [state["agent"]]}  # noqa: E731
    graph = build_forecast_graph(nodes={"agent": agent}, state=Mine)
    result = graph.invoke(ferry(lean=0.3), context=PAPER)
    assert (result["forecast"].pooled["Yes"], result["heard"]) == (pytest.approx(0.3), [1, 2, 3] * 2)
    assert {"question", "lean"} <= graph.get_input_jsonschema()["properties"].keys()


def test_a_stock_node_can_be_wrapped(provider):
    def blind(state, stock):
        return stock(state | {"public": []})

    async def blind_async(state, stock):
        return await stock(state | {"public": []})

    async def blind_by_name(state, step):
        return await forecast_nodes["agent"](state | {"public": []}, step)

    for wrapper in blind, blind_async, blind_by_name:
        result = forecast(nodes={"agent": wrapper})
        assert {len(turn["evidence"]) for turn in result.panel} == {2} and result.usage["calls"] == 6


def test_a_runnable_or_a_graph_is_a_node(provider):
    class Inner(TypedDict, total=False):
        pooled: dict
        receipts: list
        scratch: str

    decide = lambda state: {"pooled": {"Yes": 0.6}, "scratch": "x"}  # noqa: E731
    inner = StateGraph(Inner).add_node("decide", decide).add_edge(START, "decide").compile()
    for node in RunnableLambda(lambda state: 0.6) | (lambda yes: {"pooled": yes}), inner:
        graph = build_forecast_graph(nodes={"aggregate": node})
        streamed = list(graph.stream(ferry(), context=PAPER))[-1]["record"]
        for result in streamed, asyncio.run(graph.ainvoke(ferry(), context=PAPER)):
            assert (result["forecast"].pooled["Yes"], result["forecast"].usage["calls"]) == (0.6, 6)
    assert "aggregate:decide" in graph.get_graph(xray=True).nodes


def test_a_node_gets_the_store_and_the_writer_and_may_return_a_command(provider):
    def decide(state, store, writer):
        writer("deciding")
        return Command(update={"pooled": store.get(("odds",), "ferry").value})

    store = InMemoryStore()
    store.put(("odds",), "ferry", {"Yes": 0.9})
    graph = build_forecast_graph(nodes={"aggregate": decide}, store=store)
    parts = list(graph.stream(ferry(), context=PAPER, stream_mode=["custom", "values"]))
    assert ("custom", "deciding") in parts and parts[-1][1]["forecast"].pooled["Yes"] == 0.9


@pytest.mark.parametrize("anchor", ["recall", "aggregate"])
def test_a_command_goes_where_it_says_and_nowhere_else(provider, anchor):
    graph = build_forecast_graph(after={anchor: lambda state: Command(update={"probabilities": 0.2}, goto="record")})
    finished = [next(iter(one)) for one in graph.stream(ferry(), context=PAPER)]
    assert finished[finished.index(anchor) :] == [anchor, f"after_{anchor}", "record"]


def test_a_node_can_send_the_run_back_once(provider):
    def again(state):
        return None if state.get("redone") else Command(update={"redone": True}, goto="route")

    assert forecast(after={"aggregate": again}, state={"redone": bool}).usage["calls"] == 9


def test_a_command_can_leave_for_the_parent(provider):
    child = build_forecast_graph(after={"route": lambda state: Command(graph=Command.PARENT, update={"skipped": True})})
    state = TypedDict("State", {"question": str, "skipped": bool})  # noqa: UP013
    graph = StateGraph(state).add_node("d", child).add_edge(START, "d").compile()
    assert graph.invoke({"question": "Snow?"}, context=PAPER)["skipped"] and not provider.seen


@pytest.mark.parametrize(
    "turn", [{"probabilities": {"Yes": 70, "No": 30}}, {"probabilities": {"Yes": np.float32(0.7)}}, np.float64(0.7)]
)
def test_an_agents_answer_is_taken_as_it_was_plainly_meant(provider, turn):
    result = forecast(nodes={"agent": lambda state: {"panel": [turn]}})
    assert result.probabilities["Yes"] == pytest.approx(0.7)
    assert [(one["round"], one["agent"]) for one in json.loads(json.dumps(result.panel))][2:4] == [(1, 3), (2, 1)]


def test_memory_given_as_text_reaches_the_agents(provider):
    forecast(nodes={"recall": lambda state: {"memory": ["Ferries run late.", {"kind": "tip", "text": "Ask why."}]}})
    assert all("Ferries run late." in call.prompt and "Ask why." in call.prompt for call in provider.seen)


@pytest.mark.parametrize(
    ("node", "update"),
    [
        ("agent", {"panel": [{"probabilities": {"yes": 0.7}}]}),
        ("agent", {"panel": [float("nan")]}),
        ("recall", {"memory": [7]}),
        ("research", {"documents": [{"body_of_text": "x"}]}),
        ("calibrate", {"probabilities": "likely"}),
        ("route", "done"),
    ],
)
def test_what_is_not_plain_names_its_node(provider, node, update):
    with pytest.raises(DelphicError, match=f"The node '{node}'"):
        forecast(nodes={node: lambda state: update})


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"after": {"agregate": print}}, "Did you mean 'aggregate'"),
        ({"interrupt_before": ["agregate"]}, "Did you mean 'aggregate'"),
        ({"checkpointr": 1}, "Did you mean 'checkpointer'"),
        ({"state": {"panel": list}}, "already in the graph's state"),
        ({"nodes": {"route": lambda state, stepp: {}}}, "Did you mean 'step'"),
    ],
)
def test_mistakes_in_building_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        build_forecast_graph(**keywords)


def test_a_graph_can_be_built_again_from_its_keywords(provider):
    graph = build_forecast_graph(after={"aggregate": lambda state: {"pooled": 0.25}}).with_config(tags=["copy"])
    assert forecast(**graph.keywords).pooled["Yes"] == 0.25 and not forecast_graph.keywords


def test_a_node_after_record_leaves_the_evidence_in_the_ledger(provider, tmp_path):
    results = run_backtest([match(0)], tmp_path / "run", ["infodelphi"], after={"record": lambda state: None})
    ledger = results.folder.ledger
    [entry] = ledger.entries()
    assert [document.id for document in ledger.evidence(entry.evidence_key)] == ["d0", "d1", "d2", "d3"]
