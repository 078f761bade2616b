"""Whether a step searches, and with what."""

import asyncio
from datetime import datetime

from delphic.domain.settings import Settings
from delphic.evidence.gathering import Searcher
from delphic.evidence.providers import open_search
from delphic.evidence.results import StoredResults
from delphic.ledger import LIVE
from delphic.runtime.parts import Parts
from delphic.runtime.step import Step


def searches(settings: Settings, parts: Parts, *, has_evidence: bool) -> bool:
    """A retriever is used like a named provider. Only the user's own `search=none` turns it off, not a preset's."""
    if settings.search == "none":
        return parts.search is not None and "search" not in settings.given()
    return parts.search is not None or settings.search != "auto" or not has_evidence


def research_calls(settings: Settings, parts: Parts, *, has_evidence: bool) -> int:
    """The most model calls that research makes for a question. A loop searches a frozen pool if not the web."""
    uses_web = searches(settings, parts, has_evidence=has_evidence)
    if settings.research == "loop" and (uses_web or has_evidence):
        return settings.research_steps + 1
    return int(uses_web)


async def searcher_for(step: Step, as_of: datetime | None) -> Searcher:
    workspace = step.workspace
    search = step.parts.search or await asyncio.to_thread(open_search, step.settings.search)
    is_live = workspace.arm == LIVE
    results = StoredResults(workspace.ledger, workspace.fresh or (is_live and search.is_opaque), keep_empty=not is_live)
    return Searcher(search, step.settings.hits, as_of, results)
