"""Learning from the live ledger, and fetching outcomes from markets first."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from delphic.domain.errors import DelphicError
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.domain.settings import Settings
from delphic.graphs.revision import revision_graph
from delphic.live.resolving import keeping_dates
from delphic.nodes.revising.state import Revision
from delphic.runtime.batch import run_graph
from delphic.runtime.workspace import Workspace
from delphic.sources.markets import fetch_resolution, venue_of
from delphic.system import eventloop

_LOOK_UPS_AT_ONCE = 4


@dataclass(frozen=True)
class Synced:
    checked: int
    resolved: list[str]
    errors: list[str]


def learn(settings: Settings, as_of: str | None, progress: Callable[[str, int], None]) -> Revision:
    """One learner at a time, so that two never pay for the same lesson."""

    def watch(node: str, update: dict[str, Any]) -> None:
        if update.get("drafts"):
            progress(f"Reviewing {len(update['drafts'])} resolved question(s)", 0)
        if update.get("batches"):
            progress(f"Revising {len(update['batches'])} subcategories", 0)

    with Workspace.current().ledger.lock("learn"):
        revision: Revision = eventloop.run(run_graph(revision_graph, {"as_of": as_of}, settings, watch))["revision"]
    return revision


def sync_outcomes() -> Synced:
    """Ask the markets about every forecast question that is still open. A failed look-up costs only itself."""
    workspace = Workspace.current()
    ledger = workspace.ledger
    with ledger.lock("sync"):
        latest = {one.question_key: one.key for one in ledger.answered(arm=workspace.arm)}
        recorded = ledger.resolutions(latest)
        questions = [question for question in ledger.asked(list(latest.values())) if venue_of(question)]
        waiting = [one for one in questions if one.key not in recorded or not recorded[one.key].settles(one)]
        resolved, errors = [], []

        def look_up(question: Question) -> None:
            try:
                resolution = fetch_resolution(question)
            except DelphicError as error:
                errors.append(f"{question.id}: {error}")
                return
            if resolution and ledger.resolve([Case(question, keeping_dates(resolution, recorded.get(question.key)))]):
                resolved.append(question.id)

        with ThreadPoolExecutor(_LOOK_UPS_AT_ONCE) as pool:
            list(pool.map(look_up, waiting))
    return Synced(len(waiting), sorted(resolved), sorted(errors))
