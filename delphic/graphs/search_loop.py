"""The subgraph of `research=loop`.

begin_research -> choose_step -> end_research
                    ^    '-> run_search, or read_document
                    '-----------'
"""

from typing import Any

from langgraph.graph import START
from typing_extensions import TypedDict

from delphic.domain.settings import Settings
from delphic.graphs.wiring import Body, Branch, Guard, Wiring
from delphic.nodes.forecasting.search_loop import (
    LoopState,
    begin_research,
    choose_step,
    end_research,
    read_document,
    run_search,
)

loop_nodes: dict[str, Body] = {
    node.__name__: node for node in (begin_research, choose_step, run_search, read_document, end_research)
}
_NODE_FOR = {"search": "run_search", "read": "read_document", "finish": "end_research"}
_RETURNED = "documents", "withheld", "research", "notes", "receipts"
_LoopOutput = TypedDict("_LoopOutput", {key: LoopState.__annotations__[key] for key in _RETURNED}, total=False)  # type: ignore[misc]


def search_loop(wiring: Wiring, guard: Guard) -> Any:
    graph = wiring.graph(LoopState, output=_LoopOutput)
    wiring.add(graph, *loop_nodes, guard=guard)

    graph.add_edge(START, "begin_research")
    graph.add_edge("begin_research", "choose_step")
    graph.add_conditional_edges("choose_step", Branch(_as_chosen), list(_NODE_FOR.values()))
    graph.add_edge("run_search", "choose_step")
    graph.add_edge("read_document", "choose_step")
    return wiring.subgraph(graph)


def _as_chosen(state: LoopState, settings: Settings) -> str:
    return _NODE_FOR[state["move"]["action"]]
