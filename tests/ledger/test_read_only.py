"""Commands that only read work on a folder that their user cannot write to."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from delphic.ledger import Ledger
from tests.support.servers import REPOSITORY

# Root may write anywhere.
AS_READER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


@pytest.fixture
def shared_folder():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)  # noqa: PTH101
        yield Path(name)


@pytest.fixture
def python(monkeypatch):
    """Ours may be in root's home. Then the system's runs our packages, if it has the same version."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(REPOSITORY), sysconfig.get_path("purelib")]))
    for program in sys.executable, f"/usr/bin/python{sysconfig.get_python_version()}":
        with suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([program, "-c", "import delphic.ledger"], cwd="/", check=True, **AS_READER)
            return program
    pytest.skip("only root can run this installation")


@pytest.mark.parametrize("is_migrated", [False, True])
def test_reading_changes_nothing_and_writing_is_refused_before_any_call(
    released, shared_folder, provider, python, is_migrated
):
    if is_migrated:
        for name in "home", "backtest":
            Ledger(released / name).database._engine.dispose()
    stored = shutil.copytree(released, shared_folder / "stored")
    paths = [stored, *stored.rglob("*")]
    for path in paths:
        path.chmod(0o555 if path.is_dir() else 0o444)
    before = {path: path.is_file() and path.read_bytes() for path in paths}
    environment = os.environ | {"DELPHIC_HOME": str(stored / "home"), "HOME": str(shared_folder)}

    def run(*arguments):
        command = [python, "-m", "delphic", *map(str, arguments)]
        return subprocess.run(command, cwd=shared_folder, env=environment, capture_output=True, text=True, **AS_READER)

    readers = [["history"], ["memory", "list"], ["report", stored / "backtest", "--out", "run.html"]]
    for arguments in readers[:1] if is_migrated else readers:
        ran = run(*arguments)
        assert ran.returncode == 0, ran.stderr
    if is_migrated:
        refused = run("forecast", "Snow?", "--preset", "cot")
        assert (refused.returncode, "read-only" in refused.stderr, provider.seen) == (1, True, []), refused.stderr
    assert {path: path.is_file() and path.read_bytes() for path in [stored, *stored.rglob("*")]} == before
