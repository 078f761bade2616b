"""Search the web, directed by the recalled factors."""

import asyncio

from delphic.domain.errors import ForecastError
from delphic.domain.forecast import Recalled
from delphic.domain.question import Document, Question, with_unique_ids
from delphic.evidence.gathering import Findings, gather, recall_findings, store_findings
from delphic.evidence.providers import Search, open_search
from delphic.evidence.ranking import tokens
from delphic.nodes.forecasting.state import ForecastState, Update, documents_of, question_of, spelled_today
from delphic.prompts import replies
from delphic.prompts.answers import shown
from delphic.runtime.step import Step

_PAST_DATED = (
    "Evidence was searched for a past date. Only dated hits were used and no page was opened, but dates on the web can "
    "be wrong, so this is weaker proof than a frozen pool."
)
_SHORT_WORD = 3


async def research(state: ForecastState, step: Step) -> Update:
    supplied = bool(state["documents"] or state["withheld"])
    if step.settings.search == "none" or (step.settings.search == "auto" and supplied):
        return {}
    question, search, ledger = question_of(state), await search_for(step), step.workspace.ledger
    findings = await recall_findings(ledger, search, question.key, question.as_of)
    if findings is None:
        factors = [entry for entry in state["memory"] if entry["kind"] == "factor"]
        findings = await _search(question, spelled_today(state), factors, search, step)
        if findings.failed and not supplied:
            raise ForecastError(
                f"Every search on {search.name} failed: {findings.report['errors'][0].rstrip('.')}. Check the network, "
                "choose another provider with --set search=NAME, supply --evidence, or forecast without evidence with "
                "--set search=none."
            )
        await store_findings(ledger, findings, question.key, question.as_of)

    notes = [f"A search failed: {error}" for error in dict.fromkeys(findings.report["errors"])]
    if question.as_of:
        notes.append(_PAST_DATED)
    if findings.unopened:
        notes.append(f"{findings.unopened} page(s) could not be opened, so their search snippets were used.")
    documents = with_unique_ids((*documents_of(state), *findings.documents))
    return {
        "documents": [document.model_dump(mode="json") for document in documents],
        "research": findings.report,
        "notes": notes,
    }


async def search_for(step: Step) -> Search:
    return step.parts.search or await asyncio.to_thread(open_search, step.settings.search)


async def _search(question: Question, today: str, factors: list[Recalled], search: Search, step: Step) -> Findings:
    settings = step.settings
    variables = {
        "question": shown(question, small=step.small),
        "today": today,
        "factors": factors,
        "count": settings.queries,
    }
    reply = await step.ask("queries", replies.queries(settings.queries), variables, sample=question.key)
    queries = [query for query in reply["queries"] if query] or [question.question]
    findings = await gather(search, queries, question.as_of, settings.hits)
    if settings.second_pass and not findings.failed:
        lacking = [factor["name"] for factor in factors if not _has_evidence(factor, findings.documents)]
        queries = [f"{name} {question.question}" for name in lacking[: settings.queries]]
        findings = await gather(search, queries, question.as_of, settings.hits, findings)
    return findings


def _has_evidence(factor: Recalled, documents: list[Document]) -> bool:
    words = {word for word in tokens(factor["name"]) if len(word) > _SHORT_WORD}
    return any(2 * len(words.intersection(tokens(document.text))) > len(words) for document in documents)
