"""What a provider's error means for us: wait, try again, give up on this call, or stop."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from langchain_core import exceptions as neutral

from delphic.system.http import quotable, retry_after

_EMPTY_QUOTA = re.compile(r"insufficient_quota|credits are depleted|quotaId\W+\w*PerDay")
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|invalid_api_key")
_TOO_LONG = re.compile(r"context.?(length|window)|prompt is too long", re.IGNORECASE)
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
# Providers quote a refused key back, and errors are printed and stored.
_KEY_SHAPED = re.compile(r"\b(sk-|AIza)[\w*.-]{6,}")
_NETWORK_ERRORS = {"TransportError", "ClientError", "APIConnectionError", "OSError"}


class GarbledReplyError(Exception):
    """A server, or a proxy before it, answered 200 with something else. That usually passes."""


@dataclass(frozen=True)
class Fault:
    kind: Literal["rate", "passing", "network", "final", "access"]
    message: str
    wait: float | None = None


def interpret(error: Exception) -> Fault:
    chain = [one for one in (error, error.__cause__) if one is not None]
    codes = [getattr(one, name, None) for one in chain for name in ("status_code", "code", "type")]
    text = " ".join(map(str, [*chain, *codes]))
    status = next((code for code in codes if isinstance(code, int)), None)
    message = without_keys(quotable(error))

    if status == 402 or _EMPTY_QUOTA.search(text):
        return Fault("access", f"the quota is used up; check your plan and billing ({message})")
    if status in (401, 403) or _BAD_KEY.search(text) or isinstance(error, neutral.ModelAuthenticationError):
        return Fault("access", f"the API key was refused ({message})")
    if status == 404:
        return Fault("access", f"the provider does not know this model ({message})")
    if status == 429 or isinstance(error, neutral.ModelRateLimitError):
        return Fault("rate", f"rate limited ({message})", _asked_wait(chain, text))
    if isinstance(error, neutral.ContextOverflowError) or _TOO_LONG.search(text):
        return Fault("final", f"the prompt is too long for the model; lower the setting evidence_chars ({message})")
    if isinstance(error, TimeoutError):
        return Fault("passing", "no reply within the setting `timeout`")
    if not status and any(kind.__name__ in _NETWORK_ERRORS for one in chain for kind in type(one).__mro__):
        return Fault("network", message)
    garbled = isinstance(error, GarbledReplyError | json.JSONDecodeError)
    passing = status >= 500 or status in (408, 409) if status else garbled or getattr(error, "is_retryable", False)
    return Fault("passing" if passing else "final", message, _asked_wait(chain, text))


def without_keys(text: str) -> str:
    return _KEY_SHAPED.sub("***", text)


def _asked_wait(chain: list[BaseException], text: str) -> float | None:
    for error in chain:
        headers = getattr(getattr(error, "response", None), "headers", None)
        if headers and (seconds := retry_after(headers)) is not None:
            return seconds
    found = _RETRY_DELAY.search(text)
    return float(found[1]) if found else None
