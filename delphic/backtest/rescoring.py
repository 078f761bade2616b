"""Pooling and calibrating recorded forecasts again, with no model call."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from delphic.backtest.arms import Arm, arms_from
from delphic.backtest.folder import RunFolder
from delphic.backtest.plan import Plan, Selection, make_plan, split_options
from delphic.backtest.recorded_files import lacks_questions, plain_turn
from delphic.backtest.released import as_begun
from delphic.backtest.replay import RecordedAnswers, Recording, recordings_in
from delphic.backtest.results import Results
from delphic.backtest.walk import walk
from delphic.domain.errors import InputError
from delphic.domain.forecast import Turn, model_labels
from delphic.domain.limits import CONCURRENCY
from delphic.domain.resolution import Case
from delphic.sources.dataset import Dataset
from delphic.sources.files import Data, dataset_of
from delphic.sources.layout import Columns
from delphic.sources.panels import read_panels

# With no calls to overlap, the record can move on every day.
DAILY = Selection(period_days=1)


def rescore(
    panels: str | Path,
    out: str | Path,
    arms: Sequence[Arm | str] = ("default",),
    *,
    questions: Data | None = None,
    columns: Columns | None = None,
    lead_days: int | None = None,
    knowledge_cutoff: object = None,
    **options: Any,
) -> Results:
    """Rescore a run's folder or a file of panels or, given their `questions`, anyone's recorded forecasts."""
    selection, shared = split_options(DAILY, options)
    chosen = [arm.built(**shared) for arm in arms_from(arms)]
    dataset = questions_to_join(questions, columns, lead_days)
    return walk(
        plan_rescore(Path(panels), Path(out), dataset, chosen, selection, knowledge_cutoff),
        Path(out),
        CONCURRENCY,
        None,
    )


def questions_to_join(data: Data | None, columns: Columns | None, lead_days: int | None) -> Dataset | None:
    if data is None and (columns or lead_days is not None):
        raise InputError("--column and --lead-days say how to read --questions, which was not given.")
    return None if data is None else dataset_of(data, columns, lead_days, keep=_without_evidence)


def _without_evidence(case: Case) -> Case:
    return replace(case, question=case.question.model_copy(update={"evidence": ()}))


def plan_rescore(
    source: Path,
    out: Path,
    questions: Dataset | None,
    arms: Sequence[Arm],
    selection: Selection,
    knowledge_cutoff: object,
) -> Plan:
    if RunFolder.is_at(source):
        if questions is not None:
            raise InputError(f"{source} is a backtest's folder, which holds its own questions. Leave out --questions.")
        recordings, dataset = _from_run(source)
    elif questions is None:
        recordings, dataset = _from_panels(source)
    else:
        recordings, dataset = recordings_in(source, questions)
    several = len({one.seed_of or one.name for one in recordings}) > 1
    replays = []
    for arm in arms:
        for one in recordings:
            replay = one.replayed(arm)
            if len(recordings) > 1:
                replay = replace(replay, name=f"{one.name}/{arm.name}")
            if len(recordings) > 1 and one.seed_of:
                seed_of = f"{one.seed_of}/{arm.name}" if several else arm.name
                replay = replace(replay, settings=replay.settings.replace(seed=one.seed), seed_of=seed_of)
            replays.append(replay)
    asked = {key for one in recordings for key in one.answers}
    recorded = replace(dataset, cases=[case for case in dataset.cases if case.question.key in asked])
    plan = make_plan(*as_begun(out, recorded, replays), selection, None, knowledge_cutoff)
    return replace(plan, history=dataset.cases)


def _from_run(path: Path) -> tuple[list[Recording], Dataset]:
    folder = RunFolder.open(path)
    ledger, plan = folder.ledger, folder.plan
    cases = {case.question.key: case for case in ledger.resolved()}
    answers: dict[str, dict[str, RecordedAnswers]] = defaultdict(dict)
    for entry in ledger.entries():
        key, forecast = entry.question.key, entry.forecast
        cases.setdefault(key, Case(entry.question))
        if forecast and forecast["panel"]:
            answers[entry.arm][key] = RecordedAnswers(
                model_labels(forecast), forecast["panel"], forecast["subcategory"]
            )
    for key, history in folder.histories().items():
        if key in cases:
            cases[key] = replace(cases[key], question=cases[key].question.model_copy(update={"history": history}))
    if not answers:
        raise InputError(f"{path} holds no panels to rescore.")
    recordings = [
        Recording(path, name, answers[name], plan["seed_of"].get(name), plan["fixed"]["arms"][name]["seed"])
        for name in sorted(answers.keys() & set(plan["arms"]))
    ]
    return recordings, Dataset("panels", list(cases.values()))


def _from_panels(path: Path) -> tuple[list[Recording], Dataset]:
    if lacks_questions(path):
        raise InputError(
            f"{path} is neither a backtest's folder nor a file of panels with their questions. "
            "If it holds recorded forecasts, name the file or folder of their questions with --questions."
        )
    cases: dict[str, Case] = {}
    panels: dict[str, dict[str, list[Turn]]] = defaultdict(dict)
    for one in read_panels(path):
        question = one.case.question
        cases[question.key] = one.case
        panels[one.model][question.key] = [
            plain_turn(question, number, agent, question.space.checked(first, path.name))
            for number, answers in enumerate(one.rounds, 1)
            for agent, first in enumerate(answers, 1)
        ]
    return [Recording.of(path, name, panels[name]) for name in sorted(panels)], Dataset("panels", list(cases.values()))
