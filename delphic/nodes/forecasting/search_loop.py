"""The nodes of `research=loop`: the model searches, reads and keeps a running summary, one step a call."""

import asyncio
from functools import cache
from typing import Any

from pydantic import BaseModel, create_model
from typing_extensions import TypedDict

from delphic.domain.document import Document, with_unique_ids
from delphic.domain.errors import ModelError
from delphic.evidence.gathering import Findings
from delphic.evidence.links import links_in
from delphic.evidence.ranking import relevance
from delphic.evidence.routing import EvidenceLimit, Excerpt, excerpts
from delphic.models.replies import InvalidReplyError, choice, text
from delphic.nodes.forecasting.research import factors_of, has_evidence, planned, with_findings
from delphic.nodes.forecasting.state import ForecastState, Json, Update, documents_of, question_of, spelled_today
from delphic.runtime.searching import searcher_for, searches
from delphic.runtime.step import Step

SUMMARY_CHARS = 1500
_SNIPPET_CHARS, _READING_CHARS = 400, 6000
_SUMMARY_TITLE = "Research summary, written by a model from the other documents"


class Progress(TypedDict):
    """`findings` is None while a frozen pool is searched. `listed` holds the ids that the model has been shown."""

    findings: Json | None
    listed: list[str]
    shown: list[Excerpt]
    steps: list[Json]
    summary: str
    tokens: list[int]


class LoopState(ForecastState, total=False):
    progress: Progress
    move: Json


async def begin_research(state: LoopState, step: Step) -> Update:
    """A live search of the web starts from the links in the rules."""
    progress = Progress(findings=None, listed=[], shown=[], steps=[], summary="", tokens=[])
    if not searches(step.settings, step.parts, has_evidence=has_evidence(state)):
        return {"progress": progress}
    question = question_of(state)
    linked = await (await searcher_for(step, question.as_of)).open_links(links_in(question.description))
    progress["findings"] = linked.packed()
    pages = _at_hand(state, progress)[len(state["documents"]) :]
    return {"progress": await _showing(progress, question.question, pages, _SNIPPET_CHARS)}


async def choose_step(state: LoopState, step: Step) -> Update:
    question, progress, settings = question_of(state), state["progress"], step.settings
    taken, spent, last = len(progress["steps"]), sum(progress["tokens"]), max(progress["tokens"], default=0)
    if spent + last > settings.research_tokens:
        return {"move": {"action": "finish"}}
    # The last call only sums up.
    is_last = taken >= settings.research_steps or spent + 2 * last > settings.research_tokens
    read = {one["target"] for one in progress["steps"] if one["action"] == "read"}
    unread = [name for name in progress["listed"] if name not in read]
    has_searched = any(one["action"] == "search" for one in progress["steps"])
    offered = {"search": not is_last, "read": unread and has_searched and not is_last, "finish": has_searched}
    actions = tuple(action for action, is_offered in offered.items() if is_offered)
    variables = {
        "question": question,
        "today": spelled_today(state),
        "factors": factors_of(state),
        "steps": progress["steps"],
        "summary": progress["summary"],
        "documents": progress["shown"],
        "actions": actions,
        "unread": unread,
        "steps_left": settings.research_steps - taken,
        "summary_chars": SUMMARY_CHARS,
    }

    def checked(reply: Any) -> Json:
        target = reply.target.strip("[] ") if reply.action == "read" else reply.target
        if reply.action == "read" and target not in unread:
            raise InvalidReplyError(f"the target of read must be one of: {', '.join(unread)}")
        return {"action": reply.action, "target": target or question.question[:200], "summary": reply.summary}

    async def ask() -> Json:
        move: Json = await step.ask("investigate", _move(actions), variables, sample=question.key, read=checked)
        return move | {"tokens": sum(one["input_tokens"] + one["output_tokens"] for one in step.receipts)}

    try:
        if progress["findings"] is None:
            move = await ask()
        else:
            move = await planned("investigate", variables, ask, await searcher_for(step, question.as_of), step)
    except ModelError as error:
        if not taken:
            raise
        return {"move": {"action": "finish"}, "notes": [f"Research stopped after {taken} step(s): {error}"]}
    # Before the model has seen a document, its summary can only be its own recollection.
    summary = (move["summary"] or progress["summary"]) if progress["listed"] else ""
    return {"move": move, "progress": progress | {"summary": summary, "tokens": [*progress["tokens"], move["tokens"]]}}


async def run_search(state: LoopState, step: Step) -> Update:
    progress, query, failed = state["progress"].copy(), state["move"]["target"], False
    if progress["findings"] is None:
        hits = await asyncio.to_thread(_in_pool, query, documents_of(state), progress["listed"], step.settings.hits)
    else:
        earlier, known = Findings.unpacked(progress["findings"]), len(_at_hand(state, progress))
        findings = await (await searcher_for(step, question_of(state).as_of)).gather([query], earlier)
        progress["findings"] = findings.packed()
        hits, failed = _at_hand(state, progress)[known:], findings.report["errors"] != earlier.report["errors"]
    result = "failed" if failed else f"{len(hits)} new"
    progress["steps"] = [*progress["steps"], {"action": "search", "target": query, "result": result}]
    return {"progress": await _showing(progress, query, hits, _SNIPPET_CHARS)}


async def read_document(state: LoopState, step: Step) -> Update:
    """Only what a search has let through the time gate can be read: the model never names an address."""
    progress, name = state["progress"].copy(), state["move"]["target"]
    chosen = [document for document in _at_hand(state, progress) if document.id == name]
    progress["steps"] = [*progress["steps"], {"action": "read", "target": name, "result": "done"}]
    room = min(_READING_CHARS, step.evidence_limit.chars)
    return {"progress": await _showing(progress, question_of(state).question, chosen, room)}


async def end_research(state: LoopState, step: Step) -> Update:
    progress = state["progress"]
    if progress["findings"] is None:
        update = _chosen_from_pool(state)
    else:
        update = with_findings(state, Findings.unpacked(progress["findings"]))
    if progress["summary"]:
        taken = [Document.parse(one) for one in update["documents"] + state["withheld"] + update.get("withheld", [])]
        summary = with_unique_ids((*taken, Document(id="summary", title=_SUMMARY_TITLE, text=progress["summary"])))[-1]
        update["documents"] = [summary.model_dump(mode="json"), *update["documents"]]
    return update


def _chosen_from_pool(state: LoopState) -> Update:
    """What was not found stays in the record. `research` stays empty, since it marks a forecast that used the web."""
    pool, listed = state["documents"], set(state["progress"]["listed"])
    if not listed:
        return {"documents": pool, "notes": ["The research loop found nothing in the evidence, so all of it was kept."]}
    queries = "; ".join(one["target"] for one in state["progress"]["steps"] if one["action"] == "search")
    return {
        "documents": [one for one in pool if one["id"] in listed],
        "withheld": state["withheld"] + [one for one in pool if one["id"] not in listed],
        "notes": [f"The research loop passed on {len(listed)} of {len(pool)} documents, found by: {queries}"],
    }


def _at_hand(state: LoopState, progress: Progress) -> tuple[Document, ...]:
    """Supplied and found documents, under the ids that the panel will see."""
    found = Findings.unpacked(progress["findings"]).documents if progress["findings"] else []
    return with_unique_ids((*documents_of(state), *found))


def _in_pool(query: str, pool: list[Document], listed: list[str], limit: int) -> tuple[Document, ...]:
    scores = relevance(query, [f"{document.title}\n{document.text}" for document in pool])
    ranked = sorted(zip(scores, pool, strict=True), key=lambda pair: -pair[0])
    return tuple(document for score, document in ranked if score > 0 and document.id not in listed)[:limit]


async def _showing(progress: Progress, query: str, documents: Any, chars_each: int) -> Progress:
    room = EvidenceLimit(len(documents), chars_each * len(documents))
    shown = await asyncio.to_thread(excerpts, query, documents, room)
    return progress | {"shown": shown, "listed": list(dict.fromkeys(progress["listed"] + [one["id"] for one in shown]))}


@cache
def _move(actions: tuple[str, ...]) -> type[BaseModel]:
    return create_model(
        "investigate", summary=(text(SUMMARY_CHARS), ...), action=(choice(actions), ...), target=(text(200), ...)
    )
