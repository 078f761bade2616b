"""Reading and writing the ledger. Every method blocks; `call`, `keep_call` and `keep_entry` are for the event loop."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import sqlalchemy as sql

from delphic.domain import utc
from delphic.domain.document import Document
from delphic.domain.forecast import NO_PANEL, Forecast, Usage, total_usage
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.ledger import corrections, occasions, tables
from delphic.ledger.database import Database
from delphic.ledger.occasions import Occasion, filed
from delphic.ledger.rows import LIVE, Answered, Call, Entry, Json, Replaced
from delphic.system.eventloop import Batcher

_RECEIPT_FIELDS = (*Usage.__annotations__, "key", "purpose", "model")
_FORECAST, _RESOLUTION, _NOTE = tables.forecasts.c, tables.resolutions.c, tables.notes.c
_ATTEMPTS = sql.select(_FORECAST.arm, *(_FORECAST[name] for name in Answered._fields))
_ATTEMPTS = _ATTEMPTS.order_by(_FORECAST.as_of, _FORECAST.made_at)
_ANSWERED = _ATTEMPTS.where(_FORECAST.forecast.is_not(None))
_REVISION = sql.select(sql.func.max(_RESOLUTION.revision))


class Ledger:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.database = Database(folder, url)
        self.lock = self.database.lock
        self._priced, self._unpriced = total_usage([]), 0
        self._rows, self._rows_among = self.database.rows, self.database.rows_among
        self.call: Batcher[str, Call | None] = Batcher(lambda keys: list(map(self.calls(keys).get, keys)))
        self.keep_call: Batcher[Call, None] = Batcher(self.save_calls)
        self.keep_entry: Batcher[tuple[Entry, list[Json]], None] = Batcher(self.save_entries)

    def save_entries(self, entries: Sequence[tuple[Entry, list[Json]]]) -> None:
        """Store forecasts, each with its documents. A key that is stored again replaces its earlier attempt."""
        pools = [
            {"key": entry.evidence_key, "documents": documents} for entry, documents in entries if entry.evidence_key
        ]
        with self.database.exclusive() as connection:
            on_record = self.occasions(entry.question.id for entry, _ in entries if entry.arm == LIVE)
            rows = {
                entry.key: {
                    "key": entry.key,
                    "run": entry.run,
                    "arm": entry.arm,
                    "question_key": occasions.file(entry, on_record) if entry.arm == LIVE else entry.question.key,
                    "question_id": entry.question.id,
                    "as_of": entry.as_of,
                    "made_at": entry.made_at or utc.now(),
                    "setup": entry.forecast and entry.forecast["setup"],
                    "question": entry.question.without_evidence(),
                    "forecast": entry.forecast,
                    "error": entry.error,
                    "pool": entry.evidence_key,
                }
                for entry, _ in entries
            }
            self.database.upsert(connection, tables.pools, pools, replace=False)
            self.database.upsert(connection, tables.forecasts, list(rows.values()), replace=True)

    def entries(self, **equal: str) -> Iterator[Entry]:
        """Attempts in time order, filtered by columns such as `arm`, `run`, `key` or `question_id`."""
        query = sql.select(tables.forecasts).filter_by(**equal)
        return map(_entry, self._rows(query.order_by(_FORECAST.as_of, _FORECAST.question_key, _FORECAST.made_at)))

    def entries_by_key(self, keys: Sequence[str]) -> dict[str, Entry]:
        return {row.key: _entry(row) for row in self._rows_among(sql.select(tables.forecasts), _FORECAST.key, keys)}

    def asked(self, keys: Sequence[str]) -> list[Question]:
        """The questions of these forecasts."""
        rows = self._rows_among(sql.select(_FORECAST.question, _FORECAST.question_key), _FORECAST.key, keys)
        return [filed(row.question, row.question_key) for row in rows]

    def answered(self, **equal: str) -> list[Answered]:
        """The attempts that gave a forecast, in time order."""
        return list(map(_answered, self._rows(_ANSWERED.filter_by(**equal))))

    def attempts(self, arm: str) -> list[Answered]:
        """With the failed ones, whose `setup` is None."""
        return list(map(_answered, self._rows(_ATTEMPTS.filter_by(arm=arm))))

    def open_questions(self) -> list[Question]:
        """Each live occasion that has a forecast and something left to resolve, as it was last asked."""
        settled = sql.exists().where(_RESOLUTION.question_key == _FORECAST.question_key, _RESOLUTION.settled)
        query = _ANSWERED.add_columns(_FORECAST.question_id).where(_FORECAST.arm == LIVE, ~settled)
        on_record = self.occasions(row.question_id for row in list(self._rows(query)))
        return [one.question for some in on_record.values() for one in some if one.forecasts and not one.is_settled]

    def save_peer_scores(self, by_question_key: dict[str, float]) -> None:
        """A venue's own score of us against its other forecasters."""
        self.save_notes("peer score", by_question_key)

    def peer_scores(self) -> dict[str, float]:
        return self.notes("peer score")

    def latest_forecasts(self, questions: Sequence[Question]) -> list[Entry | None]:
        """For each question, the newest live forecast of the occasion that it would be filed under."""
        on_record, now = self.occasions(question.id for question in questions), utc.now()
        found = [occasions.asked_again(one, one.as_of or now, on_record[one.id]) for one in questions]
        keys = [occasion.forecasts[-1].key if occasion and occasion.forecasts else "" for occasion in found]
        return list(map(self.entries_by_key(keys).get, keys))

    def unlearned(self, arm: str, note_kind: str, since_revision: int) -> dict[str, list[Answered]]:
        """A panel's forecasts of each resolved occasion that has no such note, or has changed since that revision."""
        noted = sql.exists().where(_NOTE.kind == note_kind, _NOTE.arm == arm, _NOTE.key == _RESOLUTION.question_key)
        due = sql.select(_RESOLUTION.question_key).where((_RESOLUTION.revision > since_revision) | ~noted)
        query = _ANSWERED.where(_FORECAST.arm == arm, _FORECAST.setup != NO_PANEL, _FORECAST.question_key.in_(due))
        found = defaultdict(list)
        for row in self._rows(query):
            found[row.question_key].append(_answered(row))
        return dict(found)

    def evidence(self, evidence_key: str | None) -> list[Document]:
        query = sql.select(tables.pools).filter_by(key=evidence_key)
        return [Document.model_validate(document) for row in self._rows(query) for document in row.documents]

    def occasions(self, ids: Iterable[str]) -> defaultdict[str, list[Occasion]]:
        """The live occasions, forecast or resolved, that go by each id."""
        return occasions.read(self.database, list(dict.fromkeys(ids)))

    def ids_of(self, keys: Sequence[str]) -> dict[str, str]:
        """The id of each of these that is an occasion's key."""
        return {
            row.question_key: row.question_id
            for column in (_FORECAST, _RESOLUTION)
            for row in self._rows_among(sql.select(column.question_key, column.question_id), column.question_key, keys)
        }

    def refile(self, forecast_keys: Sequence[str], question_key: str) -> None:
        """Move forecasts to an occasion that only a later outcome has told apart."""
        move = tables.forecasts.update().where(_FORECAST.key.in_(forecast_keys)).values(question_key=question_key)
        with self.database.exclusive() as connection:
            connection.execute(move)

    def resolve(self, cases: Iterable[Case]) -> int:
        """Record outcomes under their questions' keys, all or none, and count those that changed.

        A later word on an outcome corrects it, and `replaced` keeps the earlier one.
        """
        resolved = [(case.question, case.resolution) for case in cases if case.resolution]
        with self.database.exclusive():
            return corrections.record(self.database, resolved, self.revision() + 1)

    def replaced(self, question_keys: Iterable[str] | None = None) -> dict[str, list[Replaced]]:
        """The outcomes that corrections took the place of, oldest first."""
        return corrections.read(self.database, None if question_keys is None else list(question_keys))

    def revision(self) -> int:
        """Rises whenever an outcome is recorded or corrected."""
        with self.database.transaction() as connection:
            return connection.scalar(_REVISION) or 0

    def revisions(self) -> dict[str, int]:
        """The revision at which each occasion's outcome last changed."""
        return dict(self._rows(sql.select(_RESOLUTION.question_key, _RESOLUTION.revision)))

    def resolutions(self, question_keys: Iterable[str]) -> dict[str, Resolution]:
        key = tables.resolutions.c.question_key
        rows = self._rows_among(sql.select(key, tables.resolutions.c.resolution), key, list(question_keys))
        return {row.question_key: Resolution.model_validate(row.resolution) for row in rows}

    def resolved(self) -> Iterator[Case]:
        for row in self._rows(sql.select(tables.resolutions).order_by(tables.resolutions.c.question_key)):
            yield Case(filed(row.question, row.question_key), Resolution.model_validate(row.resolution))

    def save_calls(self, calls: Sequence[Call]) -> None:
        """Each was paid for. If another got its key first, a call is stored under a new one, which its receipt gets."""
        rows = [
            {name: value for name, value in call.receipt.items() if name in _RECEIPT_FIELDS}
            | {
                "arm": call.arm,
                "made_at": utc.now(),
                "body": {"system": call.system, "prompt": call.prompt, "replies": call.replies, "error": call.error},
            }
            for call in calls
        ]
        with self.database.exclusive() as connection:
            column = tables.calls.c.key
            taken = {row.key for row in self._rows_among(sql.select(column), column, [str(row["key"]) for row in rows])}
            for call, row in zip(calls, rows, strict=True):
                if row["key"] in taken:
                    row["key"] = call.receipt["key"] = uuid4().hex
                taken.add(row["key"])
            self.database.upsert(connection, tables.calls, rows, replace=False)
            receipts: list[Any] = [call.receipt for call in calls]
            self._unpriced += sum(one["cost_usd"] is None for one in receipts)
            self._priced = total_usage([self._priced, *(one | {"cost_usd": one["cost_usd"] or 0} for one in receipts)])

    def calls(self, keys: Sequence[str]) -> dict[str, Call]:
        found = {}
        for row in self._rows_among(sql.select(tables.calls), tables.calls.c.key, keys):
            receipt: Any = {name: getattr(row, name) for name in _RECEIPT_FIELDS}
            found[row.key] = Call(receipt, row.arm, **row.body)
        return found

    def meter(self) -> Callable[[], Usage]:
        """Gives what this process has paid since now, for failed questions too."""
        before, unpriced = self._priced, self._unpriced

        def read() -> Usage:
            now: Any = self._priced
            since: Any = {name: round(now[name] - amount, 10) for name, amount in before.items()}
            return total_usage([since | {"cost_usd": None} if self._unpriced > unpriced else since])

        return read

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

    def notes(
        self, kind: str, arm: str = "", keys: Iterable[str] | None = None, last: int | None = None
    ) -> dict[str, Any]:
        """In the order of their keys: all, or those with these `keys`, or the `last` few."""
        query = sql.select(tables.notes).filter_by(kind=kind, arm=arm)
        if last is not None:
            query = query.order_by(_NOTE.key.desc()).limit(last)
        rows = self._rows(query) if keys is None else self._rows_among(query, _NOTE.key, list(set(keys)))
        return dict(sorted((row.key, row.body) for row in rows))

    def count_notes(self, kind: str, arm: str = "") -> int:
        with self.database.transaction() as connection:
            return connection.scalar(sql.select(sql.func.count()).where(_NOTE.kind == kind, _NOTE.arm == arm)) or 0

    def drop_notes(self, kind: str, keys: Iterable[str], arm: str = "") -> None:
        drop = tables.notes.delete().filter_by(kind=kind, arm=arm).where(_NOTE.key == sql.bindparam("dropped"))
        if rows := [{"dropped": key} for key in keys]:
            with self.database.transaction() as connection:
                connection.execute(drop, rows)

    def note(self, kind: str, key: str, arm: str = "") -> Any:
        rows = list(self._rows(sql.select(tables.notes).filter_by(kind=kind, arm=arm, key=key)))
        return rows[0].body if rows else None


def _answered(row: Any) -> Answered:
    return Answered(row.key, row.question_key, row.as_of, row.setup, row.made_at if row.arm == LIVE else None)


def _entry(row: Any) -> Entry:
    forecast = None if row.forecast is None else Forecast(row.forecast)
    question, made_at = filed(row.question, row.question_key), row.made_at if row.arm == LIVE else None
    return Entry(row.key, row.run, row.arm, row.as_of, question, forecast, row.error, row.pool, made_at)
