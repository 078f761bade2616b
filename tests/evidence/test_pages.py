import gzip
import socket
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphic.domain.errors import ServiceError
from delphic.evidence import pages
from delphic.evidence.pages import fetch_page, is_public
from delphic.system import http
from tests.support.web_server import DRIP, SILENCE, Answer, WebServer, dead_url

TEXT = "Der Fluss stieg über Nacht um zwei Meter, und die Stadt schloss ihre Brücken."
ARTICLE = f"""<html><head><title>Flood</title><meta property="article:published_time" content="2026-03-01T10:00:00Z">
</head><body><article><p>{TEXT}</p></article></body></html>"""


@pytest.fixture
def server():
    with WebServer() as server:
        yield server


@pytest.fixture
def allowed(monkeypatch):
    monkeypatch.setattr(pages, "is_public", lambda address: address == ip_address("127.0.0.1"))


@pytest.fixture
def lookups(monkeypatch):
    """Every name leads to loopback, without a query to any name server."""
    names = []
    real = socket.getaddrinfo

    def look_up(host, port, *args, **kwargs):
        names.append(host)
        return real("127.0.0.1", port, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return names


def redirect(location):
    return Answer(status=302, headers={"Location": location})


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:4700::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"])
def test_public_addresses(address):
    assert is_public(ip_address(address))


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("255.255.255.255", "198.18.0.1", "::", "::1", "fe80::1%1", "fc00::1", "fec0::1", "ff0e::1", "::10.0.0.1"),
        *("2002:a00:1::", "2001::1", "2001:db8::1", "64:ff9b:1::1"),
    ],
)
def test_other_addresses(address):
    assert not is_public(ip_address(address))


@settings(derandomize=True)
@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:", "64:ff9b::"]))
def test_a_wrapped_address_is_judged_as_itself(address, prefix):
    assert is_public(ip_address(f"{prefix}{address}")) == is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "127.1", "[::ffff:127.0.0.1]"])
def test_a_local_page_is_refused_before_any_request(server, host):
    with pytest.raises(ServiceError, match="private or local"):
        fetch_page(f"http://{host}:{server.port}/")
    assert server.requests == []


def test_a_redirect_is_checked_like_the_first_address(server, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(pages, "is_public", lambda address: next(verdicts))
    with WebServer() as inner:
        server.script.append(redirect(inner.url))
        with pytest.raises(ServiceError, match="private or local"):
            fetch_page(server.url)
    assert (len(server.requests), inner.requests) == (1, [])


def test_the_checked_address_is_used_without_a_second_lookup_or_a_proxy(server, allowed, lookups, monkeypatch):
    server.script.append(Answer(ARTICLE.encode()))
    with WebServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        page = fetch_page(f"http://news.test:{server.port}/story?id=1")
    assert (page.title, page.text, page.published) == ("Flood", TEXT, datetime(2026, 3, 1, 10, tzinfo=UTC))
    assert page.url == f"http://news.test:{server.port}/story?id=1"
    assert (lookups, proxy.requests) == (["news.test", "127.0.0.1"], [])
    assert server.requests[0].headers["Host"] == f"news.test:{server.port}"


def test_the_certificate_is_checked_against_the_name(allowed, lookups, monkeypatch, tmp_path):
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=news.test")
    period = [datetime.now(UTC) + timedelta(days=days) for days in (-1, 1)]
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *period)
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("news.test")]), False)
    pem = serialization.Encoding.PEM
    file = tmp_path / "news.pem"
    file.write_bytes(
        certificate.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)
    monkeypatch.setattr(http, "_certificates", lambda: ssl.create_default_context(cafile=file))
    with WebServer(tls) as server:
        server.script.append(Answer(ARTICLE.encode()))
        assert fetch_page(f"https://news.test:{server.port}/").text == TEXT
        with pytest.raises(ServiceError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch_page(f"https://other.test:{server.port}/")


def test_redirects_compression_and_charsets(server, allowed):
    headers = {"Content-Encoding": "gzip", "Content-Type": "text/html; charset=ISO-8859-1"}
    server.script += [redirect("../moved"), Answer(gzip.compress(ARTICLE.encode("latin-1")), headers=headers)]
    assert fetch_page(f"{server.url}/a/b").text == TEXT
    assert server.requests[1].path == "/moved"
    server.script.append(Answer(TEXT.encode(), headers={"Content-Type": "text/plain"}))
    assert fetch_page(server.url).text == TEXT


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer(ARTICLE.encode(), 404), "HTTP 404"),
        (Answer(status=302), "HTTP 302"),
        (redirect("/again"), "redirects more than 5"),
        (redirect("ftp://127.0.0.1/"), "only http and https"),
        (Answer(b"%PDF", headers={"Content-Type": "application/pdf"}), "not a web page"),
        (Answer(b"x", headers={"Content-Type": "text/html; charset=none"}), "unknown encoding"),
        (Answer(b"x" * (pages.MAX_PAGE_BYTES + 1)), "more than 5 MiB"),
        (Answer(gzip.compress(b"x" * (pages.MAX_PAGE_BYTES + 1)), headers={"Content-Encoding": "gzip"}), "than 5 MiB"),
    ],
)
def test_what_is_no_page(server, allowed, answer, message):
    server.script += [answer] * 10
    with pytest.raises(ServiceError, match=message):
        fetch_page(server.url)


@pytest.mark.parametrize("answer", [SILENCE, DRIP])
def test_the_time_limit(server, allowed, monkeypatch, answer):
    monkeypatch.setattr(pages, "SECONDS", 0.2)
    server.script.append(answer)
    with pytest.raises(ServiceError, match="did not answer within"):
        fetch_page(server.url)


def test_a_dead_host(allowed):
    with dead_url() as url, pytest.raises(ServiceError, match="could not be reached"):
        fetch_page(url)


@pytest.mark.parametrize("url", ["", "page.html", "file:///page.html", "http://", "http://a\nb/", "http://a:b"])
def test_what_is_no_web_address(lookups, url):
    with pytest.raises(ServiceError):
        fetch_page(url)
    assert lookups == []
