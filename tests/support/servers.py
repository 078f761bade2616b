"""Real Chroma, PostgreSQL and LangGraph servers, on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import httpx2
import pytest
import sqlalchemy

REPOSITORY = Path(__file__).parents[2]
# Read on import, because each test starts without Delphic's variables.
_POSTGRES = os.environ.get("TEST_POSTGRES_URL")
_QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


@contextmanager
def _serving(program, arguments, folder, health, environment=None):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    command = [Path(sys.executable).with_name(program), *arguments, "--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdout=output,
            stderr=output,
            env=os.environ | (environment or {}),
            start_new_session=True,
        )

    def is_up():
        assert process.poll() is None, log.read_text()
        try:
            return httpx2.get(url + health).is_success
        except httpx2.TransportError:
            time.sleep(0.2)
            return False

    try:
        eventually(is_up)
        yield url
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def chroma_server(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return _serving("chroma", ["run", "--path", "data"], folder, "/api/v2/heartbeat")


def langgraph_server(folder, jobs=8):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(REPOSITORY / "langgraph.json", folder)
    arguments = ["dev", "--no-browser", "--no-reload", "--n-jobs-per-worker", str(jobs)]
    return _serving("langgraph", arguments, folder, "/ok", _QUIET)


@contextmanager
def postgres_database():
    if not _POSTGRES:
        pytest.skip("TEST_POSTGRES_URL names no PostgreSQL server")
    url, name = sqlalchemy.make_url(_POSTGRES), f"delphic_{uuid4().hex}"
    engine = sqlalchemy.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()
