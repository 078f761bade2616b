"""Reading and writing the ledger. Every method blocks; `call`, `keep_call` and `keep_entry` are for the event loop."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from delphic.domain import utc
from delphic.domain.forecast import Forecast, Usage
from delphic.domain.question import Document, Question
from delphic.domain.resolution import Case, Resolution
from delphic.ledger import tables
from delphic.ledger.database import Database
from delphic.ledger.rows import Answered, Call, Entry, Json
from delphic.system.eventloop import Batcher

_KEYS_PER_QUERY = 500
_RECEIPT_FIELDS = (*Usage.__annotations__, "key", "purpose", "model")


class Ledger:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.database = Database(folder, url)
        self.lock = self.database.lock
        self.call: Batcher[str, Call | None] = Batcher(lambda keys: list(map(self.calls(keys).get, keys)))
        self.keep_call: Batcher[Call, None] = Batcher(self.save_calls)
        self.keep_entry: Batcher[tuple[Entry, list[Json]], None] = Batcher(self.save_entries)

    def save_entries(self, entries: Sequence[tuple[Entry, list[Json]]]) -> None:
        """Store forecasts, each with its documents. A key that is stored again replaces its earlier attempt."""
        rows = {
            entry.key: {
                "key": entry.key,
                "run": entry.run,
                "arm": entry.arm,
                "question_key": entry.question.key,
                "question_id": entry.question.id,
                "as_of": entry.as_of,
                "made_at": utc.now(),
                "setup": entry.forecast and entry.forecast["setup"],
                "question": entry.question.without_evidence(),
                "forecast": entry.forecast,
                "error": entry.error,
                "pool": entry.evidence_key,
            }
            for entry, _ in entries
        }
        pools = [
            {"key": entry.evidence_key, "documents": documents} for entry, documents in entries if entry.evidence_key
        ]
        with self.database.transaction() as connection:
            self.database.upsert(connection, tables.pools, pools, replace=False)
            self.database.upsert(connection, tables.forecasts, list(rows.values()), replace=True)

    def entries(self, *, resolved_by: datetime | None = None, **equal: str) -> Iterator[Entry]:
        """Attempts in time order, filtered by columns such as `arm`, `run`, `key` or `question_id`."""
        table = tables.forecasts
        query = sql.select(table).filter_by(**equal).order_by(table.c.as_of, table.c.question_key, table.c.made_at)
        if resolved_by:
            known = sql.select(tables.resolutions.c.question_key).where(tables.resolutions.c.first_known <= resolved_by)
            query = query.where(table.c.question_key.in_(known))
        return map(_entry, self._rows(query))

    def entries_by_key(self, keys: Sequence[str]) -> dict[str, Entry]:
        rows = self._rows_among(sql.select(tables.forecasts), tables.forecasts.c.key, keys)
        return {row.key: _entry(row) for row in rows}

    def asked(self, keys: Sequence[str]) -> list[Question]:
        """The questions of these forecasts."""
        rows = self._rows_among(sql.select(tables.forecasts.c.question), tables.forecasts.c.key, keys)
        return [Question.model_validate(row.question) for row in rows]

    def answered(self, **equal: str) -> list[Answered]:
        """The attempts that gave a forecast, in time order."""
        table = tables.forecasts
        query = sql.select(*(table.c[name] for name in Answered._fields)).filter_by(**equal)
        query = query.where(table.c.forecast.is_not(None)).order_by(table.c.as_of, table.c.made_at)
        return [Answered(*row) for row in self._rows(query)]

    def evidence(self, pool: str | None) -> list[Document]:
        query = sql.select(tables.pools).filter_by(key=pool)
        return [Document.model_validate(document) for row in self._rows(query) for document in row.documents]

    def questions(self, ids: Iterable[str]) -> dict[str, list[Question]]:
        """The distinct questions, forecast or resolved, that go by each of these ids or keys."""
        wanted = list(ids)
        found: dict[str, dict[str, Json]] = defaultdict(dict)
        for table in (tables.resolutions, tables.forecasts):
            for column in (table.c.question_id, table.c.question_key):
                query = sql.select(column.label("name"), table.c.question_key, table.c.question)
                for row in self._rows_among(query, column, wanted):
                    found[row.name][row.question_key] = row.question
        return {name: [Question.model_validate(one) for one in by_key.values()] for name, by_key in found.items()}

    def resolve(self, cases: Iterable[Case]) -> int:
        """Record outcomes, all or none, and count those that changed. A later word on an outcome corrects it."""
        resolved = [(case.question, case.resolution) for case in cases if case.resolution]
        with self.lock("resolve"):
            current = self.resolutions(question.key for question, _ in resolved)
            revision = self.revision() + 1
            rows = {}
            for question, resolution in resolved:
                key = question.key
                if key in current and not resolution.void:
                    resolution = Resolution(results=current[key].results | resolution.results)
                if current.get(key) != resolution:
                    current[key] = resolution
                    rows[key] = {
                        "question_key": key,
                        "question_id": question.id,
                        "revision": revision,
                        "first_known": resolution.first_known,
                        "question": question.without_evidence(),
                        "resolution": resolution.model_dump(mode="json"),
                    }
            with self.database.transaction() as connection:
                self.database.upsert(connection, tables.resolutions, list(rows.values()), replace=True)
        return len(rows)

    def revision(self) -> int:
        """Rises whenever an outcome is recorded or corrected."""
        with self.database.transaction() as connection:
            return connection.scalar(sql.select(sql.func.max(tables.resolutions.c.revision))) or 0

    def resolutions(self, question_keys: Iterable[str]) -> dict[str, Resolution]:
        key = tables.resolutions.c.question_key
        rows = self._rows_among(sql.select(key, tables.resolutions.c.resolution), key, list(question_keys))
        return {row.question_key: Resolution.model_validate(row.resolution) for row in rows}

    def resolved(self) -> Iterator[Case]:
        for row in self._rows(sql.select(tables.resolutions).order_by(tables.resolutions.c.question_key)):
            yield Case(Question.model_validate(row.question), Resolution.model_validate(row.resolution))

    def save_calls(self, calls: Sequence[Call]) -> None:
        rows = [
            {name: value for name, value in call.receipt.items() if name in _RECEIPT_FIELDS}
            | {
                "arm": call.arm,
                "made_at": utc.now(),
                "body": {"system": call.system, "prompt": call.prompt, "replies": call.replies, "error": call.error},
            }
            for call in calls
        ]
        with self.database.transaction() as connection:
            self.database.upsert(connection, tables.calls, rows, replace=False)

    def calls(self, keys: Sequence[str]) -> dict[str, Call]:
        found = {}
        for row in self._rows_among(sql.select(tables.calls), tables.calls.c.key, keys):
            receipt: Any = {name: getattr(row, name) for name in _RECEIPT_FIELDS}
            found[row.key] = Call(receipt, row.arm, **row.body)
        return found

    def spend(self, by: str = "model") -> dict[str, Usage]:
        """What was really paid, by `model`, `arm` or `purpose`. A shared call counts once."""
        column = tables.calls.c
        sums = (sql.func.sum(column[name]) for name in ("calls", "input_tokens", "output_tokens", "cost_usd"))
        query = sql.select(column[by], *sums, sql.func.count() - sql.func.count(column.cost_usd)).group_by(column[by])
        return {
            name: Usage(calls=calls, input_tokens=read, output_tokens=written, cost_usd=None if unpriced else cost)
            for name, calls, read, written, cost, unpriced in self._rows(query)
        }

    def save_notes(self, kind: str, notes: dict[str, Any], arm: str = "") -> None:
        rows = [{"kind": kind, "arm": arm, "key": key, "body": body} for key, body in notes.items()]
        with self.database.transaction() as connection:
            self.database.upsert(connection, tables.notes, rows, replace=True)

    def notes(self, kind: str, arm: str = "") -> dict[str, Any]:
        query = sql.select(tables.notes).filter_by(kind=kind, arm=arm)
        return dict(sorted((row.key, row.body) for row in self._rows(query)))

    def note(self, kind: str, key: str, arm: str = "") -> Any:
        rows = list(self._rows(sql.select(tables.notes).filter_by(kind=kind, arm=arm, key=key)))
        return rows[0].body if rows else None

    def _rows(self, query: sql.Executable) -> Iterator[Any]:
        with self.database.transaction() as connection:
            yield from connection.execute(query)

    def _rows_among(self, query: Any, column: sql.ColumnElement[str], values: Sequence[str]) -> Iterator[Any]:
        for start in range(0, len(values), _KEYS_PER_QUERY):
            yield from self._rows(query.where(column.in_(values[start : start + _KEYS_PER_QUERY])))


def _entry(row: Any) -> Entry:
    forecast = None if row.forecast is None else Forecast(row.forecast)
    question = Question.model_validate(row.question)
    return Entry(row.key, row.run, row.arm, row.as_of, question, forecast, row.error, row.pool)
