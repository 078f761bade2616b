"""Store one question's lesson, so that it is never paid for twice."""

import asyncio

from delphic.domain.fingerprint import fingerprint
from delphic.memory.foco.entries import KINDS
from delphic.memory.lessons import Gap
from delphic.nodes.revising.state import ReviewState, Update
from delphic.runtime.memories import memory_kind
from delphic.runtime.step import Step


async def file_lesson(state: ReviewState, step: Step) -> Update:
    draft, verdict = state["lesson"], state.get("verdict", "")
    if "error" in state:
        return {"failures": [f"{draft['question_id']}: {state['error']}"]}
    found = state.get("factor_gaps", []), state.get("reasoning_gaps", [])
    gaps = [
        Gap(id=fingerprint(draft["key"], kind, text, length=12), kind=kind, text=text)
        for kind, texts in zip(KINDS, found, strict=True)
        for text in dict.fromkeys(texts)
        # What nobody could have foreseen is no gap in the memory.
        if text and verdict != "bad_luck"
    ]
    lesson = draft | {"verdict": verdict, "gaps": gaps, "text": state.get("text") or state.get("retrospective", "")}
    memory = memory_kind(step)
    assert memory is not None
    await asyncio.to_thread(step.workspace.lessons(memory.name).save, [lesson])
    return {"learned": [draft["question_id"]]}
