"""Explain an outcome from what came out between the forecast and the revision's `as_of`."""

import re
from datetime import datetime

from delphic.domain.document import Document
from delphic.domain.utc import spell
from delphic.evidence.gate import distinct, gate
from delphic.evidence.gathering import Findings
from delphic.evidence.routing import EvidenceLimit
from delphic.memory.trajectory import Trajectory, read_trajectory
from delphic.nodes.reading import readable
from delphic.nodes.revising.state import ReviewState, Update, cutoff_of
from delphic.prompts import replies
from delphic.runtime.searching import searcher_for, searches
from delphic.runtime.step import Step

_QUESTION_OPENING = re.compile(
    r"^(?:will|does|did|is|what will|who will|which|when will|how (?:many|much))(?: be)?(?: the)? ", re.I
)
_TOPIC_CHARS = 200


async def retrospect(state: ReviewState, step: Step) -> Update:
    lesson, cutoff = state["lesson"], cutoff_of(state)
    trajectory = await read_trajectory(step.workspace.ledger, lesson["forecast"])
    findings = await _search(trajectory, cutoff, step)
    notes = [f"A retrospective's search failed: {one}" for one in (findings.report["errors"] if findings else [])]
    earlier, later = _split(trajectory, findings.documents if findings else [], cutoff)
    if not later and step.settings.learning == "frugal":
        # `diagnose` reads the same documents, so it explains the outcome too.
        return {"retrospective": "", "notes": notes}

    question, limit = trajectory.question.model_copy(update={"as_of": cutoff}), step.evidence_limit
    if earlier and later:
        limit = EvidenceLimit(max(limit.documents // 2, 1), limit.chars // 2)
    later = [document.model_copy(update={"id": f"later{number}"}) for number, document in enumerate(later, 1)]
    variables = {
        "question": question,
        "documents": await readable(question, earlier, limit),
        "later": await readable(question, later, limit),
        "forecast_day": spell(trajectory.as_of, clock=False),
        "outcome": question.space.in_words(lesson["results"]),
    }
    reply = await step.ask("retrospect", replies.RETROSPECT, variables, sample=question.key)
    lines = [reply.explanation]
    lines += [f"Sign at the time: {sign}" for sign in reply.signs_at_the_time]
    lines += [f"Misleading sign: {sign}" for sign in reply.misleading_signs]
    return {"retrospective": "\n".join(lines), "notes": notes}


def _split(
    trajectory: Trajectory, found: list[Document], cutoff: datetime | None
) -> tuple[list[Document], list[Document]]:
    """What the forecast could read, and what is new."""
    earlier = distinct(gate(trajectory.documents, trajectory.question.as_of, trust_undated=True).kept)
    known = gate([*trajectory.documents, *found], cutoff, trust_undated=True).kept
    return earlier, distinct([*earlier, *known])[len(earlier) :]


async def _search(trajectory: Trajectory, cutoff: datetime | None, step: Step) -> Findings | None:
    """For the result and for its causes. `auto` searches only if the forecast did, so a frozen pool stays frozen."""
    if not searches(step.settings, step.parts, has_evidence=not trajectory.forecast["research"]):
        return None
    question = trajectory.question
    # Asked as a question, it finds the previews that the forecast has already read.
    topic = _QUESTION_OPENING.sub("", question.question.partition("\n")[0][:_TOPIC_CHARS]).replace("?", "")
    if question.due and str(question.due.year) not in topic:
        topic += f" {question.due:%B %Y}"
    searcher = await searcher_for(step, cutoff)
    return await searcher.gather([f"{topic} final result", f"{topic} what happened and why, analysis"])
