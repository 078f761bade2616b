"""Fetching the page behind a search hit. Its address comes from strangers, so only the public internet is reached."""

import socket
from email.message import Message
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

from delphic.domain.document import Document
from delphic.domain.errors import InputError, ServiceError
from delphic.evidence.html import read_html
from delphic.system.http import Deadline, Reply, UnreachableError, download, quotable

if TYPE_CHECKING:
    import httpx2

SECONDS = 10.0
MAX_PAGE_BYTES = 5 * 2**20
MAX_REDIRECTS = 5
_HTML_TYPES = "text/html", "application/xhtml+xml"
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def fetch_page(url: str) -> Document:
    """The page's main text, title and date, or a ServiceError."""
    deadline = Deadline(quotable(url), SECONDS)
    return deadline.run(lambda: _read(url, _follow(url, deadline), deadline.name))


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast
    # An IPv6 address that wraps an IPv4 one leads to where that one does.
    wrapped = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
    return is_public(wrapped) if wrapped else address.is_global and address in _GLOBAL_UNICAST


def _follow(url: str, deadline: Deadline) -> Reply:
    import httpx2

    try:
        target = httpx2.URL(url)
        for _ in range(MAX_REDIRECTS + 1):
            reply = _request(target, deadline)
            if reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                return reply
            target = target.join(reply.headers["location"])
    except (httpx2.InvalidURL, ValueError, OverflowError, OSError) as error:
        raise ServiceError(f"{deadline.name} could not be reached: {quotable(error)}.") from None
    raise ServiceError(f"{deadline.name} redirects more than {MAX_REDIRECTS} times.")


def _request(url: "httpx2.URL", deadline: Deadline) -> Reply:
    """Connect to the very address that was checked: a second lookup, ours or a proxy's, could give another."""
    if url.scheme not in ("http", "https") or not url.host:
        raise ServiceError(f"{deadline.name} was not fetched: only http and https pages are.")
    host = url.raw_host.decode()
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    if not all(is_public(ip_address(address)) for address in addresses):
        raise ServiceError(f"{deadline.name} was not fetched: it leads to a private or local address.")

    def connect(address: str) -> Reply:
        return download(
            "GET",
            url.copy_with(host=address, username="", password=""),
            deadline,
            headers={"Host": url.netloc.decode(), "Accept": ", ".join([*_HTML_TYPES, "text/plain"])},
            max_bytes=MAX_PAGE_BYTES,
            use_proxy=False,
            extensions={"sni_hostname": host},
        )

    for address in addresses[:-1]:
        try:
            return connect(address)
        except UnreachableError:
            continue
    return connect(addresses[-1])


def _read(url: str, reply: Reply, name: str) -> Document:
    if reply.status != 200:
        raise ServiceError(f"{name} answered HTTP {reply.status}.")
    header = Message()
    header["content-type"] = reply.headers.get("content-type", "text/html")
    kind, charset = header.get_content_type(), header.get_content_charset()
    if kind not in (*_HTML_TYPES, "text/plain"):
        raise ServiceError(f"{name} is not a web page: it is {quotable(kind)}.")
    try:
        text = reply.body.decode(charset or "utf-8", errors="replace")
    except (LookupError, ValueError):
        raise ServiceError(f"{name} is in an unknown encoding.") from None
    try:
        # Without a charset in the header, a page's own declaration decides.
        return read_html(text if charset else reply.body, url) if kind in _HTML_TYPES else Document(url=url, text=text)
    except InputError as error:
        raise ServiceError(f"{name}: {error}") from None
