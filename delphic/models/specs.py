"""Which model answers, and all about it that can change an answer. Nothing here loads a model."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from uuid import uuid4

from delphic.domain.errors import InputError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.settings import Settings
from delphic.models.descriptions import describe
from delphic.models.money import Price, listed_price
from delphic.models.profiles import Profile, profile_of

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

EMBEDDED = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
KEY_VARIABLES = {"openai": ("OPENAI_API_KEY",), "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY")}
_ADDRESS_VARIABLES = {"openai": "OPENAI_BASE_URL", "google": "GOOGLE_GEMINI_BASE_URL"}
_HOSTED_DEFAULTS = {"openai": "openai:gpt-5.4-mini", "google": "google:gemini-3.5-flash-lite"}
_OPENAI_ADDRESS = "https://api.openai.com/v1"

# Classes are told apart by name, so that no provider need be imported.
_PROVIDERS = {
    "BaseChatOpenAI": "openai",
    "ChatGoogleGenerativeAI": "google",
    "ChatEmbedded": "local",
    "ScriptedModel": "scripted",
}
_STOCK_CLASSES = {"langchain_openai.chat_models.base.ChatOpenAI", "delphic.models.embedded.ChatEmbedded"}
_STOCK_CLASSES |= {"langchain_google_genai.chat_models.ChatGoogleGenerativeAI", "delphic.testing.ScriptedModel"}
# How a model is watched, paced and retried never changes what it says.
_OPERATIONAL = {"name", "callbacks", "tags", "metadata", "verbose", "cache", "rate_limiter", "profile", "_serialized"}
_OPERATIONAL |= {"max_retries", "timeout", "request_timeout", "streaming", "disable_streaming", "stream_usage"}
_OPERATIONAL |= {"stream_chunk_timeout", "output_version", "default_metadata"}
# The providers that we know build their clients from their other fields, and these give the name and address.
_DERIVED = {"client", "async_client", "root_client", "root_async_client", "_client_cleanup"}
_DERIVED |= {"model", "model_name", "openai_api_base", "base_url", "_openai_api_default", "calls"}
# These may hold a password, so they are never stored.
_PRIVATE = re.compile(r"^_|header|query|proxy|url|base$|endpoint|key|token$|credential|client|secret")


@dataclass(frozen=True)
class ModelSpec:
    """Made by `named`, from a setting, or by `of`, from a LangChain chat model."""

    provider: str
    name: str
    address: str | None = field(default=None, repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    chat: "Runnable[Any, Any] | None" = field(default=None, compare=False, repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    unique: str | None = None
    """Set where the parameters cannot tell the whole story, so that no other model is taken for this one."""

    @staticmethod
    def named(given: str | None) -> "ModelSpec":
        """From `provider:NAME`. None follows the API key present."""
        given = given or default_spec()
        variable = _ADDRESS_VARIABLES.get(given.partition(":")[0])
        return _named(given, (variable and os.environ.get(variable)) or None)

    @classmethod
    def of(cls, chat: Any) -> "ModelSpec":
        """From any chat model, also under `bind`, `with_config` or `with_retry`."""
        if not hasattr(chat, "ainvoke"):
            raise InputError("`model` takes a LangChain chat model. Name one in the context: {'model': 'openai:NAME'}.")
        core, bound, configured = _unwrapped(chat)
        provider = next((_PROVIDERS[c.__name__] for c in type(core).__mro__ if c.__name__ in _PROVIDERS), "chat")
        names = bound.get("model"), getattr(core, "model_name", None), getattr(core, "model", None)
        name = next((name for name in names if name and isinstance(name, str)), type(core).__name__)

        own = describe(core, without=_OPERATIONAL if provider == "chat" else _OPERATIONAL | _DERIVED)
        added = describe(bound)
        parameters = {key: value for key, value in (own.data | added.data).items() if value != {}}
        if parameters["class"] in _STOCK_CLASSES:
            del parameters["class"]
        if not parameters.get("_use_vertexai"):
            parameters.pop("_use_vertexai", None)
        address, located = _address(core, provider)
        complete = own.complete and added.complete and located and not configured
        extra_body = bound.get("extra_body") or getattr(core, "extra_body", None) or {}
        return cls(provider, name, address, parameters, chat, extra_body, None if complete else uuid4().hex)

    @property
    def label(self) -> str:
        """For people to read."""
        return f"{self.provider}:{self.name}" if self.name else self.provider

    @property
    def profile(self) -> Profile:
        return profile_of(self.provider)

    @cached_property
    def fingerprint(self) -> str:
        """Models share calls only where this is the same. It holds no key."""
        return self._key(self.address, self.parameters, self.unique)

    @cached_property
    def lasting_key(self) -> str:
        """Names the model from one day to the next, for its track record. A named model's server may move."""
        return self._key(None if self.chat is None else self.address, self.parameters)

    @property
    def max_tokens(self) -> int | None:
        """The limit on a reply that the chat model was given, if any."""
        return reply_limit(self.parameters)

    def as_data(self) -> dict[str, Any]:
        """What a forecast records of its model."""
        parts = urlsplit(self.address or "")
        shown = {
            name: value
            for name, value in self.parameters.items()
            if isinstance(value, str | int | float) and not _PRIVATE.search(name)
        }
        return {
            "provider": self.provider,
            "name": self.name,
            "address": parts.netloc.rpartition("@")[2] or None,
            "parameters": shown,
            "profile": self.profile.name,
        }

    def price(self, settings: Settings) -> Price | None:
        """The first look-up blocks."""
        if self.provider == "local":
            return Price(0, 0)
        if settings.input_price is not None and settings.output_price is not None:
            return Price(settings.input_price, settings.output_price)
        return Price(0, 0) if self.provider == "scripted" else listed_price(self.name)

    def required_price(self, settings: Settings) -> Price:
        if price := self.price(settings):
            return price
        raise InputError(
            f"A budget needs a price, and that of {self.label} is unknown. "
            "Give it in USD a million tokens: --set input_price=0.25 --set output_price=2"
        )

    def check(self) -> None:
        """Refuse a named model that could not be called."""
        if self.chat is None and (self.provider not in (*KEY_VARIABLES, "local") or not self.name):
            raise InputError(f"{self.label!r} is not a model. Write openai:NAME, google:NAME or local:REPO_OR_FOLDER.")
        if self.chat is not None or self.provider == "local":
            return
        key, variable = api_key(self.provider), KEY_VARIABLES[self.provider][0]
        if not key and not (self.provider == "openai" and self.address):
            raise InputError(f"{self.label} needs a key. Set {variable}.")
        if not re.fullmatch(r"[!-~]*", key or ""):
            raise InputError(f"{variable} holds a space or a character outside ASCII. Copy it again.")

    def _key(self, address: str | None, parameters: Mapping[str, Any], unique: str | None = None) -> str:
        if not (address or parameters or unique):
            return self.label
        return f"{self.label}@{fingerprint(address and address.rstrip('/'), parameters, unique, length=16)}"


def reply_limit(parameters: Mapping[str, Any]) -> int | None:
    return next(filter(None, map(parameters.get, ("max_completion_tokens", "max_tokens", "max_output_tokens"))), None)


def api_key(provider: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in KEY_VARIABLES.get(provider, ()))), None)


def default_spec() -> str:
    return next((spec for provider, spec in _HOSTED_DEFAULTS.items() if api_key(provider)), EMBEDDED)


@lru_cache(maxsize=256)
def _named(given: str, address: str | None) -> ModelSpec:
    provider, _, name = given.partition(":")
    return ModelSpec(provider, name, address)


def _unwrapped(chat: Any) -> tuple[Any, dict[str, Any], bool]:
    """The model inside, the arguments bound to it, and whether it is configured in ways that we cannot read."""
    from langchain_core.runnables.base import RunnableBindingBase

    bound: dict[str, Any] = {}
    configured = False
    while isinstance(chat, RunnableBindingBase):
        bound = {**chat.kwargs, **bound}
        configured |= bool(chat.config.get("configurable") or chat.config_factories)
        chat = chat.bound
    return chat, bound, configured


def _address(chat: Any, provider: str) -> tuple[str | None, bool]:
    """Where requests go, if not to the provider's own service, and whether we can tell."""
    if provider == "openai":
        # The client knows best: it also reads the environment.
        address = str(getattr(chat.root_async_client, "base_url", "")).rstrip("/")
        return None if address in ("", _OPENAI_ADDRESS) else address, bool(address)
    if provider == "google":
        given = chat.base_url or os.environ.get(_ADDRESS_VARIABLES[provider])
        return str(given) if given else None, True
    return None, True
