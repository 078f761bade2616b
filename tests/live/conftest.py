import pytest

import delphic.live.rounds
import delphic.live.tick
import delphic.sources.markets.prices  # noqa: F401 - `Clock.install` reaches only the modules that are loaded
from delphic.system import pacing
from tests.support.clock import Clock
from tests.support.metaculus_server import Tournament
from tests.support.web_server import set_environment


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    clock.install(monkeypatch.setattr)
    yield clock
    clock.stop()
    pacing._shared.cache_clear()


@pytest.fixture
def site(clock, monkeypatch):
    with Tournament(clock) as site:
        set_environment(monkeypatch, site.environment())
        yield site
