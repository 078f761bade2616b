"""Pooling and calibrating stored panels again: the forecast graph, with agents that replay what was recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from delphic.backtest.arms import Arm, arms_from
from delphic.backtest.folder import RunFolder
from delphic.backtest.plan import Plan, Selection, make_plan, split_options
from delphic.backtest.results import Results
from delphic.backtest.walk import walk
from delphic.domain.errors import ForecastError, InputError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Turn
from delphic.domain.limits import CONCURRENCY
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.domain.settings import Settings
from delphic.graphs.compiled import Graph
from delphic.graphs.forecast import build_forecast_graph
from delphic.nodes.forecasting.state import ForecastState, Update, question_of
from delphic.sources.dataset import Dataset
from delphic.sources.panels import read_panels

# With no calls to overlap, the record can move on every day.
DAILY = Selection(period_days=1)


@dataclass(frozen=True)
class _Recording:
    models: list[str]
    panel: list[Turn]
    subcategory: str | None = None


@dataclass(frozen=True)
class _Origin:
    """An arm or a model, and what it answered, by question key."""

    name: str
    recordings: dict[str, _Recording]
    seed_of: str | None = None
    seed: int = 0


def rescore(panels: str | Path, out: str | Path, arms: Sequence[Arm | str] = ("default",), **options: Any) -> Results:
    """Rescore a run's folder, or a file of panels, with no model call."""
    selection, shared = split_options(DAILY, options)
    chosen = [arm.built(**shared) for arm in arms_from(arms)]
    return walk(plan_rescore(Path(panels), chosen, selection), Path(out), CONCURRENCY, None)


def plan_rescore(source: Path, arms: Sequence[Arm], selection: Selection, knowledge_cutoff: object = None) -> Plan:
    cases, origins = _from_run(source) if source.is_dir() else _from_file(source)
    several = len({origin.seed_of or origin.name for origin in origins}) > 1
    replays = []
    for arm in arms:
        if arm.settings.pool == "model":
            raise InputError(f"{arm.name} pools with a model, and rescoring calls none. Choose another pool.")
        for origin in origins:
            recorded = origin.recordings
            name = arm.name if len(origins) == 1 else f"{origin.name}/{arm.name}"
            # The model's name stands for the panels, so that other panels are refused as another run.
            model = f"recorded:{fingerprint({key: one.panel for key, one in recorded.items()}, length=8)}"
            settings = arm.settings.replace(memory="none", search="none", model=model)
            seed_of = None
            if origin.seed_of and len(origins) > 1:
                seed_of = f"{origin.seed_of}/{arm.name}" if several else arm.name
                settings = settings.replace(seed=origin.seed)
            replays.append(Arm(name, settings, _Replay(recorded, arm), seed_of=seed_of))
    asked = {key for origin in origins for key in origin.recordings}
    dataset = Dataset("panels", [case for case in cases if case.question.key in asked])
    return replace(make_plan(dataset, replays, selection, None, knowledge_cutoff), history=cases)


class _Replay:
    def __init__(self, recordings: dict[str, _Recording], arm: Arm) -> None:
        self._recordings = recordings
        own = arm.graph.keywords if isinstance(arm.graph, Graph) else {}
        keywords = {name: own[name] for name in ("after", "state", "signals") if name in own}
        nodes = {**own.get("nodes", {}), "classify": self._classify, "agent": self._agent}
        self._graph, self.parts = build_forecast_graph(nodes=nodes, **keywords), arm.parts
        # The recorded panel is used whole, unless the preset or the user asks for a size.
        self._cut = {"agents", "rounds"} & arm.settings.model_fields_set

    async def ainvoke(self, question: Mapping[str, Any], context: Settings) -> Any:
        recording = self._recordings.get(Question.parse(question).key)
        if recording is None:
            raise ForecastError("No panel was recorded for this question.")
        size = {
            "agents": max(turn["agent"] for turn in recording.panel),
            "rounds": max(turn["round"] for turn in recording.panel),
        }
        size |= {name: min(size[name], getattr(context, name)) for name in self._cut}
        return await self._graph.ainvoke(question, context=context.replace(agent_models=recording.models, **size))

    async def _classify(self, state: ForecastState) -> Update:
        return {"subcategory": self._recordings[question_of(state).key].subcategory}

    async def _agent(self, state: ForecastState) -> Update:
        seat = {"round": state["round"], "agent": state["agent"]}
        turns = [turn for turn in self._recordings[question_of(state).key].panel if seat.items() <= turn.items()]
        return {"panel": turns} if turns else {"failures": [seat | {"error": "No answer was recorded."}]}


def _from_run(path: Path) -> tuple[list[Case], list[_Origin]]:
    folder = RunFolder.open(path)
    ledger, plan = folder.ledger, folder.plan
    cases = {case.question.key: case for case in ledger.resolved()}
    recordings: dict[str, dict[str, _Recording]] = {}
    for entry in ledger.entries():
        key, forecast = entry.question.key, entry.forecast
        cases.setdefault(key, Case(entry.question))
        if forecast and forecast["panel"]:
            models = [f"{model['provider']}:{model['name']}" for model in forecast["models"] or ()]
            recording = _Recording(models, forecast["panel"], forecast["subcategory"])
            recordings.setdefault(entry.arm, {})[key] = recording
    if not recordings:
        raise InputError(f"{path} holds no panels to rescore.")
    return list(cases.values()), [
        _Origin(name, recordings[name], plan["seed_of"].get(name), plan["fixed"]["arms"][name]["seed"])
        for name in sorted(recordings.keys() & set(plan["arms"]))
    ]


def _from_file(path: Path) -> tuple[list[Case], list[_Origin]]:
    cases: dict[str, Case] = {}
    recordings: dict[str, dict[str, _Recording]] = {}
    for one in read_panels(path):
        question = one.case.question
        turns = [
            Turn(
                round=number,
                agent=agent,
                probabilities=question.space.checked(first, path.name),
                rationale="",
                evidence=[],
                cited=[],
            )
            for number, answers in enumerate(one.rounds, 1)
            for agent, first in enumerate(answers, 1)
        ]
        cases[question.key] = one.case
        recordings.setdefault(one.model, {})[question.key] = _Recording([f"recorded:{one.model}"], turns)
    return list(cases.values()), [_Origin(name, recordings[name]) for name in sorted(recordings)]
