"""A stand-in for every venue."""

import pytest

from tests.support.market_servers import MarketServer
from tests.support.web_server import set_environment


@pytest.fixture
def server(monkeypatch):
    with MarketServer() as server:
        set_environment(monkeypatch, server.environment())
        yield server
