"""Every reply but a forecast. A reply's title is the purpose under which its call is recorded."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict, create_model

from delphic.models.profiles import Profile
from delphic.models.replies import choice, general, several, text, whole

NONE = "none"
MOST_PATTERNS, MOST_EDITS, MOST_NEW_LEAVES = 6, 8, 4
NAME_CHARS, TEXT_CHARS, ITEM_CHARS, ITEMS = 80, 400, 200, 4
# A lesson from one event cannot be told from hindsight.
EVENTS_FOR_A_PATTERN = 2
CRITERIA = ("generalisability", "novelty", "completeness", "correctness", "actionability")


def _reply(title: str, /, **fields: Any) -> type[BaseModel]:
    return create_model(title, __config__=ConfigDict(defer_build=True), **fields)


RETROSPECT = _reply(
    "retrospect",
    explanation=text(1200),
    signs_at_the_time=several(text(300), 4),
    misleading_signs=several(text(300), 4),
)
REFLECT = _reply("reflect", reflection=text(800))
JUDGE = _reply("judge", reasons=text(800), **dict.fromkeys(CRITERIA, whole(1, 5)))


def classify(leaves: Sequence[str]) -> type[BaseModel]:
    return _one_of("classify", "subcategory", (*leaves, NONE))


def verify_leaf(leaves: Sequence[str]) -> type[BaseModel]:
    return _one_of("verify_leaf", "covered_by", (NONE, *leaves))


@lru_cache(maxsize=512)
def _one_of(title: str, field: str, options: tuple[str, ...]) -> type[BaseModel]:
    return _reply(title, **{field: choice(options)})


@lru_cache
def queries(most: int) -> type[BaseModel]:
    return _reply("queries", queries=several(text(200), most, least=1))


def propose_leaves(questions: Sequence[str]) -> type[BaseModel]:
    members = several(choice(questions), len(questions), least=1)
    proposal = _reply("proposal", category=text(40), name=text(40), description=text(300), questions=members)
    return _reply("propose_leaves", subcategories=several(proposal, MOST_NEW_LEAVES))


@lru_cache
def diagnose(profile: Profile) -> type[BaseModel]:
    """Some models leave every list empty unless they must fill it."""
    gaps = several(general(TEXT_CHARS), 3, least=int(profile.needs_steering))
    return _reply(
        "diagnose",
        explanation=text(600),
        verdict=choice(["bad_reasoning", "sound", "bad_luck"]),
        factor_gaps=gaps,
        reasoning_gaps=gaps,
        strengths=several(general(TEXT_CHARS), 3),
    )


def consolidate(gaps: Sequence[str], profile: Profile) -> type[BaseModel]:
    """Some models cite no gap unless they must. For others, one thin pattern should not void the whole reply."""
    shown_by = several(choice(gaps), len(gaps), least=EVENTS_FOR_A_PATTERN if profile.needs_steering else 0)
    pattern = _reply("pattern", kind=choice(["factor", "principle"]), text=general(TEXT_CHARS), gaps=shown_by)
    return _reply("consolidate", patterns=several(pattern, MOST_PATTERNS))


def revise(patterns: Sequence[str], entries: Sequence[str]) -> type[BaseModel]:
    """An empty memory can only be added to."""
    change = {}
    if entries:
        actions = choice(["add", "revise", "merge", "retire"])
        change = {"action": actions, "targets": several(choice(entries), len(entries))}
    edit = _reply(
        "edit",
        pattern=choice(patterns),
        **change,
        name=general(NAME_CHARS),
        text=general(TEXT_CHARS),
        checks=several(general(ITEM_CHARS), ITEMS),
        failure_modes=several(general(ITEM_CHARS), ITEMS),
        effect=general(ITEM_CHARS),
    )
    return _reply("revise", edits=several(edit, MOST_EDITS))
