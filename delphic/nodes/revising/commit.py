"""Store every subcategory's accepted edits as one version of the memory."""

import asyncio
from datetime import datetime

from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import total_usage
from delphic.memory.foco.entries import Change, Version
from delphic.memory.foco.taxonomy import Subcategory
from delphic.memory.foco.versions import Versions
from delphic.nodes.revising.state import Json, Revision, RevisionState, Update, backlog_of, cutoff_of
from delphic.runtime.memories import learns_by_contrast
from delphic.runtime.step import Step

_OVERTAKEN = "another process changed this subcategory meanwhile; learn again"


async def commit(state: RevisionState, step: Step) -> Update:
    return {"revision": await asyncio.to_thread(_commit, state, step)}


def _commit(state: RevisionState, step: Step) -> Revision:
    workspace, proposals = step.workspace, state["proposals"]
    overtaken: set[str] = set()
    grown: list[str] = []

    def build(versions: Versions) -> Version | None:
        overtaken.update(one["leaf"]["id"] for one in proposals if _is_overtaken(one, versions, cutoff_of(state)))
        sound = [one for one in proposals if not one["outcome"]["error"] and one["leaf"]["id"] not in overtaken]
        known, stored = versions.taxonomy(versions.head).leaves, versions.stored_leaves()
        grown[:] = [one["leaf"]["id"] for one in sound if one["leaf"]["id"] not in known]
        changed = [one for one in sound if one["change"]["edits"] or one["leaf"]["id"] in grown]
        if not changed:
            return None
        return Version(
            number=versions.head + 1,
            as_of=max([_dated(state), *(version.as_of for version in versions.all[-1:])]),
            cause="learn",
            # A seed leaf is stored too, so that its entries outlive any change to the seed.
            leaves=tuple(Subcategory(**one["leaf"]) for one in changed if one["leaf"]["id"] not in stored),
            changes={one["leaf"]["id"]: Change.model_validate(one["change"]) for one in changed},
            subjects=tuple(
                sorted({subject for one in changed for subject in one["subjects"]} - versions.subjects(versions.head))
            ),
        )

    version = workspace.memory.commit(build) if proposals else None
    outcomes = [
        one["outcome"] | ({"status": "failed", "error": _OVERTAKEN} if one["leaf"]["id"] in overtaken else {})
        for one in proposals
    ]
    failed = [outcome for outcome in outcomes if outcome["error"]]
    revision = Revision(
        as_of=(version.as_of if version else _dated(state)).isoformat(),
        version=version.number if version else None,
        changed=_is_changed(state, outcomes, step),
        questions=len(state["learned"]),
        new_subcategories=grown,
        subcategories=outcomes,
        failures=state["failures"] + [f"{outcome['subcategory']}: {outcome['error']}" for outcome in failed],
        notes=list(dict.fromkeys(state["notes"])),
        usage=total_usage(state["receipts"]),
    )
    if proposals:
        _settle({outcome["subcategory"] for outcome in outcomes if not outcome["error"]}, state, step)
        name = f"{revision['as_of']} {fingerprint(revision, length=8)}"
        workspace.ledger.save_notes("revision", {name: revision}, workspace.arm)
    return revision


def _settle(subcategories: set[str], state: RevisionState, step: Step) -> None:
    """Lessons that changed nothing leave the backlog too, so that they are not paid for again."""
    backlog, batches = backlog_of(step), [one for one in state["batches"] if one["leaf"]["id"] in subcategories]
    backlog.charge(receipt for receipt in state["receipts"] if receipt["purpose"] in ("consolidate", "revise"))
    backlog.set_put_off({one["leaf"]["id"]: one["unread"] if one.get("put_off") else 0 for one in batches})
    backlog.settle([lesson["question_key"] for one in batches for lesson in one["fresh"]])


def _is_changed(state: RevisionState, outcomes: list[Json], step: Step) -> bool:
    if learns_by_contrast(step.settings, step.parts):
        return any(outcome["status"] == "revised" for outcome in outcomes)
    taken_in = state.get("taken_in", 0)
    return taken_in is not None and bool(taken_in or state["learned"])


def _dated(state: RevisionState) -> datetime:
    """No earlier than any lesson used, which an interrupted revision may have left."""
    lessons = [lesson["as_of"] for batch in state["batches"] for lesson in batch["lessons"]]
    return max(map(datetime.fromisoformat, [state["dated"], *lessons]))


def _is_overtaken(proposal: Json, versions: Versions, cutoff: datetime | None) -> bool:
    entries = [entry.model_dump(mode="json") for entry in versions.entries(proposal["leaf"]["id"], versions.head)]
    return entries != proposal["base"] or versions.at(cutoff) < versions.head
