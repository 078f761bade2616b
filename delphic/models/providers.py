"""Chat models, each behind the one way that we ask for JSON."""

import asyncio
import atexit
import json
import os
import threading
from collections.abc import Callable, Coroutine
from functools import cache
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from delphic.domain.errors import InputError
from delphic.models.specs import ModelSpec, api_key
from delphic.system import eventloop

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import Runnable

_opening = threading.Lock()
_clients: dict[tuple[str, str, str | None, str | None], "BaseChatModel"] = {}
_inherited: list["BaseChatModel"] = []


async def client_of(spec: ModelSpec) -> "Runnable[Any, Any]":
    if spec.chat is not None:
        return spec.chat
    wanted = spec.provider, spec.name, api_key(spec.provider), spec.address
    if wanted not in _clients:
        spec.check()
        _clients[wanted] = await asyncio.to_thread(_open, *wanted)
    return _clients[wanted]


async def send(
    spec: ModelSpec, client: "Runnable[Any, Any]", system: str, prompt: str, schema: dict[str, Any], max_tokens: int
) -> AIMessage:
    options: dict[str, Any] = {}
    if spec.provider == "openai":
        # Through `extra_body` a cut-off reply still reports its usage, and the client does half the work.
        wanted = {"type": "json_schema", "json_schema": {"name": schema["title"], "strict": True, "schema": schema}}
        options = {"extra_body": {**spec.extra_body, "response_format": wanted}, "max_tokens": max_tokens}
    elif spec.provider == "google":
        options = {
            "response_mime_type": "application/json",
            "response_json_schema": schema,
            "max_output_tokens": max_tokens,
        }
    elif spec.provider in ("local", "scripted"):
        options = {"json_schema": schema, "max_tokens": max_tokens}
    else:
        prompt += f"\n\nReply with one JSON object, and nothing else, that fits this schema:\n{json.dumps(schema)}"
    messages = [SystemMessage(system), HumanMessage(prompt)] if system else [HumanMessage(prompt)]
    reply = await client.ainvoke(messages, **options)
    if not isinstance(reply, AIMessage):
        raise InputError(f"`model` takes a LangChain chat model, but this one returned a {type(reply).__name__}.")
    return reply


def _open(provider: str, name: str, key: str | None, server: str | None) -> "BaseChatModel":
    """Blocks while the provider's package is imported."""
    with _opening:
        return _chat_model(provider, name, key, server)


@cache
def _chat_model(provider: str, name: str, key: str | None, server: str | None) -> "BaseChatModel":
    # Retries and timeouts belong to the call layer. Temperature stays unset: several models drop it silently.
    if provider == "openai":
        from openai import DefaultAioHttpClient
        from pydantic import SecretStr

        from delphic.models.openai_chat import ChatCompletions

        http = DefaultAioHttpClient()
        _close_at_exit(http.aclose)
        return ChatCompletions(
            model=name,
            api_key=SecretStr(key or "unused"),
            base_url=server,
            max_retries=0,
            use_responses_api=False,
            disable_streaming=True,
            http_async_client=http,
        )
    if provider == "google":
        from langchain_google_genai import ChatGoogleGenerativeAI

        chat = ChatGoogleGenerativeAI(model=name, api_key=key, base_url=server, max_retries=1, disable_streaming=True)
        _close_at_exit(chat.async_client.aclose)
        return chat
    from delphic.models.embedded import ChatEmbedded

    return ChatEmbedded(model=name)


def _close_at_exit(close: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Left to the garbage collector, a client prints a traceback as Python shuts down."""
    opener = os.getpid()
    atexit.register(lambda: eventloop.run(close()) if os.getpid() == opener else None)


def _forget_clients() -> None:
    """They are bound to the parent's loop and hold its connections, which must not be closed from here."""
    _inherited.extend(_clients.values())
    _clients.clear()
    _chat_model.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_clients)
