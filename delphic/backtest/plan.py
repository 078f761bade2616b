"""What a backtest will do: its questions by period, its arms, and the check that a resumed run is the same run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Any

from delphic.backtest.arms import Arm
from delphic.backtest.evidence_spool import EvidenceSpool
from delphic.backtest.folder import FORMAT
from delphic.backtest.released import READ_OTHERWISE, has_same_outcomes, is_first_release
from delphic.domain import utc
from delphic.domain.errors import InputError, suggestion
from delphic.domain.fingerprint import fingerprint
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.ledger import LIVE, Ledger
from delphic.memory.foco.portable import MemoryFile
from delphic.models import ModelSpec
from delphic.runtime.version import VERSION
from delphic.sources.dataset import Dataset

_BUILDERS_KEYWORDS = ("nodes", "after", "state", "model", "search", "prompts", "embeddings", "signals")
_JUST_READ = timedelta(minutes=10)
# All that the first release knew of a question. Its runs resume though readers now fill other fields too.
_FIRST_FIELDS = {
    "question", "id", "description", "outcomes", "exclusive", "as_of", "closes", "market", "evidence", "url", "source",
    "series", "current_value",
}  # fmt: skip


@dataclass(frozen=True)
class Selection:
    """Which questions are forecast. The others still count as history once they have resolved."""

    since: object = None
    until: object = None
    sample: int | None = None
    period_days: int = 7


@dataclass(frozen=True)
class Period:
    start: datetime
    cases: list[Case]


@dataclass(frozen=True)
class Plan:
    arms: list[Arm]
    periods: list[Period]
    history: list[Case]
    memory: MemoryFile | None = None
    knowledge_cutoff: datetime | None = None
    problems: list[str] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    spool: EvidenceSpool = field(default_factory=EvidenceSpool)

    @property
    def cases(self) -> list[Case]:
        return [case for period in self.periods for case in period.cases]

    def claim(self, ledger: Ledger, folder: Path) -> None:
        """Record this plan in a new ledger, or check it against the one that is there."""
        history = sorted(self.history, key=lambda case: case.question.key)
        fixed = {
            "arms": {arm.name: arm.identity() for arm in self.arms},
            "questions": fingerprint([_content(case, self.spool) for case in history]),
            "later_fields": fingerprint([_later_content(case.question) for case in history]),
            "selection": fingerprint([[case.question.key for case in period.cases] for period in self.periods]),
            "memory": self.memory and fingerprint(self.memory.model_dump(mode="json")),
        }
        seed_of = {arm.name: arm.seed_of for arm in self.arms if arm.seed_of}
        earlier = ledger.note("backtest", "plan")
        if earlier is None and (ledger.revision() or ledger.answered()):
            raise InputError(f"{folder} holds a ledger that is not a backtest's. Choose another folder.")
        notes, stored = self.notes, earlier and earlier["fixed"]
        reads_otherwise = stored and "later_fields" not in stored and stored["questions"] != fixed["questions"]
        if reads_otherwise and has_same_outcomes(ledger, history):
            notes, stored = [*notes, READ_OTHERWISE], stored | {"questions": fixed["questions"]}
        if earlier and (changed := _first_difference(stored, fixed, seed_of)):
            raise InputError(f"{folder} holds a run with other {changed}. Choose another folder.")
        plan = {
            "format": FORMAT,
            "versions": list(dict.fromkeys([*(earlier or {}).get("versions", []), VERSION])),
            "fixed": fixed,
            "arms": [arm.name for arm in self.arms],
            "seed_of": seed_of,
            "periods": [period.start for period in self.periods],
            "questions": len(self.cases),
            "unrecorded": {
                arm.name: sum(not arm.answers(case.question) for case in self.cases) for arm in self.arms if arm.replays
            },
            # Relative, so that runs which move together still find each other.
            "replayed": {
                arm.name: [os.path.relpath(arm.replays.path.resolve(), folder.resolve()), arm.replays.name]
                for arm in self.arms
                if arm.replays
            },
            "knowledge_cutoff": self.knowledge_cutoff,
            "problems": self.problems,
            "skipped": self.skipped,
            "notes": notes,
            "first_release": is_first_release(earlier),
        }
        ledger.save_notes("backtest", {"plan": plan})


def split_options(usual: Selection, options: Mapping[str, Any]) -> tuple[Selection, dict[str, Any]]:
    """A function's keywords, as a choice of questions and those for the graphs' builders."""
    known = [*asdict(usual), *_BUILDERS_KEYWORDS]
    for name in options.keys() - known:
        raise InputError(f"There is no option {name!r}. {suggestion(name, known)}")
    chosen = replace(usual, **{name: options[name] for name in options.keys() - _BUILDERS_KEYWORDS})
    shared = {name: options[name] for name in options.keys() & _BUILDERS_KEYWORDS}
    if shared.get("model") is not None:
        # Read once, so that the arms share calls even where the model cannot be fingerprinted.
        shared["model"] = ModelSpec.of(shared["model"])
    return chosen, shared


def make_plan(
    dataset: Dataset, arms: Sequence[Arm], selection: Selection, memory: MemoryFile | None, knowledge_cutoff: object
) -> Plan:
    names = [arm.name for arm in arms] + list({arm.seed_of for arm in arms if arm.seed_of})
    if not arms or len(set(names)) < len(names):
        raise InputError("A backtest needs at least one arm, and each arm a name of its own.")
    if LIVE in names:
        raise InputError(f"An arm cannot be named {LIVE!r}, which stands for forecasts made outside a backtest.")
    undated = [case.question.id for case in dataset.cases if not case.question.as_of]
    periods = _periods([case for case in dataset.cases if case.question.as_of], selection)
    if not periods:
        cause = "none passes the filters."
        if undated and len(undated) == len(dataset.cases):
            cause = f"none has an as_of, the date on which to forecast it. {dataset.dating_advice}"
        raise InputError(f"There is no question to backtest: {dataset.problems[0] if dataset.problems else cause}")
    _check_scorable([case for period in periods for case in period.cases], dataset)
    if memory and memory.as_of and memory.as_of > periods[0].start:
        raise InputError(
            f"The memory holds what was known on {utc.spell(memory.as_of)}, but the first question is dated "
            f"{utc.spell(periods[0].start)}, so using it would be look-ahead. Start later with --since."
        )
    return Plan(
        arms=[_on_frozen_evidence(arm.built()) for arm in arms],
        periods=periods,
        history=dataset.cases,
        memory=memory,
        knowledge_cutoff=utc.end_of(knowledge_cutoff) if knowledge_cutoff else None,
        problems=dataset.problems + [f"{name}: it has no as_of, the date on which to forecast it" for name in undated],
        skipped=dataset.skipped,
        notes=dataset.notes,
    )


def _check_scorable(cases: list[Case], dataset: Dataset) -> None:
    resolved = [(case, case.resolution) for case in cases if case.resolution and case.resolution.results]
    if any(resolution.unknown(_as_of(case)) for case, resolution in resolved):
        return
    if resolved:
        cause = "every outcome was already known at its question's as_of. Forecast earlier, with --lead-days N."
    elif any(case.resolution for case in dataset.cases):
        cause = "no chosen question has an outcome. Choose others with --since, --until or --sample."
    else:
        cause = "no question has an outcome. Name its column with --column outcome=NAME, or use `delphic forecast`."
    raise InputError(f"A backtest would have nothing to score: {cause}")


def _periods(cases: list[Case], selection: Selection) -> list[Period]:
    if selection.period_days < 1 or (selection.sample is not None and selection.sample < 1):
        raise InputError("The period and the sample must each be at least 1.")
    since = utc.start_of(selection.since) if selection.since else utc.BEGINNING
    until = utc.end_of(selection.until) if selection.until else None
    chosen = [case for case in cases if since <= _as_of(case) and utc.is_known(_as_of(case), until)]
    # Keys are hashes, so this sample is fair, and the same for any order of rows.
    chosen = sorted(chosen, key=lambda case: case.question.key)[: selection.sample]
    chosen.sort(key=_as_of)
    grouped = groupby(
        chosen, lambda case: (_as_of(case).date() - _as_of(chosen[0]).date()).days // selection.period_days
    )
    return [Period(_as_of(members[0]), members) for members in (list(group) for _, group in grouped)]


def _as_of(case: Case) -> datetime:
    assert case.question.as_of
    return case.question.as_of


def _on_frozen_evidence(arm: Arm) -> Arm:
    """Searching the past is the likeliest source of look-ahead, so a backtest does it only when asked."""
    if "search" in arm.settings.model_fields_set or arm.parts.search:
        return arm
    return replace(arm, settings=arm.settings.replace(search="none"))


def _content(case: Case, spool: EvidenceSpool) -> str:
    # A reader dates an undated outcome "now", which must not make the same file look changed.
    now, results = utc.now(), case.resolution.results if case.resolution else {}
    dated = {
        label: (result.happened, None if abs(now - result.known_at) < _JUST_READ else result.known_at)
        for label, result in results.items()
    }
    return fingerprint(spool.whole(case.question).model_dump_json(include=_FIRST_FIELDS), dated)


def _later_content(question: Question) -> str:
    # A series counts only as far as `as_of`, so that one which has grown since is the same data.
    fields = question.model_copy(update={"evidence": ()}).packed()
    return fingerprint({name: value for name, value in fields.items() if name not in _FIRST_FIELDS})


def _first_difference(earlier: dict[str, Any], fixed: dict[str, Any], seed_of: dict[str, str]) -> str | None:
    """Seeds may be added to a run. An arm that had only one lives on as the first of them."""
    arms = {arm: fixed["arms"][seed] for seed, arm in reversed(seed_of.items())} | fixed["arms"]
    added = fixed["arms"].keys() - earlier["arms"].keys() - seed_of.keys()
    if added or earlier["arms"].keys() - arms.keys():
        return f"arms ({', '.join(earlier['arms'])})"
    for name, settings in earlier["arms"].items():
        for key, value in settings.items():
            if (now := arms[name].get(key)) == value:
                continue
            if isinstance(value, dict) and isinstance(now, dict):
                parts = sorted(part for part in value | now if value.get(part) != now.get(part))
                return f"parts ({name}'s {key} had another: {', '.join(parts)})"
            return f"settings ({name} has {key}={value})"
    names = {
        "questions": "data",
        "later_fields": "data",
        "selection": "filters or periods",
        "memory": "starting memory",
    }
    return next((name for key, name in names.items() if earlier.get(key, fixed[key]) != fixed[key]), None)
