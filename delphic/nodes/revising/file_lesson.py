"""Store one question's lesson, so that it is never paid for twice."""

import asyncio

from delphic.domain.fingerprint import fingerprint
from delphic.memory.lessons import Gap, GapKind, Lesson
from delphic.nodes.revising.state import ReviewState, Update, backlog_of
from delphic.runtime.memories import learns_by_contrast, memory_kind
from delphic.runtime.step import Step

_KINDS: tuple[GapKind, ...] = "factor", "principle", "strength"


async def file_lesson(state: ReviewState, step: Step) -> Update:
    draft, verdict = state["lesson"], state.get("verdict", "")
    if "error" in state:
        return {"failures": [f"{draft['question_id']}: {state['error']}"]}
    found = state.get("factor_gaps", []), state.get("reasoning_gaps", []), state.get("strengths", [])
    gaps = [
        Gap(id=fingerprint(draft["key"], kind, text, length=12), kind=kind, text=text)
        for kind, texts in zip(_KINDS, found, strict=True)
        for text in dict.fromkeys(texts)
        if text
    ]
    text = state.get("text") or state.get("retrospective") or state.get("explanation", "")
    await asyncio.to_thread(_save, draft | {"verdict": verdict, "gaps": gaps, "text": text}, step)
    return {"learned": [draft["question_id"]]}


def _save(lesson: Lesson, step: Step) -> None:
    memory = memory_kind(step)
    assert memory is not None
    # The backlog first: it passes over a lesson that was never stored, but could not find one that it lacks.
    if learns_by_contrast(step.settings, step.parts):
        backlog_of(step).add([lesson])
    step.workspace.lessons(memory.name).save([lesson])
