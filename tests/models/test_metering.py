"""Calls that a user's node makes through LangChain itself."""

import pytest
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI

from delphic import Workspace, build_forecast_graph
from delphic.domain.errors import BudgetError, InputError
from delphic.models.calls import Request
from tests.support.provider import Raw
from tests.support.questions import ferry

POOLED = {"pooled": {"Yes": 0.6, "No": 0.4}}


def plain(chat, times):
    def node(state):
        for _ in range(times):
            chat.invoke("Is the panel right?")
        return POOLED

    return node


def awaiting(chat, times):
    async def node(state):
        for _ in range(times):
            await chat.ainvoke("Is the panel right?")
        return POOLED

    return node


def blocking_the_loop(chat, times):
    async def node(state):
        return plain(chat, times)(state)

    return node


def batched(chat, times):
    return RunnableLambda(lambda state: ["Is the panel right?"] * times) | chat.map() | (lambda replies: POOLED)


WAYS = pytest.mark.parametrize("way", [plain, awaiting, blocking_the_loop, batched])


def forecast(node, budget=None):
    with Workspace.current().with_budget(budget).active():
        graph = build_forecast_graph(nodes={"aggregate": node})
        return graph.invoke(ferry(), context={"preset": "cot", "max_tokens": 50})["forecast"]


@WAYS
def test_they_are_counted_and_recorded(provider, way):
    result = forecast(way(ChatOpenAI(model="gpt-4.1", max_tokens=50), 3), budget=1)
    own = [receipt for receipt in result["receipts"] if receipt["purpose"] == "aggregate"]
    assert result["usage"]["calls"] == len(provider.seen) == 4
    assert [receipt["cost_usd"] > 0 for receipt in own] == [True] * 3
    assert Workspace.current().ledger.calls([own[0]["key"]])[own[0]["key"]].prompt == "Is the panel right?"


@WAYS
def test_the_budget_stops_them_and_what_was_paid_is_kept(provider, way):
    provider.script = lambda seen: Raw("word " * 40) if seen.purpose == "prose" else None
    with pytest.raises(BudgetError):
        forecast(way(ChatOpenAI(model="gpt-4.1", max_tokens=50), 40), budget=0.005)
    spent = Workspace.current().ledger.spend().values()
    assert 2 < sum(usage["calls"] for usage in spent) == len(provider.seen) < 40
    assert sum(usage["cost_usd"] for usage in spent) <= 0.005


def test_a_budget_needs_their_price(provider):
    with pytest.raises(InputError, match="openai:mine is unknown"):
        forecast(plain(ChatOpenAI(model="mine"), 1), budget=1)
    assert not provider.asked("prose")


def test_a_call_through_the_step_counts_once(provider):
    async def node(state, step):
        request = Request("Judge.", "Well?", {"type": "object", "properties": {"sure": {"type": "boolean"}}})
        await step.send(request)
        await step.send(request, "google:gemini-3.5-flash-lite")
        return POOLED

    assert forecast(node)["usage"]["calls"] == len(provider.seen) == 3
