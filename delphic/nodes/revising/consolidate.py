"""Keep the patterns that recur over several events."""

from collections import defaultdict

from delphic.memory.foco.figures import figures_of
from delphic.nodes.revising.drafting import editable
from delphic.nodes.revising.state import (
    Pattern,
    Pending,
    ReworkState,
    Update,
    can_show_a_pattern,
    entries_after_corrections,
)
from delphic.prompts import replies
from delphic.runtime.step import Step


async def consolidate(state: ReworkState, step: Step) -> Update:
    pending = state["pending"][: step.model.profile.most_gaps]
    if not state.get("unread", True) or state.get("put_off") or not can_show_a_pattern(pending):
        return {"patterns": []}

    by_event: dict[str, list[Pending]] = defaultdict(list)
    for gap in pending:
        by_event[gap["event"]].append(gap)
    lessons = {lesson["event"]: lesson for lesson in reversed(state["lessons"])}
    gaps_by_event = {f"E{number}": some for number, some in enumerate(by_event.values(), 1)}
    # Each event's first gap comes first, since a small model picks from the top of a list.
    numbered = [(at, event, gap) for event, some in gaps_by_event.items() for at, gap in enumerate(some, 1)]
    gaps = {f"{event}.{at}": gap for at, event, gap in sorted(numbered, key=lambda one: one[0])}
    variables = {
        "leaf": state["leaf"],
        "figures": figures_of(state["lessons"]),
        "entries": editable(entries_after_corrections(state)[0], step),
        "gaps_by_event": gaps_by_event,
        "lessons": {label: lessons[some[0]["event"]] for label, some in gaps_by_event.items()},
        "events": replies.EVENTS_FOR_A_PATTERN,
        "most": replies.MOST_PATTERNS,
    }
    reply = await step.ask("consolidate", replies.consolidate(list(gaps), step.model.profile), variables)
    patterns = []
    for found in reply.patterns:
        cited = [gaps[label] for label in dict.fromkeys(found.gaps)]
        if found.text and can_show_a_pattern(cited):
            support = sorted({gap["question_id"] for gap in cited})
            patterns.append(Pattern(kind=found.kind, text=found.text, support=support, gaps=[g["id"] for g in cited]))
    return {"patterns": patterns}
