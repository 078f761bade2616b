"""Replay other resolved questions under the old and the new memory, and refuse a revision that is clearly worse."""

import asyncio
from statistics import fmean, stdev

from delphic.domain.errors import ModelError
from delphic.domain.scoring import brier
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

_FEWEST_QUESTIONS = 3
# "Clearly worse": by this much Brier on average, and by this many standard errors of that average.
_TOLERATED_LOSS, _STANDARD_ERRORS = 0.01, 1.64
# A few questions seldom prove anything, so a loss this large is refused however uneven it is.
_INTOLERABLE_LOSS = 0.05


async def validate(state: ReworkState, step: Step) -> Update:
    edits = edits_of(state)
    if not edits:
        return {}
    supporting = {one for edit in edits for one in edit.support}
    events = {lesson["event"] for lesson in state["lessons"] if lesson["question_id"] in supporting}
    others = {lesson["event"]: lesson for lesson in state["lessons"] if lesson["event"] not in events}
    # Events are hashes, so their order is a fair and repeatable sample.
    sample = [others[event] for event in sorted(others)[: step.settings.validation]]
    if len(sample) < _FEWEST_QUESTIONS:
        return {"validation": Validation(verdict="not validated", questions=len(sample)).model_dump()}

    old, _ = entries_after_corrections(state)
    replays = await asyncio.gather(*(_replay(lesson, old, apply(old, edits), step) for lesson in sample))
    scores = [pair for pair in replays if pair]
    if len(scores) < _FEWEST_QUESTIONS:
        raise ModelError(f"only {len(scores)} of {len(sample)} questions could be replayed for validation")
    losses = [after - before for before, after in scores]
    noise = _STANDARD_ERRORS * stdev(losses) / len(losses) ** 0.5
    worse = fmean(losses) > min(max(_TOLERATED_LOSS, noise), _INTOLERABLE_LOSS)
    validation = Validation(
        verdict="refused" if worse else "passed",
        questions=len(scores),
        before=fmean(before for before, _ in scores),
        after=fmean(after for _, after in scores),
    )
    return {"validation": validation.model_dump()}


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
        return brier(turn["probabilities"], lesson["results"])

    try:
        return await score(old), await score(new)
    except ModelError:
        return None
