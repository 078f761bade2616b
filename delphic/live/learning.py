"""Learning from the live ledger."""

from collections.abc import Callable
from typing import Any

from delphic.domain.settings import Settings
from delphic.graphs.revision import revision_graph
from delphic.nodes.revising.state import Revision
from delphic.runtime.batch import run_graph
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop


def learn(
    settings: Settings, as_of: str | None, progress: Callable[[str, int], None], graph: Any = revision_graph
) -> Revision:
    """One learner at a time, so that two never pay for the same lesson."""

    def watch(node: str, update: dict[str, Any]) -> None:
        if update.get("drafts"):
            progress(f"Reviewing {len(update['drafts'])} resolved question(s)", 0)
        if update.get("batches"):
            progress(f"Revising {len(update['batches'])} subcategories", 0)

    with Workspace.current().ledger.lock("learn"):
        revision: Revision = eventloop.run(run_graph(graph, {"as_of": as_of}, settings, watch))["revision"]
    return revision
