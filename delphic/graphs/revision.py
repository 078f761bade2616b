"""The revision graph.

collect -> grow_taxonomy -> next_wave <-> (retrospect -> diagnose, or reflect; then file_lesson) x question
        -> learn -> group -> (consolidate -> revise -> screen <-> repair -> validate -> propose) x subcategory -> commit
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, START
from langgraph.types import Command, Send

from delphic.domain.errors import HaltError, InputError, describe_failure
from delphic.domain.settings import Settings
from delphic.graphs.compiled import Form, Graph
from delphic.graphs.wiring import After, Body, Branch, Swaps, Wiring
from delphic.nodes.revising.collect import collect
from delphic.nodes.revising.commit import commit
from delphic.nodes.revising.consolidate import consolidate
from delphic.nodes.revising.diagnose import diagnose
from delphic.nodes.revising.file_lesson import file_lesson
from delphic.nodes.revising.group import group
from delphic.nodes.revising.grow_taxonomy import grow_taxonomy
from delphic.nodes.revising.learn import learn
from delphic.nodes.revising.next_wave import next_wave
from delphic.nodes.revising.propose import propose
from delphic.nodes.revising.reflect import reflect
from delphic.nodes.revising.repair import repair
from delphic.nodes.revising.retrospect import retrospect
from delphic.nodes.revising.revise import revise
from delphic.nodes.revising.screen import screen
from delphic.nodes.revising.state import (
    BranchOutput,
    ReviewState,
    RevisionInput,
    RevisionOutput,
    RevisionRequest,
    RevisionState,
    ReworkState,
)
from delphic.nodes.revising.validate import validate
from delphic.runtime.memories import learns_by_contrast
from delphic.runtime.step import Step
from delphic.sources.questions import read_as_of

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.retrievers import BaseRetriever

# Each holds its evidence and prompts in memory.
_BRANCHES_AT_ONCE = 64
_FORM = Form(RevisionRequest, "request", read_as_of)
revision_nodes: dict[str, Body] = {
    node.__name__: node
    for node in (
        *(collect, grow_taxonomy, next_wave, retrospect, diagnose, reflect, file_lesson),
        *(learn, group, consolidate, revise, screen, repair, validate, propose, commit),
    )
}


def build_revision_graph(
    *,
    nodes: Swaps | None = None,
    after: After | None = None,
    state: type | Mapping[str, Any] | None = None,
    model: "BaseChatModel | None" = None,
    search: "BaseRetriever | None" = None,
    **keywords: Any,
) -> Graph:
    """The graph, with `nodes` swapped, others put `after` them, and keys added to its `state`.

    It also takes `prompts`, `embeddings` and `memory`, and the keywords of LangGraph's `compile`.
    """
    keywords |= {"nodes": nodes, "after": after, "state": state, "model": model, "search": search}
    wiring = Wiring(revision_nodes, keywords, roles=dict.fromkeys(revision_nodes, "learning"))
    graph = wiring.graph(RevisionState, input=RevisionInput, output=RevisionOutput)
    wiring.add(graph, "collect", "grow_taxonomy", "next_wave", "learn", "group", "commit", guard=_resumable)
    graph.add_node("review", _review(wiring))
    graph.add_node("rework", _rework(wiring))

    graph.add_edge(START, "collect")
    graph.add_edge("collect", "grow_taxonomy")
    graph.add_edge("grow_taxonomy", "next_wave")
    graph.add_conditional_edges("next_wave", Branch(_each_question), ["review", "learn"])
    graph.add_edge("review", "next_wave")
    graph.add_edge("learn", "group")
    graph.add_conditional_edges("group", Branch(_each_subcategory), ["rework", "commit"])
    graph.add_edge("rework", "commit")
    graph.add_edge("commit", END)
    return wiring.compile(graph, "revision", _FORM).with_config(max_concurrency=_BRANCHES_AT_ONCE)


def _review(wiring: Wiring) -> Any:
    graph = wiring.graph(ReviewState, output=BranchOutput)
    wiring.add(graph, "retrospect", "diagnose", "reflect", guard=_contained)
    wiring.add(graph, "file_lesson")

    def by_kind_of_memory(state: ReviewState, settings: Settings) -> Literal["retrospect", "reflect", "file_lesson"]:
        if not state["lesson"]["results"]:  # Voided: its lesson is only that the earlier one no longer holds.
            return "file_lesson"
        return "retrospect" if learns_by_contrast(settings, wiring.parts) else "reflect"

    graph.add_conditional_edges(START, Branch(by_kind_of_memory), ["retrospect", "reflect", "file_lesson"])
    graph.add_edge("retrospect", "diagnose")
    graph.add_edge("diagnose", "file_lesson")
    graph.add_edge("reflect", "file_lesson")
    return wiring.subgraph(graph)


def _rework(wiring: Wiring) -> Any:
    graph = wiring.graph(ReworkState, output=BranchOutput)
    wiring.add(graph, "consolidate", "revise", "screen", "validate", guard=_contained)
    wiring.add(graph, "repair", guard=_only_once)
    wiring.add(graph, "propose")

    graph.add_edge(START, "consolidate")
    graph.add_edge("consolidate", "revise")
    graph.add_edge("revise", "screen")
    graph.add_conditional_edges("screen", Branch(_if_rejected), ["repair", "validate"])
    graph.add_edge("repair", "screen")
    graph.add_edge("validate", "propose")
    return wiring.subgraph(graph)


def _dates(state: RevisionState) -> dict[str, Any]:
    return {"cutoff": state["cutoff"], "dated": state["dated"]}


def _each_question(state: RevisionState, settings: Settings) -> list[Send] | Literal["learn"]:
    return [Send("review", _dates(state) | {"lesson": draft}) for draft in state["wave"]] or "learn"


def _each_subcategory(state: RevisionState, settings: Settings) -> list[Send] | Literal["commit"]:
    return [Send("rework", _dates(state) | batch) for batch in state["batches"]] or "commit"


def _if_rejected(state: ReworkState, settings: Settings) -> Literal["repair", "validate"]:
    return "repair" if state.get("rejected") and "repaired" not in state and "error" not in state else "validate"


async def _resumable(body: Body, state: Any, step: Step) -> Any:
    """An interrupted revision pays again for no call that was answered."""
    step.workspace = step.workspace.within("learn")
    return await body(state, step)


async def _contained(body: Body, state: Any, step: Step) -> Any:
    """A failure ends its own branch and no other."""
    if "error" in state:
        return {}
    try:
        return await _resumable(body, state, step)
    except (HaltError, InputError, GraphBubbleUp):
        raise
    except Exception as error:
        return {"error": describe_failure(error)}


async def _only_once(body: Body, state: Any, step: Step) -> Any:
    """Marked here, so that a user's own `repair` cannot loop."""
    result = await _contained(body, state, step)
    return result if isinstance(result, Command) else result | {"repaired": True}


revision_graph = build_revision_graph()
