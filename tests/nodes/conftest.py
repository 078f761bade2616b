"""A stand-in for the web."""

import pytest

from delphic.evidence import pages
from tests.support.search_servers import ARTICLE, EARLY, LATE, SearchServer
from tests.support.web_server import set_environment


@pytest.fixture
def web(monkeypatch):
    with SearchServer() as server:
        set_environment(monkeypatch, server.environment("searxng"))
        monkeypatch.setattr(pages, "is_public", lambda address: address.is_loopback)
        server.hits = [
            server.page("Early", "an early snippet", EARLY, ARTICLE),
            server.page("Late", "LATE snippet", LATE),
            server.page("Undated", "UNDATED snippet"),
        ]
        yield server
