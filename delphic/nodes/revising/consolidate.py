"""Keep the patterns that recur over several events."""

from collections import defaultdict

from delphic.nodes.revising.state import Pattern, Pending, ReworkState, Update
from delphic.prompts import replies
from delphic.runtime.step import Step


async def consolidate(state: ReworkState, step: Step) -> Update:
    by_event: dict[str, list[Pending]] = defaultdict(list)
    for gap in state["pending"][: step.model.profile.most_gaps]:
        by_event[gap["event"]].append(gap)
    if len(by_event) < replies.EVENTS_FOR_A_PATTERN or not any(lesson["gaps"] for lesson in state["fresh"]):
        return {"patterns": []}

    gaps = {f"E{number}": some for number, some in enumerate(by_event.values(), 1)}
    variables = {
        "leaf": state["leaf"],
        "gaps_by_event": gaps,
        "events": replies.EVENTS_FOR_A_PATTERN,
        "most": replies.MOST_PATTERNS,
    }
    reply = await step.ask("consolidate", replies.consolidate(list(gaps), step.model.profile), variables)
    patterns = []
    for found in reply.patterns:
        behind = [gap for label in dict.fromkeys(found.events) for gap in gaps[label]]
        if found.text and len({gap["event"] for gap in behind}) >= replies.EVENTS_FOR_A_PATTERN:
            support = sorted({gap["question_id"] for gap in behind})
            used = [gap["id"] for gap in behind if gap["kind"] == found.kind]
            patterns.append(Pattern(kind=found.kind, text=found.text, support=support, gaps=used))
    return {"patterns": patterns}
