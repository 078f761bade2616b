"""How a question is put to a model, and how its probabilities come back."""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, create_model

from delphic.domain.question import Question
from delphic.domain.utc import spell
from delphic.evidence.routing import best_passages
from delphic.evidence.tidying import without_markup
from delphic.models.profiles import Profile
from delphic.models.replies import choice, several, text

RATIONALE_CHARS = 2000
_CITATIONS = 12
_BRACKETS = re.compile(r" ?\[([^\[\]]{1,600})\]")


def shown(question: Question, profile: Profile) -> dict[str, Any]:
    """All that a prompt may show of a question. The price is not in it."""
    rules = best_passages(question.question, without_markup(question.description, keep_links=True), profile.rules_chars)
    return question.space.wording | {
        "question": question.question,
        "description": "\n".join(filter(None, [rules, _level_to_pass(question)])),
        "closes": question.closes and spell(question.closes),
        "target_date": question.target_date and spell(question.target_date),
        "kind": question.kind,
        "current_value": question.current_value,
    }


def _level_to_pass(question: Question) -> str | None:
    if (above := question.above) is None:
        return None
    level = f"that of {above}" if isinstance(above, date) else f"{above:.15g} {question.unit or ''}".strip()
    return f"Yes needs a value above {level}. A tie is No, and a day with no value takes the one before."


def answer_reply(question: Question, seen: Sequence[str], profile: Profile) -> type[BaseModel]:
    """One schema serves all agents, to keep their prefix, unless they must be held to the ids that they can cite."""
    space = question.space
    return (
        _answer_reply(space.simple_reply, tuple(seen)) if profile.needs_steering else _answer_reply(space.reply, None)
    )


@lru_cache(maxsize=1024)
def _answer_reply(answer: type[BaseModel], citable: tuple[str, ...] | None) -> type[BaseModel]:
    # Fields come from the last base first, and a model should reason before it answers.
    return create_model("forecast", __base__=(answer, _reasons(citable)))


@lru_cache(maxsize=64)
def _reasons(citable: tuple[str, ...] | None) -> type[BaseModel]:
    cited = several(choice(citable) if citable else text(500), 0 if citable == () else _CITATIONS)
    return create_model("reasons", __config__={"defer_build": True}, rationale=text(RATIONALE_CHARS), cited=cited)


def read_citations(reply: Any, seen: Sequence[str], others: Sequence[str]) -> tuple[str, list[str]]:
    """The rationale and its citations, without any citation of a document that the writer never saw or heard of."""
    cited = [one if one in seen else one.strip("[] ") for one in reply.cited]
    unseen = {*cited, *others} - set(seen)

    def checked(brackets: re.Match[str]) -> str:
        named = [brackets[1]] if brackets[1] in seen else [name.strip() for name in re.split("[,;]", brackets[1])]
        cited.extend(named)
        kept = [name for name in named if name not in unseen]
        return brackets[0] if kept == named else f" [{', '.join(kept)}]" if kept else ""

    rationale = _BRACKETS.sub(checked, reply.rationale)
    return rationale, [one for one in dict.fromkeys(cited) if one in seen]
