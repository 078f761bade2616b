"""The rival memories: Reflexion's self-critique, or the episode itself."""

from delphic.nodes.revising.state import ReviewState, Update
from delphic.nodes.revising.trajectory import read_trajectory
from delphic.prompts import replies
from delphic.prompts.answers import outcome_in_words, shown
from delphic.runtime.step import Step

_EPISODE_CHARS = 500


async def reflect(state: ReviewState, step: Step) -> Update:
    lesson = state["lesson"]
    trajectory = await read_trajectory(step.workspace.ledger, lesson["forecast"])
    question, forecast = trajectory.question, trajectory.forecast
    outcome = outcome_in_words(question, lesson["results"])
    if step.settings.memory == "episodic":
        given = ", ".join(f"{label} {probability:.2f}" for label, probability in forecast["pooled"].items())
        parts = {"You said": given, "Because": forecast["rationale"], "What happened": outcome}
        return {"text": "\n".join(f"{heading}: {part[:_EPISODE_CHARS]}" for heading, part in parts.items())}
    variables = {
        "question": shown(question, small=step.small),
        "turns": forecast["panel"],
        "outcome": outcome,
        "brier": lesson["brier"],
    }
    return {"text": (await step.ask("reflect", replies.REFLECT, variables, sample=question.key))["reflection"]}
