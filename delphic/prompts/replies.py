"""The schemas of every reply but a forecast. A schema's title is the purpose under which its call is recorded."""

from collections.abc import Sequence

from delphic.models.schema import Schema, choice, general, record, several, text

NONE = "none"
MOST_PATTERNS, MOST_EDITS, MOST_NEW_LEAVES = 6, 8, 4
NAME_CHARS, TEXT_CHARS, ITEM_CHARS, ITEMS = 80, 400, 200, 4
# A lesson from one event cannot be told from hindsight.
EVENTS_FOR_A_PATTERN = 2
CRITERIA = ("generalisability", "novelty", "completeness", "correctness", "actionability")

RETROSPECT = record(
    "retrospect",
    explanation=text(1200),
    signs_at_the_time=several(text(300), 4),
    misleading_signs=several(text(300), 4),
)
DIAGNOSE = record(
    "diagnose",
    verdict=choice(["bad_reasoning", "sound", "bad_luck"]),
    factor_gaps=several(general(TEXT_CHARS), 3),
    reasoning_gaps=several(general(TEXT_CHARS), 3),
)
REFLECT = record("reflect", reflection=text(800))
JUDGE = record(
    "judge", reasons=text(800), **{name: {"type": "integer", "minimum": 1, "maximum": 5} for name in CRITERIA}
)


def classify(leaves: Sequence[str]) -> Schema:
    return record("classify", subcategory=choice([*leaves, NONE]))


def verify_leaf(leaves: Sequence[str]) -> Schema:
    return record("verify_leaf", covered_by=choice([NONE, *leaves]))


def queries(most: int) -> Schema:
    return record("queries", queries=several(text(200), most, least=1))


def propose_leaves(questions: Sequence[str]) -> Schema:
    members = several(choice(questions), len(questions), least=1)
    proposal = record(category=text(40), name=text(40), description=text(300), questions=members)
    return record("propose_leaves", subcategories=several(proposal, MOST_NEW_LEAVES))


def consolidate(events: Sequence[str], *, small: bool) -> Schema:
    """A small model names no event unless it must. For others, one thin pattern should not void the whole reply."""
    shown_by = several(choice(events), len(events), least=EVENTS_FOR_A_PATTERN if small else 0)
    pattern = record(kind=choice(["factor", "principle"]), text=general(TEXT_CHARS), events=shown_by)
    return record("consolidate", patterns=several(pattern, MOST_PATTERNS))


def revise(patterns: Sequence[str], entries: Sequence[str]) -> Schema:
    """An empty memory can only be added to."""
    action = {"action": choice(["add", "revise", "merge", "retire"]), "targets": several(choice(entries), len(entries))}
    edit = record(
        pattern=choice(patterns),
        **(action if entries else {}),
        name=general(NAME_CHARS),
        text=general(TEXT_CHARS),
        checks=several(general(ITEM_CHARS), ITEMS),
        failure_modes=several(general(ITEM_CHARS), ITEMS),
        effect=general(ITEM_CHARS),
    )
    return record("revise", edits=several(edit, MOST_EDITS))
