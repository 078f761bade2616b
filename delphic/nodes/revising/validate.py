"""Replay other resolved questions under the old and the new memory, and refuse a revision that is clearly worse."""

import asyncio
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from delphic.domain.errors import ModelError
from delphic.domain.forecast import answer_of
from delphic.domain.utc import spell
from delphic.memory.foco.edits import Entries, apply
from delphic.memory.foco.entries import Validation
from delphic.memory.foco.memory import given_to_agents
from delphic.memory.lessons import Lesson
from delphic.memory.trajectory import read_trajectory
from delphic.nodes.answering import answer
from delphic.nodes.reading import readable
from delphic.nodes.revising.state import ReworkState, Update, edits_of, entries_after_corrections
from delphic.runtime.memories import reads_privately
from delphic.runtime.step import Step

_FALSE_ALARMS = 0.05
# With four, a harmless revision loses on every question once in 16 times.
_FEWEST_QUESTIONS = 5
_TOLERATED_LOSS = 0.01
_EXACT_UP_TO = 13


async def validate(state: ReworkState, step: Step) -> Update:
    edits = edits_of(state)
    if not edits or not step.settings.validation:
        return {}
    supporting = {one for edit in edits for one in edit.support}
    events = {lesson["event"] for lesson in state["lessons"] if lesson["question_id"] in supporting}
    others = {lesson["event"]: lesson for lesson in state["lessons"] if lesson["event"] not in events}
    # Brier scores and CRPS cannot be averaged together.
    numeric = 2 * sum(lesson["numeric"] for lesson in others.values()) > len(others)
    # Events are hashes, so their order is a fair and repeatable sample.
    sample = [one for _, one in sorted(others.items()) if one["numeric"] == numeric][: step.settings.validation]
    if len(sample) < _FEWEST_QUESTIONS:
        return {"validation": Validation(verdict="not validated", questions=len(sample)).model_dump()}

    old, _ = entries_after_corrections(state)
    replays = await asyncio.gather(*(_replay(lesson, old, apply(old, edits), step) for lesson in sample))
    scores = [pair for pair in replays if pair]
    if len(scores) < _FEWEST_QUESTIONS:
        raise ModelError(f"only {len(scores)} of {len(sample)} questions could be replayed for validation")
    validation = Validation(
        verdict="refused" if is_clearly_worse([after - before for before, after in scores]) else "passed",
        score="CRPS" if numeric else "Brier",
        questions=len(scores),
        before=fmean(before for before, _ in scores),
        after=fmean(after for _, after in scores),
    )
    return {"validation": validation.model_dump()}


def is_clearly_worse(losses: Sequence[float]) -> bool:
    """A sign-flip test, which holds its level however skewed the scores are.

    If a revision changes nothing, each question's loss is as likely to have had the other sign.
    """
    count = len(losses)
    if count <= _EXACT_UP_TO:
        flips = np.arange(2**count)[:, None] >> np.arange(count) & 1
    else:
        flips = np.random.default_rng(0).integers(2, size=(2**_EXACT_UP_TO, count))
        flips[0] = 0
    as_bad = (flips * np.array(losses)).sum(axis=1) <= 1e-12
    return fmean(losses) > _TOLERATED_LOSS and bool(as_bad.mean() <= _FALSE_ALARMS)


async def _replay(lesson: Lesson, old: Entries, new: Entries, step: Step) -> tuple[float, float] | None:
    """One agent, with all the evidence that the forecast had."""
    trajectory = await read_trajectory(step.workspace.ledger, lesson["forecast"])
    question = trajectory.question
    public = await readable(question, trajectory.documents, step.evidence_limit)

    async def score(entries: Entries) -> float:
        seat = {
            "memory": given_to_agents(entries, step.settings, private=reads_privately(step)),
            "base_rate": trajectory.forecast["base_rate"],
            "public": public,
            "private": [[]],
            "shared": [],
            "round": 1,
            "agent": 1,
        }
        turn = await answer(question, spell(trajectory.as_of, clock=question.as_of is not None), seat, step)
        return question.space.score(answer_of(turn), lesson["results"]).loss

    try:
        return await score(old), await score(new)
    except ModelError:
        return None
