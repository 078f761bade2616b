"""Handing forecasts in: to Metaculus, never twice, or to a benchmark."""

from collections.abc import Sequence
from datetime import datetime

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.domain.question import Probabilities, Question
from delphic.ledger import Entry, Ledger
from delphic.runtime.workspace import Workspace
from delphic.sources.markets import metaculus, venue_of


def submit(question_id: str) -> bool:
    """Post the question's latest forecast. False if it had been posted before."""
    workspace = Workspace.current()
    ledger = workspace.ledger
    entry = _latest(ledger, workspace.arm, question_id)
    assert entry.forecast is not None
    with ledger.lock("submit"):
        earlier = ledger.note("submission", entry.key)
        # An intent with no result is a post that was interrupted, and may have landed.
        if earlier and (
            earlier["posted"] or metaculus.has_forecast_since(entry.question, datetime.fromisoformat(earlier["at"]))
        ):
            ledger.save_notes("submission", {entry.key: earlier | {"posted": True}})
            return False
        intent = {"at": utc.now(), "posted": False}
        ledger.save_notes("submission", {entry.key: intent})
        metaculus.submit(entry.question, entry.forecast["probabilities"])
        ledger.save_notes("submission", {entry.key: intent | {"posted": True}})
    return True


def _latest(ledger: Ledger, arm: str, question_id: str) -> Entry:
    entries = [entry for entry in ledger.entries(arm=arm, question_id=question_id) if entry.forecast]
    if not entries:
        raise InputError(f"No forecast has the id {question_id!r}. `delphic history` lists them.")
    if venue_of(entries[-1].question) != "metaculus":
        raise InputError(f"{question_id} is not a Metaculus question, and only those can be submitted.")
    return entries[-1]


def latest_probabilities(workspace: Workspace, questions: Sequence[Question]) -> dict[str, Probabilities]:
    """By question id, for those that have a forecast."""
    latest = {one.question_key: one.key for one in workspace.ledger.answered(arm=workspace.arm)}
    entries = workspace.ledger.entries_by_key([latest[one.key] for one in questions if one.key in latest]).values()
    return {entry.question.id: entry.forecast["probabilities"] for entry in entries if entry.forecast}
