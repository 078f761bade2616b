"""Contrast a forecast with its retrospective."""

from delphic.domain.utc import spell
from delphic.nodes.forecasting.route import readable
from delphic.nodes.revising.state import ReviewState, Update
from delphic.nodes.revising.trajectory import read_trajectory
from delphic.prompts import replies
from delphic.prompts.answers import outcome_in_words, shown
from delphic.runtime.step import Step


async def diagnose(state: ReviewState, step: Step) -> Update:
    lesson = state["lesson"]
    trajectory = await read_trajectory(step.workspace.ledger, lesson["forecast"])
    question, forecast = trajectory.question, trajectory.forecast
    read = {source["id"] for source in forecast["sources"]}
    variables = {
        "question": shown(question, small=step.small),
        "forecast_day": spell(trajectory.as_of, clock=False),
        "documents": await readable(
            question, [one for one in trajectory.documents if one.id in read], step.evidence_limit
        ),
        "memory": forecast["memory"],
        "turns": forecast["panel"],
        "pooled": forecast["pooled"],
        "outcome": outcome_in_words(question, lesson["results"]),
        "retrospective": state["retrospective"],
    }
    reply: Update = await step.ask("diagnose", replies.DIAGNOSE, variables, sample=question.key)
    return reply
