"""The graphs on LangGraph's own server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph_sdk import get_sync_client

import delphic
from delphic import Workspace
from tests.support.provider import LESSON
from tests.support.questions import ferry, match
from tests.support.search_servers import SearchServer
from tests.support.servers import chroma_server, langgraph_server, postgres_database
from tests.support.web_server import set_environment


def test_studio_gets_forms_and_runs_both_graphs(provider, tmp_path, monkeypatch):
    with SearchServer() as web:
        set_environment(monkeypatch, web.environment("searxng"))
        web.hits = [web.page("News", "a snippet")]
        with langgraph_server(tmp_path) as url:
            client = get_sync_client(url=url)
            [assistant] = client.assistants.search(graph_id="forecast")
            schemas = client.assistants.get_schemas(assistant["assistant_id"])
            assert schemas["input_schema"]["required"] == ["question"]
            assert schemas["context_schema"]["properties"]["routing"]["enum"] == ["bm25", "random"]
            assert schemas["output_schema"] and schemas["state_schema"]
            edges = client.assistants.get_graph(assistant["assistant_id"])["edges"]
            assert ("exchange", "agent") in {(edge["source"], edge["target"]) for edge in edges}

            thread = client.threads.create()["thread_id"]
            context = {"preset": "infodelphi", "agents": 2, "model": "google:gemini-3.5-flash-lite"}
            assert len(client.runs.wait(thread, "forecast", input=ferry(), context=context)["forecast"]["panel"]) == 4
            modes = ["values", "messages-tuple"]
            parts = list(client.runs.stream(thread, "forecast", input={"question": "Snow?"}, stream_mode=modes))
            second = [part.data for part in parts if part.event == "values"][-1]["forecast"]
            assert [source["title"] for source in second["sources"]] == ["News"] and second["usage"]["input_tokens"]

            for row in match(0), match(1):
                client.runs.wait(None, "forecast", input=row)
                delphic.resolve(row["id"], row["outcome"], row["resolved_on"])
            assert client.runs.wait(None, "revision", input={})["revision"]["version"] == 1


def test_a_run_is_interrupted_edited_resumed_and_forked(provider, tmp_path):
    with langgraph_server(tmp_path) as url:
        client = get_sync_client(url=url)
        thread = client.threads.create()["thread_id"]
        context = {"preset": "infodelphi", "rounds": 1, "pool": "mean"}
        question = {"question": "Will it sail?", "as_of_date": "2026-03-01", "options": ["Sails", "Stays"]}
        client.runs.wait(thread, "forecast", input=question, context=context, interrupt_before=["aggregate"])
        paused = client.threads.get_state(thread)
        assert paused["next"] == ["aggregate"]

        def resumed(*answers):
            turns = zip(paused["values"]["panel"], answers, strict=False)
            panel = [turn | {"probabilities": {"Sails": p, "Stays": 1 - p}} for turn, p in turns]
            fork = client.threads.update_state(thread, {"panel": panel}, checkpoint=paused["checkpoint"])
            return client.runs.wait(thread, "forecast", checkpoint=fork["checkpoint"])["forecast"]

        first, second = resumed(0.1, 0.2, 0.9), resumed(0.5, 0.7)
        assert [one["probabilities"]["Sails"] for one in (first, second)] == pytest.approx([0.4, 0.6])
        assert (len(first["panel"]), first["blend"], len(provider.seen)) == (3, None, 3)
        assert {entry.key for entry in Workspace.current().ledger.entries()} == {first["key"], second["key"]}

        with pytest.raises(Exception, match="Rename it to 'as_of'"):
            client.runs.wait(None, "forecast", input=ferry(as_off="2026-03-01"))
        [revision] = client.assistants.search(graph_id="revision")
        drawn = client.assistants.get_graph(revision["assistant_id"], xray=True)["nodes"]
        assert {"review:diagnose", "rework:validate"} <= {node["id"] for node in drawn}


def test_two_servers_share_both_stores_while_one_learns(provider, tmp_path, monkeypatch, home):
    with postgres_database() as database, chroma_server(tmp_path / "chroma") as chroma:
        set_environment(monkeypatch, {"DELPHIC_DATABASE_URL": database, "DELPHIC_CHROMA_URL": chroma})
        with langgraph_server(tmp_path / "a") as one, langgraph_server(tmp_path / "b") as other:
            learner, forecaster = get_sync_client(url=one), get_sync_client(url=other)
            for row in map(match, range(4)):
                forecaster.runs.wait(None, "forecast", input=row)
                delphic.resolve(row["id"], row["outcome"], row["resolved_on"])

            provider.latency = 0.3
            with ThreadPoolExecutor(9) as pool:
                learning = pool.submit(learner.runs.wait, None, "revision", input={})
                live = [match(number, as_of=None) for number in range(10, 18)]
                during = list(pool.map(lambda row: forecaster.runs.wait(None, "forecast", input=row), live))
            assert learning.result()["revision"]["version"] == 1
            assert {len(result["forecast"]["memory"]) for result in during} <= {0, 2}
            after = forecaster.runs.wait(None, "forecast", input=match(20, as_of=None))["forecast"]
            assert after["memory_version"] == 1 and LESSON in after["memory"][0]["text"]
            assert len(list(Workspace.current().ledger.entries())) == 13
    assert not list(home.iterdir())
