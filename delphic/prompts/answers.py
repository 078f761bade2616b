"""How a question is put to a model, and how its probabilities come back."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from delphic.domain.pooling import normalised
from delphic.domain.question import Probabilities, Question
from delphic.domain.utc import spell
from delphic.evidence.routing import best_passages
from delphic.models.schema import PROBABILITY, InvalidReplyError, Schema, choice, record, several, text

RATIONALE_CHARS = 2000
_CITATIONS = 12
_RULES_CHARS, _SMALL_RULES_CHARS = 24_000, 600
_UNSAFE_IN_A_KEY = re.compile(r'["\\\x00-\x1f]')
_BRACKETS = re.compile(r" ?\[([^\[\]]{1,600})\]")


def shown(question: Question, *, small: bool) -> dict[str, Any]:
    """All that a prompt may show of a question. The price is not in it."""
    rules = best_passages(question.question, question.description, _SMALL_RULES_CHARS if small else _RULES_CHARS)
    return {
        "question": question.question,
        "description": rules,
        "closes": question.closes and spell(question.closes),
        "current_value": question.current_value,
        "exclusive": question.exclusive,
        "outcomes": question.outcomes,
        "single": question.scored_outcomes[0] if question.is_binary else None,
    }


def outcome_in_words(question: Question, results: Mapping[str, bool]) -> str:
    """An outcome in words."""
    if question.exclusive:
        return ", ".join(label for label, happened in results.items() if happened) or "none of the outcomes"
    return "; ".join(f"{label}: {'yes' if happened else 'no'}" for label, happened in results.items())


def answer_schema(question: Question, citable: Sequence[str] | None = None) -> Schema:
    """One schema serves all agents, to keep their prefix. Only a small model is held to the ids it can cite."""
    cited = several(choice(citable) if citable else text(500), 0 if citable == [] else _CITATIONS)
    if question.is_binary:
        return record("forecast", rationale=text(RATIONALE_CHARS), cited=cited, probability=PROBABILITY)
    each = record(**dict.fromkeys(_keys(question), PROBABILITY))
    return record("forecast", rationale=text(RATIONALE_CHARS), cited=cited, probabilities=each)


def read_probabilities(question: Question, reply: Mapping[str, Any]) -> Probabilities:
    if question.is_binary:
        return question.either(reply["probability"])
    probabilities = {label: reply["probabilities"][key] for key, label in _keys(question).items()}
    if question.exclusive and not any(probabilities.values()):
        raise InvalidReplyError("one outcome will happen, so the probabilities must add up to 1")
    return normalised(probabilities) if question.exclusive else probabilities


def read_citations(reply: Mapping[str, Any], seen: Sequence[str], pool: Sequence[str]) -> tuple[str, list[str]]:
    """The rationale and its citations, without any citation of a document that the writer never saw."""
    cited = [one if one in seen else one.strip("[] ") for one in reply["cited"]]
    unseen = {*cited, *pool} - set(seen)

    def checked(brackets: re.Match[str]) -> str:
        named = [brackets[1]] if brackets[1] in seen else [name.strip() for name in re.split("[,;]", brackets[1])]
        cited.extend(named)
        kept = [name for name in named if name not in unseen]
        return brackets[0] if kept == named else f" [{', '.join(kept)}]" if kept else ""

    rationale = _BRACKETS.sub(checked, reply["rationale"])
    return rationale, [one for one in dict.fromkeys(cited) if one in seen]


def _keys(question: Question) -> dict[str, str]:
    """A field for each label, so that none can be missed or repeated. Strict schemas refuse some characters."""
    keys = {_UNSAFE_IN_A_KEY.sub(" ", label): label for label in question.outcomes}
    if len(keys) == len(question.outcomes):
        return keys
    return {f"{n}. {_UNSAFE_IN_A_KEY.sub(' ', label)}": label for n, label in enumerate(question.outcomes, 1)}
