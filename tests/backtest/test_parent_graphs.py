"""Arms that are LangGraph graphs of the user's own, or have a checkpointer."""

from typing import TypedDict

import pytest
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from delphic import Arm, DelphicError, Settings, build_forecast_graph, run_backtest
from tests.support.questions import match, read_lines

SEASON = [match(number, number * 4) for number in range(5)]


def with_a_critic(**options):
    """A parent graph, whose own node calls a model."""
    model = ChatOpenAI(model="gpt-4o-mini", max_tokens=100)
    parent = StateGraph(TypedDict("State", dict.fromkeys(["id", "question", "as_of", "forecast"], object)))
    parent.add_sequence([("delphic", build_forecast_graph()), ("critic", lambda _: model.invoke("No? " * 9000) and {})])
    return Arm("own", Settings(preset="cot"), graph=parent.add_edge(START, "delphic").compile(**options))


@pytest.mark.parametrize("options", [{}, {"checkpointer": InMemorySaver()}])
def test_the_calls_of_a_parent_graph_are_counted(provider, tmp_path, options):
    summary = run_backtest(SEASON, tmp_path, [with_a_critic(**options)]).summary
    assert (summary["arms"]["own"]["n"], summary["spend"]["calls"], len(provider.seen)) == (5, 10, 10)
    assert [line["usage"]["calls"] for line in read_lines(tmp_path / "forecasts.jsonl")] == [2] * 5


def test_the_calls_of_a_parent_graph_are_held_to_the_budget(provider, tmp_path):
    class Spending:
        async def ainvoke(self, question, context):
            for _ in range(20):
                await ChatOpenAI(model="gpt-4o-mini", max_tokens=100).ainvoke("No? " * 9000)

    with pytest.raises(DelphicError, match="budget"):
        run_backtest(SEASON, tmp_path, [Arm("own", graph=Spending())], budget=0.01)
    assert 0 < len(provider.seen) < 8


def test_an_arm_may_have_a_checkpointer_but_an_interrupt_says_why_it_fails(provider, tmp_path):
    arms = [
        Arm(name, Settings(preset="cot"), build_forecast_graph(checkpointer=InMemorySaver(), interrupt_before=stops))
        for name, stops in (("whole", []), ("stopped", ["aggregate"]))
    ]
    results = run_backtest(SEASON[:2], tmp_path, arms)
    assert [results.summary["arms"][arm.name]["n"] for arm in arms] == [2, 0]
    assert all("interrupt" in row.error for row in results.rows if row.arm == "stopped")
