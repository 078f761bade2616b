"""The forecast graph.

prepare -> classify -> recall -> research -> route -> agent x J -> exchange -> aggregate -> calibrate -> record
                                                        ^------------'  (R rounds)

With `research=loop`, the subgraph `search_loop` runs before `research`.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from langgraph.graph import END, START
from langgraph.types import Command, Overwrite, Send

from delphic.domain.errors import ForecastError, ModelError, ServiceError
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.graphs.compiled import Form, Graph
from delphic.graphs.search_loop import loop_nodes, search_loop
from delphic.graphs.wiring import After, Body, Branch, Swaps, Wiring
from delphic.models.roles import Role
from delphic.nodes.forecasting.agent import agent
from delphic.nodes.forecasting.aggregate import aggregate
from delphic.nodes.forecasting.calibrate import calibrate
from delphic.nodes.forecasting.checks import checked_panel, checked_update
from delphic.nodes.forecasting.classify import classify
from delphic.nodes.forecasting.exchange import exchange
from delphic.nodes.forecasting.prepare import prepare, setup_of
from delphic.nodes.forecasting.recall import recall
from delphic.nodes.forecasting.record import keep, record
from delphic.nodes.forecasting.research import has_evidence, research
from delphic.nodes.forecasting.route import route
from delphic.nodes.forecasting.state import ForecastInput, ForecastOutput, ForecastState
from delphic.runtime.searching import searches
from delphic.runtime.step import Step
from delphic.sources.questions import read_question

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.retrievers import BaseRetriever

forecast_nodes: dict[str, Body] = {
    node.__name__: node
    for node in (prepare, classify, recall, research, route, agent, exchange, aggregate, calibrate, record)
}


def build_forecast_graph(
    *,
    nodes: Swaps | None = None,
    after: After | None = None,
    state: type | Mapping[str, Any] | None = None,
    model: "BaseChatModel | None" = None,
    search: "BaseRetriever | None" = None,
    **keywords: Any,
) -> Graph:
    """The graph, with `nodes` swapped, others put `after` them, and keys added to its `state`.

    It also takes `prompts`, `embeddings`, `memory` and `signals`, and the keywords of LangGraph's `compile`.
    """
    keywords |= {"nodes": nodes, "after": after, "state": state, "model": model, "search": search}
    roles: dict[str, Role] = dict.fromkeys(("classify", "recall", "research", *loop_nodes), "research")
    wiring = Wiring(forecast_nodes | loop_nodes, keywords, checked_update, roles=roles)
    graph = wiring.graph(ForecastState, input=ForecastInput, output=ForecastOutput)
    for name in forecast_nodes:
        wiring.add(graph, name, guard=_pooling if name == "aggregate" else _count_failure)
    graph.add_node("search_loop", search_loop(wiring, _count_failure))

    added_to = {key for key, kind in graph.state_schema.__annotations__.items() if hasattr(kind, "__metadata__")}

    def panel_or_prior(state: ForecastState, settings: Settings) -> list[Send] | Literal["research", "calibrate"]:
        if not settings.agents:
            return "calibrate"
        if settings.research == "loop" and (
            state["documents"] or searches(settings, wiring.parts, has_evidence=has_evidence(state))
        ):
            # What a subgraph hands back is added to these lists, so it must not be given them.
            return [Send("search_loop", {key: value for key, value in state.items() if key not in added_to})]
        return "research"

    graph.add_edge(START, "prepare")
    graph.add_edge("prepare", "classify")
    graph.add_edge("classify", "recall")
    graph.add_conditional_edges("recall", Branch(panel_or_prior), ["search_loop", "research", "calibrate"])
    graph.add_edge("search_loop", "research")
    graph.add_edge("research", "route")
    graph.add_conditional_edges("route", Branch(_seat_agents), ["agent"])
    graph.add_edge("agent", "exchange")
    graph.add_conditional_edges("exchange", Branch(_again_or_pool), ["agent", "aggregate"])
    graph.add_edge("aggregate", "calibrate")
    graph.add_edge("calibrate", "record")
    graph.add_edge("record", END)
    return wiring.compile(graph, "forecast", Form(Question, "question", _read, ("panel", "failures", "receipts")))


def _read(given: Mapping[str, Any]) -> dict[str, Any]:
    """A row of a question file may be passed as it is. Its answer goes no further."""
    return read_question(given).packed()


def _seat_agents(state: ForecastState, settings: Settings) -> list[Send]:
    return [Send("agent", state | {"agent": number}) for number in range(1, settings.agents + 1)]


def _again_or_pool(state: ForecastState, settings: Settings) -> list[Send] | Literal["aggregate"]:
    return "aggregate" if state["settled"] else _seat_agents(state, settings)


async def _count_failure(body: Body, state: ForecastState, step: Step) -> Any:
    try:
        return await body(state, step)
    except (ForecastError, ModelError, ServiceError) as error:
        if "key" in state:
            await keep(state, step, None, str(error))
        raise ForecastError(str(error)) from error


async def _pooling(body: Body, state: ForecastState, step: Step) -> Any:
    """The run may have been resumed with an edited panel, or on other settings."""

    async def pool(state: ForecastState, step: Step) -> Any:
        panel, setup = checked_panel(state["panel"], state, "The edited panel"), setup_of(step)
        if not panel:
            raise ForecastError("The edited panel is empty.")
        result = await body(state | {"panel": panel} | setup, step)
        if isinstance(result, Command) or (panel, setup["setup"]) == (state["panel"], state["setup"]):
            return result
        return {"panel": Overwrite(panel)} | setup | result

    return await _count_failure(pool, state, step)


forecast_graph = build_forecast_graph()
