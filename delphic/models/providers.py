"""Chat models, each behind the one way that we ask for JSON."""

import atexit
import json
import os
import threading
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from delphic.models.specs import api_key, check_spec
from delphic.system import eventloop

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

_opening = threading.Lock()
_PROVIDERS = {"BaseChatOpenAI": "openai", "ChatGoogleGenerativeAI": "google", "ChatEmbedded": "local"}


@dataclass(frozen=True)
class Endpoint:
    spec: str
    chat: "BaseChatModel"

    @classmethod
    def of(cls, chat: "BaseChatModel") -> "Endpoint":
        """Any LangChain chat model. Classes are told apart by name, so that no provider need be imported."""
        provider = next((_PROVIDERS[kind.__name__] for kind in type(chat).__mro__ if kind.__name__ in _PROVIDERS), None)
        name = getattr(chat, "model_name", None) or getattr(chat, "model", None) or type(chat).__name__
        return cls(f"{provider or 'chat'}:{name}", chat)

    @property
    def provider(self) -> str:
        return self.spec.partition(":")[0]

    async def send(self, system: str, prompt: str, schema: dict[str, Any], max_tokens: int) -> AIMessage:
        options: dict[str, Any] = {}
        if self.provider == "openai":
            # Through `extra_body` a cut-off reply still reports its usage, and the client does half the work.
            wanted = {"type": "json_schema", "json_schema": {"name": schema["title"], "strict": True, "schema": schema}}
            extra = (getattr(self.chat, "extra_body", None) or {}) | {"response_format": wanted}
            options = {"extra_body": extra, "max_tokens": max_tokens}
        elif self.provider == "google":
            options = {
                "response_mime_type": "application/json",
                "response_json_schema": schema,
                "max_output_tokens": max_tokens,
            }
        elif self.provider == "local":
            options = {"json_schema": schema, "max_tokens": max_tokens}
        else:
            prompt += f"\n\nReply with one JSON object, and nothing else, that fits this schema:\n{json.dumps(schema)}"
        return await self.chat.ainvoke([SystemMessage(system), HumanMessage(prompt)], **options)


def connection(spec: str) -> tuple[str, str | None, str | None]:
    """All that a client is built from: the model, its key and its server."""
    provider, _ = check_spec(spec)
    if provider == "local":
        return spec, None, None
    server = os.environ.get("OPENAI_BASE_URL" if provider == "openai" else "GOOGLE_GEMINI_BASE_URL")
    return spec, api_key(provider), server or None


def open_endpoint(spec: str, key: str | None, server: str | None) -> Endpoint:
    """Blocks while the provider's package is imported."""
    with _opening:
        return Endpoint(spec, _chat_model(spec, key, server))


@cache
def _chat_model(spec: str, key: str | None, server: str | None) -> "BaseChatModel":
    # Retries and timeouts belong to the call layer. Temperature stays unset: several models drop it silently.
    provider, _, name = spec.partition(":")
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
