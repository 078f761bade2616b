"""Interrupting, editing, resuming and forking a run."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

import delphic
from delphic import ForecastError, Workspace, build_forecast_graph, build_revision_graph, forecast_graph
from tests.support.questions import ferry, match

THREAD = {"configurable": {"thread_id": "1"}}
OWN = {"preset": "infodelphi", "pool": "mean", "rounds": 1}


def saying(panel, *yes):
    return [turn | {"probabilities": {"Yes": p, "No": 1 - p}} for turn, p in zip(panel, yes, strict=False)]


@pytest.fixture
def paused(provider):
    graph = build_forecast_graph(checkpointer=InMemorySaver(), interrupt_before=["aggregate"])
    graph.invoke(ferry(), THREAD, context=OWN)
    return graph


def panel_of(graph):
    return graph.get_state(THREAD).values["panel"]


def test_a_run_resumes_on_its_own_settings(paused):
    resumed = paused.invoke(None, THREAD)["forecast"]
    whole = forecast_graph.invoke(ferry(), context=OWN)["forecast"]
    assert (resumed.blend, resumed.setup, resumed.probabilities) == (None, whole.setup, whole.probabilities)


@pytest.mark.parametrize(("yes", "mean"), [((0.1, 0.2, 0.9), 0.4), ((0.1, 0.2), 0.15), ((0.7,), 0.7)])
def test_an_edited_panel_is_the_panel(paused, yes, mean):
    paused.update_state(THREAD, {"panel": saying(panel_of(paused), *yes), "notes": ["Edited."]})
    result = asyncio.run(paused.ainvoke(None, THREAD))["forecast"]
    assert result.probabilities["Yes"] == pytest.approx(mean)
    assert (len(result.panel), result.notes) == (len(yes), ["Edited."])


def test_an_edit_can_come_with_the_resume(paused):
    edit = Command(update={"panel": [panel_of(paused)[0] | {"probabilities": {"Yes": 0.25}}]})
    assert paused.invoke(edit, THREAD)["forecast"].probabilities == {"Yes": 0.25, "No": 0.75}


def test_sending_the_whole_state_back_doubles_nothing(paused):
    paused.update_state(THREAD, paused.get_state(THREAD).values)
    result = paused.invoke(None, THREAD)["forecast"]
    assert len(result.panel) == result.usage["calls"] == 3


def test_an_edit_that_makes_no_sense_is_named(paused):
    paused.update_state(THREAD, {"panel": saying(panel_of(paused), 7)})
    with pytest.raises(ForecastError, match="The edited panel gave numbers"):
        paused.invoke(None, THREAD)


def test_each_fork_is_a_forecast_of_its_own_with_the_setup_that_it_ran_on(paused):
    fork = paused.update_state(THREAD, {"panel": saying(panel_of(paused), 0.1, 0.2, 0.9)})
    mean = paused.invoke(None, fork)["forecast"]
    median = paused.invoke(None, fork, context={"pool": "median"})["forecast"]
    stored = {entry.key: entry.forecast["pooled"]["Yes"] for entry in Workspace.current().ledger.entries()}
    assert stored == pytest.approx({mean.key: 0.4, median.key: 0.2})
    assert (
        mean.setup != median.setup == forecast_graph.invoke(ferry(), context=OWN | {"pool": "median"})["forecast"].setup
    )


def test_the_next_run_on_the_thread_has_settings_of_its_own(paused):
    paused.invoke(None, THREAD)
    assert paused.invoke(ferry(), THREAD, context={"preset": "debate"})["forecast"] is None
    assert len(panel_of(paused)) == 6


def test_a_node_can_ask_a_person(provider):
    def review(state):
        return {"pooled": interrupt(state["pooled"])}

    graph = build_forecast_graph(after={"aggregate": review}, checkpointer=InMemorySaver())
    assert "Yes" in graph.invoke(ferry(), THREAD, context=OWN)["__interrupt__"][0].value
    assert graph.invoke(Command(resume=0.8), THREAD)["forecast"].probabilities["Yes"] == 0.8


def test_an_edit_after_a_users_node_goes_on_as_usual(provider):
    nodes = {"aggregate": lambda state: {"pooled": 0.5}}
    graph = build_forecast_graph(nodes=nodes, checkpointer=InMemorySaver(), interrupt_after=["aggregate"])
    graph.invoke(ferry(), THREAD, context=OWN)
    graph.update_state(THREAD, {"pooled": {"Yes": 75, "No": 25}})
    assert graph.invoke(None, THREAD)["forecast"].probabilities["Yes"] == 0.75


@pytest.fixture
def resolved(provider):
    for row in match(0), match(1):
        forecast_graph.invoke(row)
        delphic.resolve(row["id"], row["outcome"], row["resolved_on"])


def test_a_revision_stops_inside_a_branch_and_takes_an_edit(resolved):
    graph = build_revision_graph(checkpointer=InMemorySaver(), interrupt_before=["screen"])
    graph.invoke({}, THREAD, context={"validation": 0})
    [task] = graph.get_state(THREAD, subgraphs=True).tasks
    assert task.state.next == ("screen",) and task.state.values["edits"]
    graph.update_state(task.state.config, {"edits": []})
    [outcome] = graph.invoke(None, THREAD)["revision"]["subcategories"]
    assert outcome["edits"] == []


def test_a_node_of_a_revision_can_ask_a_person(resolved):
    def approve(state, runtime):
        assert runtime.context.validation == 0
        return {} if interrupt(state["edits"]) else {"edits": []}

    graph = build_revision_graph(after={"screen": approve}, checkpointer=InMemorySaver())
    assert "__interrupt__" in graph.invoke({}, THREAD, context={"validation": 0})
    revision = graph.invoke(Command(resume=True), THREAD)["revision"]
    assert (revision["version"], revision["failures"]) == (1, [])
