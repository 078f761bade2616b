"""Pool the last round into one answer."""

from delphic.domain.forecast import answer_of, last_round
from delphic.nodes.forecasting.state import ForecastState, Update, question_of, spelled_today
from delphic.prompts.answers import answer_reply, read_citations
from delphic.runtime.step import Step


async def aggregate(state: ForecastState, step: Step) -> Update:
    question, turns = question_of(state), last_round(state["panel"])
    if step.settings.pool != "model":
        return {"pooled": question.space.pool([answer_of(turn) for turn in turns], step.settings.pool)}

    seen = [document["id"] for document in state["public"]]
    variables = {"today": spelled_today(state), "question": question, "documents": state["public"], "turns": turns}
    wanted = answer_reply(question, seen, step.model.profile)
    reply = await step.ask("merge", wanted, variables, sample=question.key, label="merge")
    merged = question.space.read(reply)
    return {
        "pooled": merged if question.kind else question.choices.ordered(merged),
        "rationale": read_citations(reply, seen + [one for turn in turns for one in turn["cited"]], [])[0],
        "notes": step.notes,
    }
