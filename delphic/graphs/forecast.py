"""The forecast graph.

prepare -> classify -> recall -> research -> route -> agent x J -> exchange -> aggregate -> calibrate -> record
                                                        ^------------'  (R rounds)
"""

from typing import TYPE_CHECKING, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from delphic.domain.errors import ForecastError, ModelError, ServiceError
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.graphs.compiled import Graph
from delphic.graphs.wiring import Body, Branch, Swaps, Update, Wiring
from delphic.nodes.forecasting.agent import agent
from delphic.nodes.forecasting.aggregate import aggregate
from delphic.nodes.forecasting.calibrate import calibrate
from delphic.nodes.forecasting.classify import classify
from delphic.nodes.forecasting.exchange import exchange
from delphic.nodes.forecasting.prepare import prepare
from delphic.nodes.forecasting.recall import recall
from delphic.nodes.forecasting.record import keep, record
from delphic.nodes.forecasting.research import research
from delphic.nodes.forecasting.route import route
from delphic.nodes.forecasting.state import ForecastInput, ForecastOutput, ForecastState
from delphic.runtime.step import Step

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.retrievers import BaseRetriever

NODES: dict[str, Body] = {
    node.__name__: node
    for node in (prepare, classify, recall, research, route, agent, exchange, aggregate, calibrate, record)
}


def build_forecast_graph(
    *, nodes: Swaps | None = None, model: "BaseChatModel | None" = None, search: "BaseRetriever | None" = None
) -> Graph:
    """The graph, with any node swapped for a plain or async function, and any chat model or retriever."""
    wiring = Wiring.of(NODES, nodes, model, search)
    graph = StateGraph(ForecastState, Settings, input_schema=ForecastInput, output_schema=ForecastOutput)
    wiring.add(graph, *NODES, guard=_count_failure)

    graph.add_edge(START, "prepare")
    graph.add_edge("prepare", "classify")
    graph.add_edge("classify", "recall")
    graph.add_conditional_edges("recall", Branch(_panel_or_prior), ["research", "calibrate"])
    graph.add_edge("research", "route")
    graph.add_conditional_edges("route", Branch(_seat_agents), ["agent"])
    graph.add_edge("agent", "exchange")
    graph.add_conditional_edges("exchange", Branch(_again_or_pool), ["agent", "aggregate"])
    graph.add_edge("aggregate", "calibrate")
    graph.add_edge("calibrate", "record")
    graph.add_edge("record", END)
    return Graph.of(graph, "forecast", Question, wiring.parts)


def _panel_or_prior(state: ForecastState, settings: Settings) -> Literal["research", "calibrate"]:
    return "research" if settings.agents else "calibrate"


def _seat_agents(state: ForecastState, settings: Settings) -> list[Send]:
    return [Send("agent", state | {"agent": number}) for number in range(1, settings.agents + 1)]


def _again_or_pool(state: ForecastState, settings: Settings) -> list[Send] | Literal["aggregate"]:
    return "aggregate" if state["settled"] else _seat_agents(state, settings)


async def _count_failure(body: Body, state: ForecastState, step: Step) -> Update:
    try:
        return await body(state, step)
    except (ForecastError, ModelError, ServiceError) as error:
        if "key" in state:
            await keep(state, step, None, str(error))
        raise ForecastError(str(error)) from error


forecast_graph = build_forecast_graph()
