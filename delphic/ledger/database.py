"""Opening, migrating and locking the database: SQLite in a folder, or PostgreSQL."""

import os
import threading
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sql
import zstandard
from filelock import FileLock
from sqlalchemy.exc import SQLAlchemyError

from delphic.domain.errors import InputError, StorageError
from delphic.ledger.tables import SCHEMA_REVISION

LEDGER_FILE = "ledger.sqlite"
_engines: weakref.WeakSet[sql.Engine] = weakref.WeakSet()


def _drop_connections(*, close: bool) -> None:
    """None may cross a fork: a child would share PostgreSQL's socket, or write to SQLite without holding its locks."""
    for engine in list(_engines):
        engine.dispose(close=close)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _drop_connections(close=True), after_in_child=lambda: _drop_connections(close=False)
    )


class Database:
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self._folder = folder
        self._turns: dict[str, threading.Lock] = {}
        self._name = "the ledger at DELPHIC_DATABASE_URL" if url else f"the ledger {folder / LEDGER_FILE}"
        with self._explained():
            self._engine = _engine(url or sql.URL.create("sqlite", database=str(folder / LEDGER_FILE)))
            # Closing folds SQLite's log into its file, so that the file alone is a whole copy.
            weakref.finalize(self, self._engine.dispose)
            _engines.add(self._engine)
            self._is_sqlite = self._engine.dialect.name == "sqlite"
            if self._is_sqlite:
                folder.mkdir(parents=True, exist_ok=True)
        if self._revision() != SCHEMA_REVISION:
            self._migrate()

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        with self._explained(), self._engine.begin() as connection:
            yield connection

    def upsert(self, connection: sql.Connection, table: sql.Table, rows: list[Any], *, replace: bool) -> None:
        """Insert rows. One whose key exists replaces the old row, or is dropped."""
        if not rows:
            return
        insert = import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}").insert(table)
        keys = list(table.primary_key)
        if replace:
            others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
            connection.execute(insert.on_conflict_do_update(index_elements=keys, set_=others), rows)
        else:
            connection.execute(insert.on_conflict_do_nothing(index_elements=keys), rows)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait for every other process that holds `name`. A killed holder frees it."""
        if self._is_sqlite:
            lock = FileLock(self._folder / f"{name}.lock")
            with self._explained():
                lock.acquire()
            try:
                yield
            finally:
                lock.release()
        else:
            # Threads queue here first, or they would wait holding every connection that the holder needs.
            with self._turns.setdefault(name, threading.Lock()), self.transaction() as connection:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))
                yield

    def _revision(self) -> str | None:
        with self.transaction() as connection:
            if not sql.inspect(connection).has_table("alembic_version"):
                return None
            revision: str | None = connection.scalar(sql.text("SELECT version_num FROM alembic_version"))
        if revision and revision > SCHEMA_REVISION:
            raise StorageError(f"A newer Delphic wrote {self._name} (schema {revision}). Upgrade Delphic to open it.")
        return revision

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        with self.lock("migrate"), self.transaction() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                # Python's driver opens no transaction for DDL, and a kill must not leave half a schema.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
            command.upgrade(config, "head")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError, zstandard.ZstdError) as error:
            cause = str(getattr(error, "orig", None) or error).splitlines()[0]
            raise StorageError(f"Cannot use {self._name}: {cause}. What it held before is untouched.") from error


def _engine(address: str | sql.URL) -> sql.Engine:
    url = sql.make_url(address)
    if url.get_backend_name() == "sqlite":
        engine = sql.create_engine(url, connect_args={"timeout": 60}, max_overflow=-1)
        # In WAL mode this survives a killed process, without a disk flush for each commit.
        sql.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=NORMAL"))
        return engine
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError("DELPHIC_DATABASE_URL must start with postgresql:// or sqlite://.")
    try:
        return sql.create_engine(
            url.set(drivername="postgresql+psycopg"), pool_pre_ping=True, connect_args={"connect_timeout": 10}
        )
    except ImportError:
        raise InputError('PostgreSQL needs the extra "postgres": pip install ".[postgres]"') from None
