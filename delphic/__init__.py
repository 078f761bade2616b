"""Forecast future events with a panel of agents that learns from what resolves."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from delphic.backtest.arms import Arm
    from delphic.backtest.rescoring import rescore
    from delphic.backtest.results import Results
    from delphic.backtest.walk import run_backtest
    from delphic.domain.document import Document
    from delphic.domain.errors import DelphicError, ForecastError, InputError
    from delphic.domain.forecast import Forecast
    from delphic.domain.question import Question
    from delphic.domain.resolution import Resolution
    from delphic.domain.settings import Settings
    from delphic.graphs.forecast import build_forecast_graph, forecast_graph, forecast_nodes
    from delphic.graphs.revision import build_revision_graph, revision_graph, revision_nodes
    from delphic.live.resolving import resolve
    from delphic.live.tick import Tick, run_tick
    from delphic.memory import Lesson, Memory, Trajectory
    from delphic.report import write_report
    from delphic.runtime.step import Step
    from delphic.runtime.workspace import Workspace
    from delphic.sources.files import read_questions
    from delphic.track import Known, Prediction, Signal

# Loaded on first use, so that `delphic --help` does not wait for LangGraph.
_HOMES = {
    "backtest.arms": ["Arm"],
    "backtest.rescoring": ["rescore"],
    "backtest.results": ["Results"],
    "backtest.walk": ["run_backtest"],
    "domain.document": ["Document"],
    "domain.errors": ["DelphicError", "ForecastError", "InputError"],
    "domain.forecast": ["Forecast"],
    "domain.question": ["Question"],
    "domain.resolution": ["Resolution"],
    "domain.settings": ["Settings"],
    "graphs.forecast": ["build_forecast_graph", "forecast_graph", "forecast_nodes"],
    "graphs.revision": ["build_revision_graph", "revision_graph", "revision_nodes"],
    "live.resolving": ["resolve"],
    "live.tick": ["Tick", "run_tick"],
    "memory": ["Lesson", "Memory", "Trajectory"],
    "report": ["write_report"],
    "runtime.step": ["Step"],
    "runtime.workspace": ["Workspace"],
    "sources.files": ["read_questions"],
    "track": ["Known", "Prediction", "Signal"],
}

__all__ = [
    "Arm", "DelphicError", "Document", "Forecast", "ForecastError", "InputError", "Known", "Lesson", "Memory",
    "Prediction", "Question", "Resolution", "Results", "Settings", "Signal", "Step", "Tick", "Trajectory", "Workspace",
    "build_forecast_graph", "build_revision_graph", "forecast_graph", "forecast_nodes", "read_questions", "rescore",
    "resolve", "revision_graph", "revision_nodes", "run_backtest", "run_tick", "write_report",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"delphic.{module}"), name)
    raise AttributeError(f"module 'delphic' has no attribute {name!r}")
