"""Writing outcomes, so that none is lost and saying one again moves no date."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sql

from delphic.domain import utc
from delphic.domain.question import Question
from delphic.domain.resolution import Resolution, Result
from delphic.ledger import tables
from delphic.ledger.database import Database
from delphic.ledger.rows import Replaced


def read(database: Database, keys: Sequence[str] | None) -> dict[str, list[Replaced]]:
    column, found = tables.corrections.c, defaultdict(list)
    query = sql.select(tables.corrections).order_by(column.revision)
    for row in database.rows(query) if keys is None else database.rows_among(query, column.question_key, keys):
        found[row.question_key].append(Replaced(row.replaced_at, Resolution.model_validate(row.resolution)))
    return dict(found)


def record(database: Database, resolved: Sequence[tuple[Question, Resolution]], revision: int) -> int:
    """Write those that change anything, and count them."""
    column, now = tables.resolutions.c, utc.now()
    keys = [question.key for question, _ in resolved]
    query = sql.select(column.question_key, column.resolution, column.recorded_at)
    stored = {row.question_key: row for row in database.rows_among(query, column.question_key, keys)}
    current = {key: Resolution.model_validate(row.resolution) for key, row in stored.items()}
    replaced = read(database, list(stored))
    rows: dict[str, Any] = {}
    corrections = []
    for key, (question, said) in zip(keys, resolved, strict=True):
        before = current.get(key, Resolution())
        recorded_at = (stored[key].recorded_at if key in stored else None) or now
        earlier = {label: one for old in replaced.get(key, ()) for label, one in old.resolution.results.items()}
        earlier |= before.results
        results = {label: _dated(one, earlier.get(label), recorded_at, now) for label, one in said.results.items()}
        after = said if said.void else Resolution(results=_still_in_force(before, results, question) | results)
        if after == before:
            continue
        if before.void or any(after.results.get(label) != one for label, one in before.results.items()):
            revision += key in rows
            old = before.model_dump(mode="json")
            corrections.append({"question_key": key, "revision": revision, "replaced_at": now, "resolution": old})
        current[key] = after
        rows[key] = {
            "question_key": key,
            "question_id": question.id,
            "revision": revision,
            "first_known": after.first_known,
            "question": question.without_evidence(),
            "resolution": after.model_dump(mode="json"),
            "recorded_at": recorded_at,
            "settled": after.settles(question),
        }
    with database.exclusive() as connection:
        database.upsert(connection, tables.corrections, corrections, replace=False)
        database.upsert(connection, tables.resolutions, list(rows.values()), replace=True)
    return len(rows)


def _dated(said: Result, earlier: Result | None, first_recorded: datetime, now: datetime) -> Result:
    """Only a stated date moves an earlier one, and no date can undo that the ledger already held a result."""
    if earlier and (said.undated or (said.known_at == earlier.known_at and not earlier.undated)):
        return earlier.model_copy(update={"happened": said.happened})
    recorded_at = earlier.recorded_at or max(first_recorded, earlier.known_at) if earlier else now
    return said.model_copy(update={"recorded_at": recorded_at}) if recorded_at < said.known_at else said


def _still_in_force(before: Resolution, said: dict[str, Result], question: Question) -> dict[str, Result]:
    """A new winner of an exclusive list unseats the old one, even if that has left the list."""
    if question.kind or not (question.exclusive and any(one.happened for one in said.values())):
        return before.results
    return {label: one.model_copy(update={"happened": False}) for label, one in before.results.items()}
