"""Explain an outcome, with whatever evidence is known by the revision's `as_of`."""

from datetime import datetime

from delphic.domain.utc import spell
from delphic.evidence.gathering import Findings
from delphic.memory.trajectory import Trajectory, read_trajectory
from delphic.nodes.reading import readable
from delphic.nodes.revising.state import ReviewState, Update, cutoff_of
from delphic.prompts import replies
from delphic.runtime.searching import searcher_for, searches
from delphic.runtime.step import Step


async def retrospect(state: ReviewState, step: Step) -> Update:
    lesson, cutoff = state["lesson"], cutoff_of(state)
    trajectory = await read_trajectory(step.workspace.ledger, lesson["forecast"])
    findings = await _search(trajectory, cutoff, step)
    question = trajectory.question.model_copy(update={"as_of": cutoff})
    variables = {
        "question": question,
        "documents": await readable(
            question, trajectory.documents + (findings.documents if findings else []), step.evidence_limit
        ),
        "forecast_day": spell(trajectory.as_of, clock=False),
        "outcome": question.space.in_words(lesson["results"]),
    }
    reply = await step.ask("retrospect", replies.RETROSPECT, variables, sample=question.key)
    lines = [reply.explanation]
    lines += [f"Sign at the time: {sign}" for sign in reply.signs_at_the_time]
    lines += [f"Misleading sign: {sign}" for sign in reply.misleading_signs]
    errors = findings.report["errors"] if findings else []
    return {"retrospective": "\n".join(lines), "notes": [f"A retrospective's search failed: {one}" for one in errors]}


async def _search(trajectory: Trajectory, cutoff: datetime | None, step: Step) -> Findings | None:
    """`auto` searches only if the forecast did, so that a frozen pool stays frozen."""
    if not searches(step.settings, step.parts, has_evidence=not trajectory.forecast["research"]):
        return None
    searcher = await searcher_for(step, cutoff)
    return await searcher.gather([trajectory.question.question])
