"""An arm that calls no model: the forecast graph, with agents that say again what was recorded."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from delphic.backtest.arms import Arm
from delphic.backtest.recorded_files import read_recordings
from delphic.domain.errors import InputError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Turn, answer_of
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.graphs.compiled import Graph
from delphic.graphs.forecast import build_forecast_graph
from delphic.ledger import LIVE
from delphic.nodes.forecasting.record import assembled, keep
from delphic.nodes.forecasting.state import ForecastState, Update
from delphic.runtime.step import Step
from delphic.sources.dataset import Dataset

# A recording stands for itself: its last round's mean, with nothing blended in.
_AS_RECORDED = Settings(calibrate=False, base_rate=False, agreement=None, pool="mean")
_under_way: ContextVar[tuple[Question, "RecordedAnswers"]] = ContextVar("replayed question")


@dataclass(frozen=True)
class RecordedAnswers:
    """One question's panel, and the names of the models that sat on it."""

    models: list[str]
    panel: list[Turn]
    subcategory: str | None = None


@dataclass(frozen=True)
class Recording:
    """What one arm or forecaster in a file or folder answered, by question key."""

    path: Path
    name: str
    answers: dict[str, RecordedAnswers]
    seed_of: str | None = None
    seed: int = 0

    @classmethod
    def of(cls, path: Path, name: str, panels: Mapping[str, list[Turn]]) -> "Recording":
        return cls(path, name, {key: RecordedAnswers([f"recorded:{name}"], panel) for key, panel in panels.items()})

    def replayed(self, arm: Arm) -> Arm:
        """That arm, with this in place of its agents."""
        if arm.settings.pool == "model":
            raise InputError(f"{arm.name} pools with a model, and rescoring calls none. Choose another pool.")
        # The model's name stands for the panels, so that other panels are refused as another run.
        model = f"recorded:{fingerprint({key: one.panel for key, one in self.answers.items()}, length=8)}"
        settings = arm.settings.replace(memory="none", search="none", model=model)
        return Arm(arm.name, settings, _Replay(self.answers, arm), replays=self)


def recordings_in(path: Path, dataset: Dataset) -> tuple[list[Recording], Dataset]:
    """Each forecaster in a file or folder, and the questions again with a count of the rows that were left out."""
    found = read_recordings(path, [case.question for case in dataset.cases])
    skipped = dataset.skipped | {why: dataset.skipped.get(why, 0) + count for why, count in found.skipped.items()}
    return [Recording.of(path, *one) for one in found.panels.items()], replace(dataset, skipped=skipped)


def as_recorded(recording: Recording) -> Arm:
    name = f"{LIVE} (recorded)" if recording.name == LIVE else recording.name
    return recording.replayed(Arm(name, _AS_RECORDED))


class _Replay:
    def __init__(self, answers: dict[str, RecordedAnswers], arm: Arm) -> None:
        self._answers, self.parts = answers, arm.parts
        own = arm.graph.keywords if isinstance(arm.graph, Graph) else {}
        nodes = {"record": _record, **own.get("nodes", {}), "classify": _classify, "agent": _agent}
        keywords = {name: own[name] for name in ("after", "state", "signals") if name in own}
        self._graph = build_forecast_graph(nodes=nodes, **keywords)
        # The recorded panel is used whole, unless the preset or the user asks for a size.
        self._cut = {"agents", "rounds"} & arm.settings.model_fields_set

    async def ainvoke(self, question: Mapping[str, Any], context: Settings) -> Any:
        whole = Question.parse({**question, "evidence": ()})
        recorded = self._answers[whole.key]
        size = {
            "agents": max(turn["agent"] for turn in recorded.panel),
            "rounds": max(turn["round"] for turn in recorded.panel),
        }
        size |= {name: min(size[name], getattr(context, name)) for name in self._cut}
        _under_way.set((whole, recorded))
        settings = context.replace(agent_models=recorded.models, **size)
        return await self._graph.ainvoke(dict(_answered_part(whole, recorded)), context=settings)


def _answered_part(question: Question, recorded: RecordedAnswers) -> Question:
    """A missing row of a list is never made up. The graph is asked only about the others."""
    labels = tuple(answer_of(recorded.panel[0]))
    if question.kind or len(labels) == len(question.outcomes):
        return question
    market = {label: price for label, price in (question.market or {}).items() if label in labels}
    return question.model_copy(update={"outcomes": labels, "market": market or None})


async def _classify(state: ForecastState) -> Update:
    return {"subcategory": _under_way.get()[1].subcategory}


async def _agent(state: ForecastState) -> Update:
    seat = {"round": state["round"], "agent": state["agent"]}
    turns = [turn for turn in _under_way.get()[1].panel if seat.items() <= turn.items()]
    return {"panel": turns} if turns else {"failures": [seat | {"error": "No answer was recorded."}]}


async def _record(state: ForecastState, step: Step) -> Update:
    """Under the whole question, which is the one that resolves."""
    forecast = assembled(state, step)
    await keep(state | {"question": _under_way.get()[0].without_evidence()}, step, forecast)
    return {"forecast": forecast}
