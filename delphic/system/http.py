"""The one HTTP layer: limits of time and size, bounded retries, and errors that hold no key."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import orjson

from delphic.domain.errors import DelphicError, InputError, ServiceError
from delphic.domain.utc import now, start_of
from delphic.system import pacing
from delphic.system.pacing import Pacer, Rate

if TYPE_CHECKING:
    import ssl

    import httpx2

Value = TypeVar("Value")
Record = dict[str, Any]

MAX_REPLY_BYTES = 64 * 2**20
MAX_ATTEMPTS = 5
# What reading JSON of an unforeseen shape raises.
SHAPE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)


class UnreachableError(ServiceError):
    """No connection was made, so nothing was sent."""


class StatusError(ServiceError):
    """The server answered, but not with success."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes


class Deadline:
    """The total time for one job, however many requests it takes."""

    def __init__(self, name: str, seconds: float) -> None:
        self.name = name
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        if (seconds := self._end - time.monotonic()) <= 0:
            raise self._passed()
        return seconds

    def sit_out(self, seconds: float) -> None:
        """Time spent waiting for a turn does not count."""
        self._end += seconds

    def run(self, work: Callable[[], Value]) -> Value:
        """Stop waiting on time, even for a name lookup. The thread is a daemon, so it cannot hold up the exit."""
        seconds = self.left()
        future: Future[Value] = Future()

        def settle() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=copy_context().run, args=[settle], daemon=True).start()
        if not wait([future], seconds).done:
            raise self._passed()
        return future.result()

    def _passed(self) -> ServiceError:
        return ServiceError(f"{self.name} did not answer within {self._seconds:g} s.")


class Service:
    """A JSON API, opened for one job: all requests through one instance share its `seconds`.

    `rates` are its limits by method, which all instances keep together.
    """

    def __init__(
        self,
        name: str,
        url: str,
        headers: Mapping[str, str] | None = None,
        seconds: float = 30,
        rates: Mapping[str, Rate] | None = None,
    ) -> None:
        self.name = name
        self.url = address_of(name, url)
        self.headers = dict(headers or {})
        self.deadline = Deadline(name, seconds)
        self._pacers = {method: pacing.pacer(name, self.url, rate, method) for method, rate in (rates or {}).items()}

    def get(self, path: str, params: Mapping[str, Any] | None = None) -> Any:
        return orjson.loads(self.send("GET", path, params=_given(params or {})).body)

    def post(self, path: str, fields: Mapping[str, Any]) -> Any:
        """A POST that only reads, and so may be repeated."""
        return orjson.loads(self.send("POST", path, json=_given(fields)).body)

    def send(self, method: str, path: str, *, repeatable: bool = True, **options: Any) -> Reply:
        headers = {"Accept": "application/json", **self.headers}
        return self.persist(
            lambda: download(method, self.url + path, self.deadline, headers=headers, **options),
            repeatable,
            self._pacers.get(method),
        )

    def persist(self, attempt: Callable[[], Reply], repeatable: bool = True, pacer: Pacer | None = None) -> Reply:
        """A 429 means that nothing was done, so it is always tried again. A 5xx is only if repeating is harmless."""
        import tenacity

        def is_passing(reply: Reply) -> bool:
            # Brave reports a spent month as 429 too, and waiting does not cure that.
            return b"QUOTA_LIMITED" not in reply.body if reply.status == 429 else repeatable and reply.status >= 500

        def pause(state: Any) -> float:
            refusal = state.outcome.result()
            if (asked := retry_after(refusal.headers)) is not None:
                return asked
            if pacer and refusal.status == 429:
                # Another process has filled the window, so it is waited out like a turn.
                self.deadline.sit_out(pacer.rate.seconds)
                return pacer.rate.seconds
            return tenacity.wait_exponential_jitter(0.5, jitter=0.25)(state)

        def in_turn() -> Reply:
            queued = time.monotonic()
            with pacer.turn() if pacer else nullcontext():
                self.deadline.sit_out(time.monotonic() - queued)
                return self.deadline.run(attempt)

        reply: Reply = tenacity.Retrying(
            retry=tenacity.retry_if_result(is_passing),
            wait=pause,
            sleep=pacing.clock.sleep,
            stop=lambda state: state.attempt_number >= MAX_ATTEMPTS or state.upcoming_sleep >= self.deadline.left(),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )(in_turn)
        if reply.status >= 300:
            raise self._refusal(reply, retry_after(reply.headers))
        return reply

    def _refusal(self, reply: Reply, asked: float | None) -> StatusError:
        message = f"{self.name} answered HTTP {reply.status}"
        if reply.status == 429:
            message += " (too many requests)" if asked is None else f" (too many requests; try again in {asked:.0f} s)"
        # An HTML error page says nothing that its status does not.
        if reply.body.strip() and not reply.body.lstrip().startswith(b"<"):
            keys = [value.split()[-1] for value in self.headers.values()]
            message += ": " + quotable(reply.body[:10_000].decode(errors="replace"), keys)
        advice = " Check its key." if reply.status in (401, 403) and self.headers else ""
        return StatusError(f"{message.rstrip('.')}.{advice}", reply.status)


def address_of(service: str, usual: str = "") -> str:
    return (os.environ.get(f"DELPHIC_{service.upper()}_URL") or usual).strip().rstrip("/")


def download(
    method: str,
    url: "str | httpx2.URL",
    deadline: Deadline,
    *,
    headers: Mapping[str, str],
    max_bytes: int = MAX_REPLY_BYTES,
    use_proxy: bool = True,
    **options: Any,
) -> Reply:
    """One request, on a connection of its own. Unless asked, it follows no redirect, which could carry off a key."""
    import httpx2

    unsent = httpx2.ConnectError, httpx2.ProxyError, httpx2.UnsupportedProtocol, httpx2.InvalidURL
    body = bytearray()
    try:
        with (
            httpx2.Client(verify=_certificates(), trust_env=use_proxy, timeout=deadline.left() + 1) as client,
            client.stream(method, url, headers={"User-Agent": "Delphic", **headers}, **options) as response,
        ):
            for chunk in response.iter_bytes():
                deadline.left()
                body += chunk
                if len(body) > max_bytes:
                    raise ServiceError(f"{deadline.name} sent more than {max_bytes / 2**20:g} MiB.")
    except (*unsent, ValueError, ImportError) as error:  # The last two come from an unusable proxy setting.
        raise UnreachableError(f"{deadline.name} could not be reached: {quotable(error)}.") from None
    except httpx2.HTTPError as error:
        raise ServiceError(f"{deadline.name} sent no complete reply: {quotable(error)}.") from None
    return Reply(response.status_code, response.headers, bytes(body))


def as_browser(name: str, request: Callable[[], Any]) -> Reply:
    """One request through primp, for a site that refuses a connection that does not look like a browser's."""
    import primp

    try:
        response = request()
        return Reply(response.status_code, dict(response.headers), response.content)
    except primp.PrimpError as error:
        raise ServiceError(f"{name} could not be reached: {quotable(str(error).rpartition(' > ')[2])}.") from None


@cache
def _certificates() -> "ssl.SSLContext":
    import httpx2

    return httpx2.create_ssl_context()


def _given(fields: Mapping[str, Any]) -> Record:
    return {name: value for name, value in fields.items() if value is not None}


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait, whether it gives a number or a date."""
    given = {name.lower(): value.strip() for name, value in headers.items()}
    for name, unit in ("retry-after-ms", 1000), ("retry-after", 1):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", given.get(name, "")):
            return float(given[name]) / unit
    try:
        return max(0.0, (start_of(given.get("retry-after")) - now()).total_seconds())
    except InputError:
        return None


def secret(variable: str, service: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise InputError(f"{service} needs {variable}. Set it in the environment.")
    if not re.fullmatch(r"[!-~]+", value):
        raise InputError(f"{variable} holds a space or a character outside ASCII. Copy it again.")
    return value


def quotable(foreign: object, keys: Iterable[str] = ()) -> str:
    """Text from a server or a library as one short line, without the keys that it may echo."""
    text = str(foreign) or type(foreign).__name__
    named = [value.strip() for name, value in os.environ.items() if name.endswith(("KEY", "TOKEN", "SECRET"))]
    for key in sorted({*keys, *(value for value in named if len(value) > 5)}, key=len, reverse=True):
        text = text.replace(key, "***")
    text = re.sub(r"(?i)(?<=://)[^/\s]+(?=@)|(?:(?<=key=)|(?<=token=))[^&\s]+", "***", text[:1000])
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())[:300].rstrip(".")


def misshapen(name: str, error: Exception) -> str:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else quotable(error)
    return f"{name} sent a reply that Delphic cannot read: {cause}."


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A reply of an unforeseen shape is a failure of the service, never an empty result."""
    try:
        yield
    except DelphicError:
        raise
    except SHAPE_ERRORS as error:
        raise ServiceError(misshapen(name, error)) from None


def paged(name: str, fetch: Callable[[Any], tuple[list[Record], Any]], key: str, max_pages: int) -> Iterator[Record]:
    """The records of every page, once each. `fetch` turns a cursor (None at first) into records and the next cursor."""
    cursors: list[Any] = [None]
    seen: set[object] = set()
    for _ in range(max_pages):
        records, cursor = fetch(cursors[-1])
        known = len(seen)
        for record in records:
            if (identity := record.get(key)) not in seen:
                seen |= {identity} - {None}
                yield record
        if len(seen) == known or not cursor or cursor in cursors:
            return
        cursors.append(cursor)
    raise ServiceError(f"{name} has more than the {max_pages} pages that were read. Narrow the search.")
