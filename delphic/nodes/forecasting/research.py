"""Search the web in one pass, directed by the recalled factors, and read the links in the rules."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from delphic.domain.document import Document, with_unique_ids
from delphic.domain.errors import ForecastError
from delphic.domain.forecast import Recalled
from delphic.domain.question import Question
from delphic.evidence.gathering import Findings, Searcher
from delphic.evidence.links import links_in
from delphic.evidence.ranking import tokens
from delphic.ledger import LIVE
from delphic.nodes.forecasting.state import ForecastState, Update, documents_of, question_of, spelled_today
from delphic.prompts import replies
from delphic.runtime.searching import searcher_for, searches
from delphic.runtime.step import Step

_PAST_DATED = (
    "Evidence was searched for a past date. Only dated hits were used and no page was opened, but dates on the web can "
    "be wrong, so this is weaker proof than a frozen pool."
)
_SHORT_WORD = 3


async def research(state: ForecastState, step: Step) -> Update:
    settings = step.settings
    # A loop has run by now. It comes first so that whatever is put after `research` sees all the evidence.
    if settings.research == "loop" or not searches(settings, step.parts, has_evidence=has_evidence(state)):
        return {}
    question, factors = question_of(state), factors_of(state)
    searcher = await searcher_for(step, question.as_of)
    variables = {"question": question, "today": spelled_today(state), "factors": factors, "count": settings.queries}

    async def write_queries() -> list[str]:
        reply = await step.ask("queries", replies.queries(settings.queries), variables, sample=question.key)
        return [query for query in reply.queries if query] or [question.question]

    linked, queries = await asyncio.gather(
        searcher.open_links(links_in(question.description)),
        planned("queries", variables, write_queries, searcher, step),
    )
    findings = await searcher.gather(queries, linked)
    if settings.second_pass and not findings.failed:
        lacking = [factor["name"] for factor in factors if not _is_covered(factor, findings.documents)]
        queries = [f"{name} {question.question}" for name in lacking[: settings.queries]]
        findings = await searcher.gather(queries, findings)
    return with_findings(state, findings)


def has_evidence(state: ForecastState) -> bool:
    return bool(state["documents"] or state["withheld"])


def factors_of(state: ForecastState) -> list[Recalled]:
    return [entry for entry in state["memory"] if entry["kind"] == "factor"]


async def planned(
    template: str, variables: dict[str, Any], ask: Callable[[], Awaitable[Any]], searcher: Searcher, step: Step
) -> Any:
    """A backtest keeps its model calls anyway. A live rerun would otherwise draw other queries, and other evidence."""
    if step.workspace.arm != LIVE:
        return await ask()
    question: Question = variables["question"]
    writer = step.model.fingerprint, step.parts.prompts.fingerprint(template), step.settings.seed
    identity = template, writer, variables | {"question": question.without_evidence()}
    return await searcher.results.once(identity, question.as_of, ask)


def with_findings(state: ForecastState, findings: Findings) -> Update:
    """The supplied documents and those found, with what the user should know of the search."""
    if findings.failed and not has_evidence(state):
        raise ForecastError(
            f"Every search on {findings.report['provider']} failed: {findings.report['errors'][0].rstrip('.')}. Check "
            "the network, choose another provider with --set search=NAME, supply --evidence, or forecast without "
            "evidence with --set search=none."
        )
    notes = [f"A search failed: {error}" for error in dict.fromkeys(findings.report["errors"])]
    notes += [f"A link in the rules could not be read: {link}" for link in findings.unread_links]
    if state["question"]["as_of"]:
        notes.append(_PAST_DATED)
    if findings.unopened:
        notes.append(f"{findings.unopened} page(s) could not be opened, so their search snippets were used.")
    documents = with_unique_ids((*documents_of(state), *findings.documents))
    return {
        "documents": [document.model_dump(mode="json") for document in documents],
        "research": findings.report,
        "notes": notes,
    }


def _is_covered(factor: Recalled, documents: list[Document]) -> bool:
    words = {word for word in tokens(factor["name"]) if len(word) > _SHORT_WORD}
    return any(2 * len(words.intersection(tokens(document.text))) > len(words) for document in documents)
