"""Pool the last round into one answer."""

from delphic.domain.forecast import last_round
from delphic.domain.pooling import pool
from delphic.nodes.forecasting.state import ForecastState, Update, question_of, spelled_today
from delphic.prompts.answers import answer_schema, read_citations, read_probabilities, shown
from delphic.runtime.step import Step


async def aggregate(state: ForecastState, step: Step) -> Update:
    question, turns = question_of(state), last_round(state["panel"])
    if step.settings.pool != "model":
        answers = [turn["probabilities"] for turn in turns]
        return {"pooled": pool(answers, step.settings.pool, exclusive=question.exclusive)}

    seen = [document["id"] for document in state["public"]]
    variables = {
        "today": spelled_today(state),
        "question": shown(question, small=step.small),
        "documents": state["public"],
        "turns": turns,
    }
    reply, pooled = await step.ask(
        "merge",
        answer_schema(question, seen if step.small else None),
        variables,
        sample=question.key,
        read=lambda reply: (reply, read_probabilities(question, reply)),
        label="merge",
    )
    return {"pooled": pooled, "rationale": read_citations(reply, seen, [])[0]}
