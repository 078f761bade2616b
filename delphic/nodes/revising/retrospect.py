"""Explain an outcome, with whatever evidence is known by the revision's `as_of`."""

from datetime import datetime

from delphic.domain.utc import spell
from delphic.evidence.gathering import Findings, gather, recall_findings, store_findings
from delphic.nodes.forecasting.research import search_for
from delphic.nodes.forecasting.route import readable
from delphic.nodes.revising.state import ReviewState, Update, cutoff_of
from delphic.nodes.revising.trajectory import Trajectory, read_trajectory
from delphic.prompts import replies
from delphic.prompts.answers import outcome_in_words, shown
from delphic.runtime.step import Step


async def retrospect(state: ReviewState, step: Step) -> Update:
    lesson, cutoff = state["lesson"], cutoff_of(state)
    trajectory = await read_trajectory(step.workspace.ledger, lesson["forecast"])
    findings = await _search(trajectory, cutoff, step)
    question = trajectory.question.model_copy(update={"as_of": cutoff})
    variables = {
        "question": shown(question, small=step.small),
        "documents": await readable(
            question, trajectory.documents + (findings.documents if findings else []), step.evidence_limit
        ),
        "forecast_day": spell(trajectory.as_of, clock=False),
        "outcome": outcome_in_words(question, lesson["results"]),
    }
    reply = await step.ask("retrospect", replies.RETROSPECT, variables, sample=question.key)
    lines = [reply["explanation"]]
    lines += [f"Sign at the time: {sign}" for sign in reply["signs_at_the_time"]]
    lines += [f"Misleading sign: {sign}" for sign in reply["misleading_signs"]]
    errors = findings.report["errors"] if findings else []
    return {"retrospective": "\n".join(lines), "notes": [f"A retrospective's search failed: {one}" for one in errors]}


async def _search(trajectory: Trajectory, cutoff: datetime | None, step: Step) -> Findings | None:
    """`auto` searches only if the forecast did, so that a frozen pool stays frozen."""
    choice, ledger = step.settings.search, step.workspace.ledger
    if choice == "none" or (choice == "auto" and not trajectory.forecast["research"]):
        return None
    search, topic = await search_for(step), f"retrospective {trajectory.question.key}"
    findings = await recall_findings(ledger, search, topic, cutoff)
    if findings is None:
        findings = await gather(search, [trajectory.question.question], cutoff, step.settings.hits)
        await store_findings(ledger, findings, topic, cutoff)
    return findings
