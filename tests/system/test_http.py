import gzip
import subprocess
import sys
import tracemalloc
from datetime import timedelta
from email.utils import format_datetime

import pytest

from delphic.domain.errors import InputError, ServiceError
from delphic.domain.utc import now
from delphic.system import http
from delphic.system.http import Deadline, Service, download, paged, quotable, retry_after, secret
from tests.support.web_server import DRIP, HANG_UP, SILENCE, Answer, WebServer, too_many


@pytest.fixture
def server():
    with WebServer() as server:
        yield server


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(http.time, "sleep", taken.append)
    return taken


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"retry-after": " 1.5 "}, 1.5),
        ({"Retry-After": "7", "retry-after-ms": "250"}, 0.25),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({}, None),
        *(({"Retry-After": junk}, None) for junk in ["", "soon", "-3", "nan", "inf", "9" * 400]),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_as_a_date():
    assert 3000 < retry_after({"Retry-After": format_datetime(now() + timedelta(hours=1), True)}) <= 3600


def test_waits_as_told_and_otherwise_backs_off(server, pauses):
    server.script += [too_many(3), Answer(status=503), {"ok": 1}]
    assert Service("Test", server.url).get("/") == {"ok": 1}
    assert pauses[0] == 3
    assert 1 <= pauses[1] <= 1.5


@pytest.mark.parametrize(
    ("answer", "requests", "message"),
    [
        (Answer(b"<html>down</html>", 502), http.MAX_ATTEMPTS, r"Test answered HTTP 502\.$"),
        (too_many(3600), 1, "try again in 3600 s"),
        (Answer({"error": {"code": "QUOTA_LIMITED"}}, 429), 1, "QUOTA_LIMITED"),
        (Answer({"detail": "over your plan's limit"}, 432), 1, "plan's limit"),
        (Answer(status=302, headers={"Location": "/elsewhere"}), 1, "HTTP 302"),
        (HANG_UP, 1, "no complete reply"),
        (Answer(b"{}", headers={"Content-Length": 99}), 1, "no complete reply"),
        (Answer(b"not gzip", headers={"Content-Encoding": "gzip"}), 1, "no complete reply"),
    ],
)
def test_retries_are_bounded_and_the_cause_is_named(server, pauses, answer, requests, message):
    server.script += [answer] * 10
    with pytest.raises(ServiceError, match=message):
        Service("Test", server.url).get("/")
    assert len(server.requests) == requests


@pytest.mark.parametrize("answer", [SILENCE, DRIP])
def test_the_time_limit_is_on_the_total(server, answer):
    server.script.append(answer)
    with pytest.raises(ServiceError, match=r"did not answer within 0\.2 s"):
        Service("Test", server.url, seconds=0.2).get("/")


def test_a_compressed_reply_is_not_inflated_past_the_limit(server):
    server.script += [
        Answer(gzip.compress(b"x" * size), headers={"Content-Encoding": "gzip"}) for size in (1000, 2**25)
    ]
    assert download("GET", server.url, Deadline("Test", 30), headers={}, max_bytes=1000).body == b"x" * 1000
    tracemalloc.start()
    with pytest.raises(ServiceError, match="sent more than"):
        download("GET", server.url, Deadline("Test", 30), headers={}, max_bytes=2**16)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**23


def test_foreign_text_loses_keys_and_control_characters(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "from-environment")
    text = "from-environment given\x1b[2J\nhttp://user:pass@127.0.0.1/?api_key=inline&q=1"
    assert quotable(text, ["given"]) == "*** *** [2J http://***@127.0.0.1/?api_key=***&q=1"


@pytest.mark.parametrize("value", ["two words", "line\nbreak", "clé-secrète"])
def test_a_key_that_cannot_be_a_header_is_refused_unshown(monkeypatch, value):
    monkeypatch.setenv("SOME_API_KEY", value)
    with pytest.raises(InputError, match="SOME_API_KEY") as raised:
        secret("SOME_API_KEY", "Test")
    assert value not in str(raised.value)


def test_paging_stops_at_a_repeated_cursor_a_repeated_page_and_its_bound():
    numbers = iter(range(100))
    assert len(list(paged("Test", lambda _: ([{"id": next(numbers)}], "same"), "id", 10))) == 2
    assert list(paged("Test", lambda page: ([{"id": 1}], (page or 0) + 1), "id", 10)) == [{"id": 1}]
    with pytest.raises(ServiceError, match="more than the 10 pages"):
        list(paged("Test", lambda page: ([{"id": page or 0}], (page or 0) + 1), "id", 10))


def test_no_client_is_imported_before_it_is_used():
    code = (
        "import sys, delphic.evidence.providers, delphic.evidence.pages, delphic.sources.markets; print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"httpx2", "ddgs", "trafilatura", "langchain_core"} & set(modules)
