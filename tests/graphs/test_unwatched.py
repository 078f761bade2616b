"""A stock node that skips LangGraph's bookkeeping for callbacks must behave as one that does not."""

import asyncio

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.checkpoint.memory import InMemorySaver

from delphic import ForecastError, build_forecast_graph, forecast_nodes
from delphic.graphs import wiring
from tests.support.provider import Raw
from tests.support.questions import ferry

SETTINGS = {"preset": "infodelphi"}
# These differ between any two runs.
UNIQUE = ("key", "run", "today", "receipts", "forecast")


@pytest.fixture
def graphs(monkeypatch):
    ours = build_forecast_graph(checkpointer=InMemorySaver())
    monkeypatch.setattr(wiring, "spare_when_unwatched", lambda node: None)
    return ours, build_forecast_graph(checkpointer=InMemorySaver())


def history(graph):
    async def run():
        thread = {"configurable": {"thread_id": "1"}}
        try:
            await graph.ainvoke(ferry(), thread, context=SETTINGS)
        except ForecastError as error:
            assert "agents answered" in str(error)
        assert var_child_runnable_config.get() is None
        return [state async for state in graph.aget_state_history(thread)]

    return [
        (
            state.next,
            {key: value for key, value in state.values.items() if key not in UNIQUE},
            [bool(task.error) for task in state.tasks],
        )
        for state in asyncio.run(run())
    ]


@pytest.mark.parametrize("reply", [None, Raw("No.", status=400)])
def test_every_checkpoint_is_the_same(provider, graphs, reply):
    provider.script = lambda seen: reply
    ours, stock = map(history, graphs)
    assert ours == stock
    assert len(ours) > 6


def test_a_callback_hears_of_every_node(provider, graphs):
    class Listener(BaseCallbackHandler):
        def __init__(self):
            self.names = []

        def on_chain_start(self, serialized, inputs, **run):
            self.names.append(run["name"])

    heard = Listener(), Listener()
    for graph, listener in zip(graphs, heard, strict=True):
        config = {"configurable": {"thread_id": "1"}, "callbacks": [listener]}
        asyncio.run(graph.ainvoke(ferry(), config, context=SETTINGS))
    assert heard[0].names == heard[1].names
    assert forecast_nodes.keys() <= set(heard[0].names)
