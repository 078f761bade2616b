"""The research loop and the rival memories on LangGraph's own server, which refuses work that blocks its loop."""

import pytest
from langgraph_sdk import get_sync_client

import delphic
from tests.support.rival_writer import RIVALS, marked, marks, write
from tests.support.servers import langgraph_server

pytest.importorskip("kuzu")


def test_the_server_draws_the_loop_and_runs_it_with_each_rival(provider, tmp_path):
    provider.script = write
    with langgraph_server(tmp_path) as url:
        client = get_sync_client(url=url)
        [assistant] = client.assistants.search(graph_id="forecast")
        drawn = client.assistants.get_graph(assistant["assistant_id"], xray=True)["nodes"]
        assert "search_loop:choose_step" in {node["id"] for node in drawn}

        client.runs.wait(None, "forecast", input=marked(0), context={"preset": "base"})
        delphic.resolve("m0", True, "2026-01-02")
        for rival in RIVALS:
            context = {"preset": rival, "research": "loop", "research_steps": 1}
            assert client.runs.wait(None, "revision", input={}, context=context)["revision"]["failures"] == []
            forecast = client.runs.wait(None, "forecast", input=marked(9, as_of=None), context=context)["forecast"]
            assert marks(str(forecast["memory"])) == {0}
        assert len(provider.asked("investigate")) == 2 * len(RIVALS)
