"""Either graph inside a graph of the user's, and the other ways in which settings and questions arrive."""

import asyncio
import subprocess
import sys
from dataclasses import dataclass

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from pydantic import BaseModel
from typing_extensions import TypedDict

from delphic import InputError, Settings, Workspace, build_forecast_graph, forecast_graph, revision_graph
from delphic.graphs.revision import revision_nodes
from tests.support.questions import ferry

THREAD = {"configurable": {"thread_id": "1"}}


class Desk(TypedDict, total=False):
    question: str
    sources: list
    as_off: str
    forecast: dict
    revision: dict


class DeskModel(BaseModel):
    question: str
    sources: list = []
    forecast: dict | None = None


@dataclass
class Own:
    user: str
    preset: str = "cot"
    agents: int = 2
    model: object = print


class Mine(Settings):
    user: str = "a"
    agents: int = 2
    rounds: int = 1


@dataclass(slots=True)
class Holder:
    delphic: Settings


def parent(child, state=Desk, context=None, **options):
    return StateGraph(state, context).add_node("d", child).add_edge(START, "d").compile(**options)


@pytest.mark.parametrize(
    "context",
    [
        {"user": "a", "preset": "cot", "agents": 2},
        Own("a"),
        Holder(Settings(preset="cot", agents=2)),
        Mine(search="none"),
    ],
    ids=["dict", "class", "holder", "subclass"],
)
@pytest.mark.parametrize("state", [Desk, DeskModel])
def test_a_parent_keeps_its_own_context_and_keys(provider, context, state):
    graph = parent(forecast_graph, state, None if isinstance(context, dict) else type(context))
    given = {"question": "Snow?", "sources": ["mine"]}
    for result in graph.invoke(given, context=context), asyncio.run(graph.ainvoke(given, context=context)):
        assert (len(result["forecast"]["panel"]), result["question"], result["sources"]) == (2, "Snow?", ["mine"])


def test_the_revision_graph_is_a_subgraph_too(provider):
    result = parent(revision_graph).invoke({"question": "Snow?", "sources": []}, context={"user": "a"})
    assert result["revision"]["questions"] == 0


def test_a_date_under_a_wrong_name_is_refused_in_either_graph(provider):
    for graph in forecast_graph, revision_graph:
        with pytest.raises(InputError, match="Rename it to 'as_of'"):
            parent(graph).invoke({"question": "Snow?", "as_off": "2026-01-01"})


def test_a_subgraph_is_edited_and_resumed_through_its_parent(provider):
    graph = parent(build_forecast_graph(interrupt_before=["aggregate"]), checkpointer=InMemorySaver())
    graph.invoke({"question": "Snow?"}, THREAD, context={"preset": "cot", "agents": 2})
    inner = graph.get_state(THREAD, subgraphs=True).tasks[0].state
    graph.update_state(inner.config, {"panel": [inner.values["panel"][0] | {"probabilities": 0.125}]})
    assert graph.invoke(None, THREAD)["forecast"]["probabilities"]["Yes"] == pytest.approx(0.125)


def test_configurable_is_obeyed_unless_the_context_says_otherwise(provider):
    five = forecast_graph.with_config(configurable={"agents": 5})
    assert len(five.invoke(ferry(), context={"preset": "cot"})["forecast"].panel) == 5
    assert len(five.invoke(ferry(), context={"preset": "cot", "agents": 2})["forecast"].panel) == 2


def test_the_defaults_of_the_settings_form_leave_a_preset_alone(provider):
    fields = forecast_graph.get_context_jsonschema()["properties"]
    form = {name: field["default"] for name, field in fields.items() if "default" in field}
    assert len(forecast_graph.invoke(ferry(), context=form | {"preset": "cot"})["forecast"].panel) == 1


def test_another_preset_keeps_only_what_was_chosen():
    assert Settings(preset="cot").replace(preset="infodelphi") == Settings(preset="infodelphi")
    assert Settings(preset="cot", agents=1).replace(seed=2).replace(preset="infodelphi").agents == 1


def test_a_question_goes_by_the_names_that_files_use(provider):
    evidence = [{"text": "LATE", "published": "2026-06-01"}, "early"]
    question = {"question": "Who?", "As Of Date": "2026-03-01", "options": "a|b|c", "documents": evidence}
    result = forecast_graph.invoke(question, context={"preset": "cot"})["forecast"]
    assert (list(result.probabilities), result.as_of[:10], len(result.sources)) == (list("abc"), "2026-03-01", 1)


def test_every_revision_node_is_drawn():
    assert revision_nodes.keys() <= {name.split(":")[-1] for name in revision_graph.get_graph(xray=True).nodes}


_FORK = """
import multiprocessing
from delphic import Workspace, forecast_graph

def calls(name):
    return forecast_graph.invoke({"question": name, "evidence": ["news"]})["forecast"]["usage"]["calls"]

calls("before")
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert all(pool.map(calls, "abcd"))
calls("after")
print(len(Workspace.current().ledger.answered()))
"""


def test_a_process_can_fork_after_a_run(provider):
    ran = subprocess.run([sys.executable, "-c", _FORK], capture_output=True, text=True, timeout=90, check=False)
    assert (ran.stdout, ran.stderr) == ("6\n", "")


_OUTLIVING = """
import os
from delphic import forecast_graph

forecast_graph.invoke("Before?", context={"preset": "cot"})
parent_ended, held = os.pipe()
if not os.fork():
    os.close(held)
    os.read(parent_ended, 1)
    forecast_graph.invoke("After?", context={"preset": "cot"})
    os._exit(0)
"""


def test_a_forked_process_that_outlives_its_parent_loses_nothing(provider):
    ran = subprocess.run([sys.executable, "-c", _OUTLIVING], capture_output=True, text=True, timeout=90, check=False)
    assert (len(Workspace.current().ledger.answered()), ran.stderr) == (2, "")
