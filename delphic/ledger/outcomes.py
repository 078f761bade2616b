"""The queries behind the track record: the latest resolved questions, and what one arm said about them."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sql

from delphic.ledger.store import Ledger
from delphic.ledger.tables import corrections, forecasts, resolutions


def latest_resolved(ledger: Ledger, as_of: datetime | None, limit: int) -> Iterator[Any]:
    """Key, question and resolution, as JSON, of the latest questions with a result by `as_of`.

    A resolution comes whole: the caller gates each of its results.
    """
    query = sql.select(resolutions.c.question_key, resolutions.c.question, resolutions.c.resolution)
    with ledger.database.transaction() as connection:
        yield from connection.execute(query.where(resolutions.c.question_key.in_(_latest_keys(as_of, limit))))


def forecasts_of_resolved(ledger: Ledger, arm: str, as_of: datetime | None, limit: int) -> Iterator[Any]:
    """Question key, `as_of`, real time, question and forecast of each forecast of those questions, earliest first."""
    column = forecasts.c
    query = (
        sql.select(column.question_key, column.as_of, column.made_at, column.question, column.forecast)
        .where(column.arm == arm, column.forecast.is_not(None), column.question_key.in_(_latest_keys(as_of, limit)))
        .order_by(column.question_key, column.as_of, column.key)
    )
    with ledger.database.transaction() as connection:
        yield from connection.execute(query if as_of is None else query.where(column.as_of < as_of))


def count_forecasts(ledger: Ledger, arm: str) -> int:
    """How many forecasts one arm has made of questions that have resolved."""
    both = forecasts.join(resolutions, resolutions.c.question_key == forecasts.c.question_key)
    with ledger.database.transaction() as connection:
        return connection.scalar(sql.select(sql.func.count()).select_from(both).where(forecasts.c.arm == arm)) or 0


def count_resolved(ledger: Ledger) -> int:
    with ledger.database.transaction() as connection:
        return connection.scalar(sql.select(sql.func.count()).select_from(resolutions)) or 0


def added_since(ledger: Ledger, revision: int, limit: int) -> list[Any] | None:
    """The questions, as JSON, that got a result after that revision. None if over `limit`, or if any was corrected."""
    added = sql.select(resolutions.c.question).where(resolutions.c.revision > revision).limit(limit + 1)
    with ledger.database.transaction() as connection:
        questions = list(connection.scalars(added))
        is_corrected = connection.scalar(sql.select(sql.exists().where(corrections.c.revision > revision)))
    return None if is_corrected or len(questions) > limit else questions


def next_first_result(ledger: Ledger, after: datetime) -> datetime | None:
    """When the next question gets its first result."""
    first_known = resolutions.c.first_known
    with ledger.database.transaction() as connection:
        moment: datetime | None = connection.scalar(sql.select(sql.func.min(first_known)).where(first_known > after))
    return moment


def _latest_keys(as_of: datetime | None, limit: int) -> sql.Select[Any]:
    column = resolutions.c
    known = column.first_known.is_not(None) if as_of is None else column.first_known <= as_of
    latest = sql.select(column.question_key).where(known).order_by(column.first_known.desc(), column.question_key)
    return latest.limit(limit).correlate(None)
