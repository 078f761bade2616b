"""The revision graph as ordinary LangGraph."""

from langgraph.checkpoint.memory import InMemorySaver

from delphic import build_revision_graph, revision_graph
from delphic.graphs.revision import revision_nodes
from tests.support.learning import entries, learn, resolved
from tests.support.questions import match

THREAD = {"configurable": {"thread_id": "one"}}


def test_every_node_is_drawn():
    assert {name.split(":")[-1] for name in revision_graph.get_graph(xray=True).nodes} >= revision_nodes.keys()


def test_edits_can_be_changed_by_hand_before_they_are_committed(provider):
    resolved(match(0), match(1))
    graph = build_revision_graph(checkpointer=InMemorySaver(), interrupt_before=["screen"])
    graph.invoke({}, THREAD)
    assert not entries()
    [branch] = graph.get_state(THREAD, subgraphs=True).tasks
    graph.update_state(branch.state.config, {"edits": branch.state.values["edits"][:1]})
    assert graph.invoke(None, THREAD)["revision"]["version"] == 1
    assert [entry.kind for entry in entries()] == ["factor"]


def test_a_node_can_follow_one_inside_a_branch(provider):
    def doubt(state):
        return {"factor_gaps": [], "reasoning_gaps": [], "strengths": []}

    resolved(match(0), match(1))
    assert learn(graph=build_revision_graph(after={"diagnose": doubt}))["questions"] == 2
    assert not entries()
