"""One agent's answer, for a forecast or for the replay that checks a revision of memory."""

from collections.abc import Mapping
from typing import Any

from delphic.domain.forecast import Turn
from delphic.domain.question import Question
from delphic.domain.series import Series
from delphic.prompts.answers import answer_reply, read_citations
from delphic.runtime.step import Step


async def answer(question: Question, today: str, seat: Mapping[str, Any], step: Step) -> Turn:
    """`seat` has the state's `agent`, `round`, `public`, `private`, `shared`, `memory`, `base_rate`, `history`."""
    settings, number = step.settings, seat["agent"]
    model = step.agent_models[(number - 1) % len(step.agent_models)]
    public, private, base_rate = seat["public"], seat["private"][number - 1], seat["base_rate"]
    seen = [document["id"] for document in public + private]
    variables = {
        "style": settings.style,
        "today": today,
        "question": question,
        "market": question.market if settings.show_market else None,
        "base_rate": base_rate if settings.base_rate and base_rate and base_rate["sample_size"] else None,
        "history": _summary(question, seat.get("history")),
        "memory": seat["memory"],
        "public": public,
        "private": private,
        "turns": seat["shared"],
        "agent": number,
    }
    reply = await step.ask(
        "agent",
        answer_reply(question, seen, model.profile),
        variables,
        model=model,
        sample=(question.key, seat["round"], number),
        label=f"agent {number}, round {seat['round']}",
    )
    seen = [one for one in seen if one not in step.unread]
    every_private = [document["id"] for documents in seat["private"] for document in documents]
    relayed = [one for turn in seat["shared"] for one in turn["cited"]]
    rationale, cited = read_citations(reply, seen + relayed, every_private)
    answered: Any = {question.space.field: question.space.read(reply)}
    turn = Turn(
        round=seat["round"],
        agent=number,
        rationale=rationale,
        evidence=seen,
        cited=cited,
        heard=[turn["agent"] for turn in seat["shared"] if turn["rationale"] and turn["agent"] != number],
    )
    turn.update(answered)
    return turn


def _summary(question: Question, history: Mapping[str, Any] | None) -> list[str]:
    if not history:
        return []
    from delphic.series.summary import summary

    return summary(question, Series.unpacked(history).known(question.as_of))
