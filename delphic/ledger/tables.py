"""The schema. Any change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

import orjson
import sqlalchemy as sql
import zstandard

from delphic.ledger.released import filled_in

# Checked on opening, so that Alembic is imported only when there is something to migrate.
SCHEMA_REVISION = "0002"


class Packed(sql.TypeDecorator[Any]):
    """JSON, compressed: prompts and evidence are most of a ledger."""

    impl = sql.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sql.Dialect) -> bytes | None:
        return None if value is None else zstandard.compress(orjson.dumps(value), 1)

    def process_result_value(self, value: bytes | None, dialect: sql.Dialect) -> Any:
        return None if value is None else orjson.loads(zstandard.decompress(value))


class PackedForecast(Packed):
    cache_ok = True

    def process_result_value(self, value: bytes | None, dialect: sql.Dialect) -> Any:
        return None if value is None else filled_in(super().process_result_value(value, dialect))


class Moment(sql.TypeDecorator[datetime]):
    """UTC in and out, since SQLite keeps no zone."""

    impl = sql.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sql.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sql.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = sql.MetaData()

# In the live arm, `question_key` names an occasion: see occasions.py.
forecasts = sql.Table(
    "forecasts",
    metadata,
    sql.Column("key", sql.String, primary_key=True),
    sql.Column("run", sql.String, nullable=False, index=True),
    sql.Column("arm", sql.String, nullable=False),
    sql.Column("question_key", sql.String, nullable=False, index=True),
    sql.Column("question_id", sql.String, nullable=False, index=True),
    sql.Column("as_of", Moment, nullable=False),
    sql.Column("made_at", Moment, nullable=False),
    sql.Column("setup", sql.String),
    sql.Column("question", Packed, nullable=False),
    sql.Column("forecast", PackedForecast),
    sql.Column("error", Packed),
    sql.Column("pool", sql.String),
)

# Evidence by content, so that arms and reruns share one copy. A forecast's `pool` is its key here.
pools = sql.Table(
    "pools",
    metadata,
    sql.Column("key", sql.String, primary_key=True),
    sql.Column("documents", Packed, nullable=False),
)

# One row for each occasion. `revision` rises with each write, so a reader can ask for what changed. `recorded_at` is
# when the first outcome was written, and `settled` that nothing is left to resolve.
resolutions = sql.Table(
    "resolutions",
    metadata,
    sql.Column("question_key", sql.String, primary_key=True),
    sql.Column("question_id", sql.String, nullable=False, index=True),
    sql.Column("revision", sql.Integer, nullable=False, index=True),
    sql.Column("first_known", Moment),
    sql.Column("question", Packed, nullable=False),
    sql.Column("resolution", Packed, nullable=False),
    sql.Column("recorded_at", Moment),
    sql.Column("settled", sql.Boolean, nullable=False, server_default=sql.true()),
)

# Each outcome that was replaced, under the revision that replaced it.
corrections = sql.Table(
    "corrections",
    metadata,
    sql.Column("question_key", sql.String, primary_key=True),
    sql.Column("revision", sql.Integer, primary_key=True),
    sql.Column("replaced_at", Moment, nullable=False),
    sql.Column("resolution", Packed, nullable=False),
)

calls = sql.Table(
    "calls",
    metadata,
    sql.Column("key", sql.String, primary_key=True),
    sql.Column("arm", sql.String, nullable=False),
    sql.Column("made_at", Moment, nullable=False),
    sql.Column("purpose", sql.String, nullable=False),
    sql.Column("model", sql.String, nullable=False),
    sql.Column("calls", sql.Integer, nullable=False),
    sql.Column("input_tokens", sql.Integer, nullable=False),
    sql.Column("output_tokens", sql.Integer, nullable=False),
    sql.Column("cost_usd", sql.Float),
    sql.Column("body", Packed, nullable=False),
)

# Small documents by kind: lessons, revision outcomes, search results, jobs, submissions and a backtest's plan.
notes = sql.Table(
    "notes",
    metadata,
    sql.Column("kind", sql.String, primary_key=True),
    sql.Column("arm", sql.String, primary_key=True),
    sql.Column("key", sql.String, primary_key=True),
    sql.Column("body", Packed, nullable=False),
)
