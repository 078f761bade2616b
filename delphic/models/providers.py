"""The LangChain chat model behind each name. Retries and timeouts belong to the call layer, so theirs are off."""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from delphic.domain.errors import DelphicError, InputError
from delphic.models.faults import without_keys
from delphic.models.services import SERVICES
from delphic.models.specs import HOW_TO_NAME, ModelSpec
from delphic.system import eventloop

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import Runnable

# Given no key, a client would read its usual one from the environment, and send it to an address that is not its own.
_NO_KEY = "unused"
_opening = threading.Lock()
_clients: dict[tuple[str, str | None], "BaseChatModel"] = {}
_inherited: list["BaseChatModel"] = []


async def client_of(spec: ModelSpec) -> "Runnable[Any, Any]":
    if spec.chat is not None:
        return spec.chat
    if (client := _clients.get(_identity(spec))) is None:
        await asyncio.to_thread(spec.check)
        client = await asyncio.to_thread(open_client, spec)
    return client


def open_client(spec: ModelSpec) -> "BaseChatModel":
    """Blocks while the provider's package is imported."""
    with _opening:
        if (identity := _identity(spec)) not in _clients:
            try:
                _clients[identity] = _OPENERS.get(spec.provider, _any_other)(spec)
            except DelphicError:
                raise
            except Exception as error:
                unknown = "Unsupported provider" in str(error)
                cause = f"no provider has that name. {HOW_TO_NAME}" if unknown else _cause(error, spec)
                raise InputError(f"Cannot use {spec.label}: {cause}") from None
        return _clients[identity]


def _identity(spec: ModelSpec) -> tuple[str, str | None]:
    """Where parameters travel with each request, a sweep of them needs one client."""
    shared = spec.provider in ("openai", "openrouter", "ollama")
    return f"{spec.label} {spec.address}" if shared else spec.fingerprint, spec.key


def _cause(error: Exception, spec: ModelSpec) -> str:
    # Pydantic's own text quotes the ends of its input, which holds the key.
    problems = error.errors(include_input=False) if hasattr(error, "errors") else ()
    worded = "; ".join(" ".join([*map(str, one["loc"]), one["msg"]]) for one in problems)
    return without_keys(worded or str(error), spec.secrets)


def _own_parameters(spec: ModelSpec) -> dict[str, Any]:
    return {name: value for name, value in spec.parameters.items() if name != "max_tokens"}


def _openai(spec: ModelSpec) -> "BaseChatModel":
    from pydantic import SecretStr

    from delphic.models.openai_chat import ChatCompletions

    chat = ChatCompletions(
        model=spec.name,
        api_key=SecretStr(spec.key or _NO_KEY),
        base_url=spec.address or SERVICES[spec.provider].address,
        max_retries=0,
        use_responses_api=False,
        disable_streaming=True,
    )
    _close_at_exit(chat.aclose)
    return chat


def _google(spec: ModelSpec) -> "BaseChatModel":
    from langchain_google_genai import ChatGoogleGenerativeAI

    parameters = _own_parameters(spec)
    _refuse_unknown(spec, ChatGoogleGenerativeAI)
    chat = ChatGoogleGenerativeAI(
        model=spec.name,
        api_key=spec.key or _NO_KEY,
        base_url=spec.address,
        **{"max_retries": 1, "disable_streaming": True, **parameters},
    )
    _close_at_exit(chat.async_client.aclose)
    return chat


def _anthropic(spec: ModelSpec) -> "BaseChatModel":
    from langchain_anthropic import ChatAnthropic

    parameters = _own_parameters(spec)
    if tokens := parameters.pop("thinking_budget", None):
        parameters["thinking"] = {"type": "enabled", "budget_tokens": tokens}
    _refuse_unknown(spec, ChatAnthropic, "thinking_budget")
    # With no timeout of its own, the client refuses a long reply that is not streamed.
    options: dict[str, Any] = {"max_retries": 0, "disable_streaming": True, "timeout": 86_400, "model": spec.name}
    address = {"base_url": spec.address} if spec.address else {}
    chat = ChatAnthropic(**options | address | parameters | {"api_key": spec.key or _NO_KEY})
    _close_at_exit(chat._async_client.close)  # Built now, since that blocks.
    return chat


def _ollama(spec: ModelSpec) -> "BaseChatModel":
    from langchain_ollama import ChatOllama

    in_address = "@" in (spec.address or "")
    headers = {} if in_address else {"Authorization": f"Bearer {spec.key or _NO_KEY}"}
    return ChatOllama(
        model=spec.name, base_url=spec.address, disable_streaming=True, client_kwargs={"headers": headers}
    )


def _embedded(spec: ModelSpec) -> "BaseChatModel":
    from delphic.models.embedded import ChatEmbedded

    _refuse_unknown(spec, ChatEmbedded)
    return ChatEmbedded(model=spec.name, **_own_parameters(spec))


def _any_other(spec: ModelSpec) -> "BaseChatModel":
    from langchain.chat_models import init_chat_model

    options: dict[str, Any] = {"disable_streaming": True, **spec.parameters}
    if spec.key_variables is not None:
        options["api_key"] = spec.key or _NO_KEY
    if spec.address:
        options["base_url"] = spec.address
    chat: BaseChatModel = init_chat_model(spec.name, model_provider=spec.provider, **options)
    if "max_retries" in type(chat).model_fields and "max_retries" not in options:
        chat = init_chat_model(spec.name, model_provider=spec.provider, max_retries=0, **options)
    return chat


_OPENERS = {
    "openai": _openai,
    "openrouter": _openai,
    "google": _google,
    "anthropic": _anthropic,
    "ollama": _ollama,
    "local": _embedded,
}


def _refuse_unknown(spec: ModelSpec, kind: type["BaseChatModel"], *ours: str) -> None:
    """These classes would pass over a parameter that they lack."""
    known = {one for name, field in kind.model_fields.items() for one in (name, field.alias)}
    for name in _own_parameters(spec).keys() - known - set(ours):
        raise InputError(f"{spec.label} has no parameter {name}.")


def _close_at_exit(close: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Left to the garbage collector, a client prints a traceback as Python shuts down."""
    opener = os.getpid()
    atexit.register(lambda: eventloop.run(close()) if os.getpid() == opener else None)


def _forget_clients() -> None:
    """They are bound to the parent's loop and hold its connections, which must not be closed from here."""
    _inherited.extend(_clients.values())
    _clients.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_clients)
