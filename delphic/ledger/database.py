"""Opening, migrating and locking the database: SQLite in a folder, or PostgreSQL."""

import os
import shutil
import sqlite3
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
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
_KEYS_PER_QUERY = 500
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
        self._folder, file = folder, folder / LEDGER_FILE
        self._turns: dict[str, threading.Lock] = {}
        self._thread = threading.local()
        self._name = "the ledger at DELPHIC_DATABASE_URL" if url else f"the ledger {file}"
        with self._explained():
            self.is_read_only = not url and file.exists() and not all(os.access(one, os.W_OK) for one in (folder, file))
            self._connect(url or _sqlite_url(file, read_only=self.is_read_only))
            if self._is_sqlite:
                folder.mkdir(parents=True, exist_ok=True)
        if self._revision() != SCHEMA_REVISION:
            self._migrate_a_copy() if self.is_read_only else self._migrate()

    def require_writable(self) -> None:
        """Before any work is paid for."""
        if self.is_read_only:
            raise StorageError(f"Cannot use {self._name}: it is read-only, and this command writes to it.")

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        with self._explained():
            if connection := getattr(self._thread, "exclusive", None):
                yield connection
            else:
                with self._engine.begin() as connection:
                    yield connection

    @contextmanager
    def exclusive(self) -> Iterator[sql.Connection]:
        """For writes that rest on reads. All that this thread does inside is one transaction, and others wait."""
        if connection := getattr(self._thread, "exclusive", None):
            yield connection
            return
        self.require_writable()
        with self._turns.setdefault("exclusive", threading.Lock()), self.transaction() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(_advisory_lock("exclusive"))
            self._thread.exclusive = connection
            try:
                yield connection
            finally:
                self._thread.exclusive = None

    def rows(self, query: sql.Executable) -> Iterator[Any]:
        with self.transaction() as connection:
            yield from connection.execute(query)

    def rows_among(self, query: Any, column: sql.ColumnElement[str], values: Sequence[str]) -> Iterator[Any]:
        for start in range(0, len(values), _KEYS_PER_QUERY):
            yield from self.rows(query.where(column.in_(values[start : start + _KEYS_PER_QUERY])))

    def upsert(self, connection: sql.Connection, table: sql.Table, rows: list[Any], *, replace: bool) -> None:
        """Insert rows. One whose key exists replaces the old row, or is dropped."""
        if not rows:
            return
        self.require_writable()
        connection.execute(_upsert(self._engine.dialect.name, table, replace), rows)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait for every other process that holds `name`. A killed holder frees it."""
        self.require_writable()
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
                connection.execute(_advisory_lock(name))
                yield

    def _connect(self, address: str | sql.URL) -> None:
        self._engine = _engine(address)
        # Closing folds SQLite's log into its file, so that the file alone is a whole copy.
        weakref.finalize(self, self._engine.dispose)
        _engines.add(self._engine)
        self._is_sqlite = self._engine.dialect.name == "sqlite"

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

    def _migrate_a_copy(self) -> None:
        with self._explained():
            folder = Path(tempfile.mkdtemp(prefix="delphic-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            with self._engine.connect() as source, closing(sqlite3.connect(folder / LEDGER_FILE)) as copy:
                source.connection.backup(copy)
            Database(folder)._engine.dispose()
            self._connect(_sqlite_url(folder / LEDGER_FILE, read_only=True))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, sqlite3.Error, OSError, zstandard.ZstdError) as error:
            cause = str(getattr(error, "orig", None) or error).splitlines()[0]
            raise StorageError(f"Cannot use {self._name}: {cause}. What it held before is untouched.") from error


@cache
def _upsert(dialect: str, table: sql.Table, replace: bool) -> Any:
    insert, keys = import_module(f"sqlalchemy.dialects.{dialect}").insert(table), list(table.primary_key)
    if not replace:
        return insert.on_conflict_do_nothing(index_elements=keys)
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=keys, set_=others)


def _advisory_lock(name: str) -> sql.Executable:
    return sql.select(sql.func.pg_advisory_xact_lock(zlib.crc32(name.encode())))


def _sqlite_url(file: Path, *, read_only: bool) -> sql.URL:
    if not read_only:
        return sql.URL.create("sqlite", database=str(file))
    # SQLite must create a log to read a file that has none, unless it is told that the file will not change.
    how = {"mode": "ro"} if file.with_name(f"{file.name}-wal").exists() else {"immutable": "1"}
    return sql.URL.create("sqlite", database=file.absolute().as_uri(), query={"uri": "true"} | how)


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
