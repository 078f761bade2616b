"""What a provider's error means for us: wait, try again, ask in another way, give up on this call, or stop."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core import exceptions as neutral
from langchain_core.messages import AIMessage

from delphic.models.specs import ModelSpec
from delphic.system.http import quotable, retry_after


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_FLAGGED = _any_of(r"flagged|moderation|content.?(policy|filter|management)|guardrail|invalid_prompt|content.{0,9}risk")
_EMPTY_QUOTA = _any_of(
    r"insufficient_quota|credits are depleted|quotaId\W+\w*PerDay|credit balance|key limit exceeded|models-per-day"
)
_BAD_KEY = _any_of(r"API_KEY_INVALID|API key not valid|invalid_api_key|incorrect API key|API key (has )?expired")
_NO_MODEL = _any_of(r"model_not_found|decommissioned|not a valid model|model not exist|invalid.model\b")
_TOO_LONG = _any_of(
    r"context.?(length|window|size)|prompt is too long|input tokens? (count|exceed)|request.too.large|exceed_context"
)
_CONTEXT = _any_of(
    r"(?:n_ctx\W+|context (?:length|size|window)(?: is| of)?(?: only)?\W+|tokens > |"
    r"tokens allowed \(|configured limit of )(\d{3,8})"
)
_SCHEMA = _any_of(r"schema|response.?format|grammar|structured.?output|output_config\.format|json.?mode")
_LIMIT = _any_of(r"max_(completion_)?tokens")
_UNSUPPORTED = _any_of(r"unsupported|not support|unknown|unrecogni[sz]ed|not permitted|extra.forbidden|unexpected")
_RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
# Providers quote a refused key back, and errors are printed and stored.
_KEY_SHAPED = re.compile(r"\b(sk-|AIza|gsk_|xai-)[\w*.-]{6,}")
# A stand-in such as "test" or "ollama" is also a word.
_SHORTEST_REAL_KEY = 12
_NETWORK_ERRORS = {"TransportError", "ClientError", "APIConnectionError", "OSError"}
_REFUSALS = {"refusal", "content_filter", "SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION"}


class GarbledReplyError(Exception):
    """A server, or a proxy before it, answered 200 with something else. That usually passes."""


class ServerError(Exception):
    """An error that a server sent, by its status or inside a reply."""

    def __init__(self, status_code: int, body: Any, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(body or "no reason was given")
        self.status_code, self.body, self.headers = status_code, body, headers


@dataclass(frozen=True)
class Fault:
    """`final` fails one call, `no model` every call to this model, and `access` stops all work.

    `forbidden` is `access` until the model has answered something. `about` is what we might ask differently.
    """

    kind: Literal["rate", "passing", "network", "final", "forbidden", "no model", "access"]
    message: str
    wait: float | None = None
    about: Literal["schema", "limit", "context", "unexplained"] | None = None
    context: int | None = None


def interpret(error: Exception, secrets: Iterable[str] = (), parameters: Iterable[str] = ()) -> Fault:
    """`parameters` are those that the user set on the model."""
    chain = [one for one in (error, error.__cause__) if one is not None]
    bodies = [body for one in chain for body in (getattr(one, "body", None), *one.args[:1]) if isinstance(body, dict)]
    codes = [getattr(one, name, None) for one in chain for name in ("status_code", "code", "type")]
    codes += [body.get("code") for body in bodies]
    text = " ".join(map(str, [*chain, *codes, *bodies]))[:20_000]
    status = next((code for code in codes if isinstance(code, int) and code >= 300), 0)
    reason = without_keys((bodies and _reason(bodies[0])) or str(error) or type(error).__name__, secrets)
    message, wait = f"{status}: {reason}" if status and str(status) not in reason else reason, _asked_wait(chain, text)

    if not status and isinstance(error, TimeoutError):
        return Fault("passing", "no reply within the setting `timeout`")
    if not status and any(kind.__name__ in _NETWORK_ERRORS for one in chain for kind in type(one).__mro__):
        return Fault("network", message)
    if isinstance(error, GarbledReplyError | json.JSONDecodeError | IndexError):
        return Fault("passing", "the server's reply held no answer" if isinstance(error, IndexError) else message)
    if fault := _about_access(error, status, text, message, wait) or _about_request(status, text, message, parameters):
        return fault
    if isinstance(error, neutral.ContextOverflowError):
        return Fault("final", message, about="context")
    passing = status >= 500 or status in (408, 409) if status else getattr(error, "is_retryable", False)
    return Fault("passing" if passing else "final", message, wait, "unexplained" if status in (400, 422) else None)


def fault_in(reply: AIMessage, model: ModelSpec) -> Fault | None:
    """A reply that came with status 200, and is no answer."""
    facts = reply.response_metadata
    finish = facts.get("finish_reason") or facts.get("stop_reason")
    if finish == "error":
        return Fault("passing", "the server broke off its reply with an error")
    said = reply.additional_kwargs.get("refusal") or (facts.get("prompt_feedback") or {}).get("block_reason")
    if said or finish in _REFUSALS or facts.get("normalized_finish_reason") == "refusal":
        details = facts.get("finish_message") or (facts.get("stop_details") or {}).get("explanation")
        reason = getattr(said, "name", said) or ": ".join(map(str, filter(None, [finish, details])))
        return Fault("final", f"it declined to answer ({without_keys(str(reason), model.secrets)})")
    return None


def hide_keys_in(reply: AIMessage, model: ModelSpec) -> None:
    """A gateway may give its complaint about a key as the model's reply, and replies are stored."""
    for secret in model.secrets:
        if len(secret) >= _SHORTEST_REAL_KEY and secret in reply.text:
            reply.content = reply.text.replace(secret, "***")


def without_keys(text: str, secrets: Iterable[str] = ()) -> str:
    return _KEY_SHAPED.sub("***", quotable(text, secrets))


def _about_access(error: Exception, status: int, text: str, message: str, wait: float | None) -> Fault | None:
    # First, since the flagged words are quoted back and could match anything below.
    if status in (0, 400, 403, 451) and _FLAGGED.search(text):
        return Fault("final", f"the provider flagged this request ({message})")
    if status == 402 or _EMPTY_QUOTA.search(text):
        return Fault("access", f"the quota is used up; check your plan and billing ({message})")
    if status == 401 or _BAD_KEY.search(text) or isinstance(error, neutral.ModelAuthenticationError):
        return Fault("access", f"the API key was refused ({message})")
    if status == 429 or isinstance(error, neutral.ModelRateLimitError):
        return Fault("rate", f"rate limited ({message})", wait)
    if _NO_MODEL.search(text) or (status in (404, 410) and not _SCHEMA.search(text)):
        return Fault("no model", f"the provider does not know this model; check its name and address ({message})")
    if status == 403:
        return Fault("forbidden", f"access was refused; check what the API key may do ({message})")
    if 300 <= status < 400:
        return Fault("access", f"the server redirects to another address; give that one ({message})")
    return None


def _about_request(status: int, text: str, message: str, parameters: Iterable[str]) -> Fault | None:
    if status == 413 or _TOO_LONG.search(text):
        size = _CONTEXT.search(text)
        if status >= 500 and not size:  # llama.cpp shares one context among the requests under way.
            return Fault("passing", message, about="context")
        return Fault("final", message, about="context", context=int(size[1]) if size else None)
    if _SCHEMA.search(text) and status <= 501:
        return Fault("final" if status < 500 else "passing", message, about="schema")
    if status < 500 and _LIMIT.search(text) and _UNSUPPORTED.search(text):
        return Fault("final", message, about="limit")
    for name in parameters if status in (0, 400, 422) else ():
        if name in text or (name == "reasoning_effort" and re.search("effort|think", text)):
            return Fault("access", f"its parameter {name} was refused; change it or leave it out ({message})")
    return None


def _reason(body: Any) -> str:
    """The innermost words. OpenRouter wraps those of the provider behind it, as JSON in a string."""
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            return _reason(json.loads(body)) if body.startswith("{") else body
    if not isinstance(body, dict):
        return str(body or "")
    if body.get("error"):
        return _reason(body["error"])
    details = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
    parts = body.get("message") or body.get("detail"), details.get("raw"), details.get("reasons")
    return ": ".join(filter(None, map(_reason, parts))) or str(body)


def _asked_wait(chain: list[BaseException], text: str) -> float | None:
    for error in chain:
        headers = getattr(getattr(error, "response", error), "headers", None)
        if headers and (seconds := retry_after(headers)) is not None:
            return seconds
    found = _RETRY_DELAY.search(text)
    return float(found[1]) if found else None
