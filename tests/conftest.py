import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import HealthCheck, settings

from delphic.cli.main import main
from delphic.evidence import gathering, pages
from delphic.models import calls, config, framing
from tests.support.provider import KEY, Provider
from tests.support.search_servers import search_environment
from tests.support.web_server import dead_url, set_environment

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_SERVICES = "POLYMARKET", "KALSHI", "MANIFOLD", "METACULUS", "FRED", "ALFRED", "FRED_API", "YAHOO", "DBNOMICS"


@pytest.fixture(scope="session")
def nowhere():
    """A loopback address that refuses every connection."""
    with dead_url() as url:
        yield url


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, nowhere):
    """Each test has its own data folder, no real key, and no way to reach a real service."""
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name.startswith(
            ("DELPHIC_", "OPENAI_", "ANTHROPIC_", "OPENROUTER_", "LANGSMITH_", "LANGCHAIN_")
        ):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("DELPHIC_HOME", str(folder))
    set_environment(monkeypatch, search_environment(nowhere, None))
    set_environment(monkeypatch, {f"DELPHIC_{service}_URL": nowhere for service in _SERVICES})
    monkeypatch.delenv("METACULUS_TOKEN", raising=False)
    monkeypatch.setenv("DELPHIC_ASKNEWS_RATE", "1000/1")
    set_environment(monkeypatch, dict.fromkeys(["OLLAMA_HOST", "ANTHROPIC_BASE_URL", "OPENROUTER_BASE_URL"], nowhere))
    # A developer's own delphic.toml may be in the working folder.
    monkeypatch.setattr(config, "FILE", str(folder / "delphic.toml"))
    framing.habits_of.cache_clear()
    # A live run follows the links in a question's rules.
    monkeypatch.setattr(
        gathering, "fetch_page", lambda url: pages.fetch_page(url if urlsplit(url).hostname == "127.0.0.1" else nowhere)
    )
    return folder


@pytest.fixture(scope="session")
def running_provider():
    provider = Provider()
    yield provider
    provider.close()


@pytest.fixture
def provider(running_provider, monkeypatch):
    running_provider.seen, running_provider.script, running_provider.latency = [], lambda seen: None, 0
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{running_provider.url}/v1")
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", running_provider.url)
    set_environment(monkeypatch, dict.fromkeys(["ANTHROPIC_API_KEY", "OPENROUTER_API_KEY"], KEY))
    set_environment(monkeypatch, dict.fromkeys(["ANTHROPIC_BASE_URL", "OLLAMA_HOST"], running_provider.url))
    monkeypatch.setenv("OPENROUTER_BASE_URL", f"{running_provider.url}/v1")
    monkeypatch.setattr(calls, "_FIRST_BACKOFF", 0.01)
    calls._limiter.cache_clear()
    return running_provider


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.exists():
        pytest.skip("the benchmark data is not here")
    return folder


@pytest.fixture
def released(tmp_path):
    """A copy of what commit 7b9a092 stored."""
    shutil.unpack_archive(Path(__file__).parent / "released" / "7b9a092.tar.xz", tmp_path / "released")
    return tmp_path / "released"


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, and checks its exit status."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["delphic", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        ran = Ran(stop.value.code, *capsys.readouterr())
        assert status in (None, ran.status), ran.err
        return ran

    return run


@pytest.fixture
def spawn():
    """Starts the command as a process of its own."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "delphic", *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
