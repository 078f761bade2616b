"""Search the web, directed by the recalled factors."""

from delphic.domain.errors import ForecastError
from delphic.domain.forecast import Recalled
from delphic.domain.question import Document, Question, with_unique_ids
from delphic.evidence.gathering import Findings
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
    supplied = bool(state["documents"] or state["withheld"])
    if not searches(step.settings, step.parts, has_evidence=supplied):
        return {}
    question = question_of(state)
    factors = [entry for entry in state["memory"] if entry["kind"] == "factor"]
    findings = await _search(question, spelled_today(state), factors, step)
    if findings.failed and not supplied:
        raise ForecastError(
            f"Every search on {findings.report['provider']} failed: {findings.report['errors'][0].rstrip('.')}. Check "
            "the network, choose another provider with --set search=NAME, supply --evidence, or forecast without "
            "evidence with --set search=none."
        )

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


async def _search(question: Question, today: str, factors: list[Recalled], step: Step) -> Findings:
    settings, searcher = step.settings, await searcher_for(step, question.as_of)
    variables = {"question": question, "today": today, "factors": factors, "count": settings.queries}

    async def write_queries() -> list[str]:
        reply = await step.ask("queries", replies.queries(settings.queries), variables, sample=question.key)
        return [query for query in reply.queries if query] or [question.question]

    # A backtest keeps its model calls anyway. A live rerun would otherwise draw other queries, and other evidence.
    if step.workspace.arm == LIVE:
        writer = step.model.fingerprint, step.parts.prompts.fingerprint("queries"), settings.seed
        identity = "queries", writer, variables | {"question": question.without_evidence()}
        queries = await searcher.results.once(identity, question.as_of, write_queries)
    else:
        queries = await write_queries()
    findings = await searcher.gather(queries)
    if settings.second_pass and not findings.failed:
        lacking = [factor["name"] for factor in factors if not _has_evidence(factor, findings.documents)]
        queries = [f"{name} {question.question}" for name in lacking[: settings.queries]]
        findings = await searcher.gather(queries, findings)
    return findings


def _has_evidence(factor: Recalled, documents: list[Document]) -> bool:
    words = {word for word in tokens(factor["name"]) if len(word) > _SHORT_WORD}
    return any(2 * len(words.intersection(tokens(document.text))) > len(words) for document in documents)
