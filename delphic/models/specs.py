"""Which model answers, and all about it that can change an answer. Nothing here loads a model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from uuid import uuid4

from pydantic import SecretStr

from delphic.domain.errors import InputError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.settings import Settings
from delphic.models.descriptions import describe
from delphic.models.prices import FREE, Price, is_own_server, listed_price
from delphic.models.profiles import Profile, profile_of
from delphic.models.services import OTHER, SERVICES, first_set

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

EMBEDDED = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
HOW_TO_NAME = (
    "Write openai:NAME, anthropic:NAME, google:NAME, openrouter:NAME, ollama:NAME, local:REPO_OR_FOLDER, "
    "another LangChain provider's prefix, or a name from delphic.toml."
)
_HOSTED_DEFAULTS = {"openai": "openai:gpt-5.4-mini", "google": "google:gemini-3.5-flash-lite"}
_CHECK_PARAMETERS = "google", "anthropic", "local"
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
    """Made by `roles.named_model`, from a setting, or by `of`, from a LangChain chat model."""

    provider: str
    name: str
    address: str | None = field(default=None, repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    chat: "Runnable[Any, Any] | None" = field(default=None, compare=False, repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    unique: str | None = None
    """Set where the parameters cannot tell the whole story, so that no other model is taken for this one."""
    key_variables: tuple[str, ...] | None = None
    """Where its key is, if not in the provider's usual variables."""
    own_price: Price | None = None
    context: int | None = None
    """In tokens, for the prompt and the reply together."""
    max_requests: int | None = None
    _bound: dict[object, "ModelSpec"] = field(default_factory=dict, compare=False, repr=False, init=False)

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

    def bound(self, tuning: tuple[tuple[str, Any], ...]) -> "ModelSpec":
        """A user's chat model under the settings' temperature and effort."""
        if not tuning or self.chat is None:
            return self
        if tuning not in self._bound:
            self._bound[tuning] = ModelSpec.of(self.chat.bind(**dict(tuning)))
        return self._bound[tuning]

    @property
    def key(self) -> str | None:
        return first_set(self._key_variables)

    @property
    def secrets(self) -> list[str]:
        """All that must be kept out of a message about this model."""
        held = vars(_unwrapped(self.chat)[0]).values() if self.chat else ()
        found = [self.key, urlsplit(self.address or "").password]
        found += [one.get_secret_value() for one in held if isinstance(one, SecretStr)]
        return [one for one in found if one and len(one) > 3]

    @property
    def is_embedded(self) -> bool:
        """Whether it runs in this process."""
        return self.provider == "local"

    @cached_property
    def is_self_hosted(self) -> bool:
        return is_own_server(self._seller, self.name, self.address)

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
        parameters = {**self.parameters, "context": self.context} if self.context else self.parameters
        return self._key(self.address, parameters, self.unique)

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

    def price(self, settings: Settings, served: str | None = None) -> Price | None:
        """`served` is the model that a server says it used in place of this one. The first look-up blocks."""
        if self.own_price or self.is_embedded:
            return self.own_price or FREE
        if settings.input_price is not None and settings.output_price is not None:
            return Price(settings.input_price, settings.output_price)
        if self.provider == "scripted":
            return FREE
        actual = listed_price(self._seller, served, self.address) if served else None
        return actual if actual and not actual.is_free else listed_price(self._seller, self.name, self.address)

    def required_price(self, settings: Settings) -> Price:
        if price := self.price(settings):
            return price
        raise InputError(
            f"A budget needs a price, and that of {self.label} is unknown. "
            "Give it in USD a million tokens, in delphic.toml or as --set input_price=0.25 --set output_price=2"
        )

    def check(self) -> None:
        """Refuse a named model that could not be called. It may block, to import a provider's package."""
        if self.chat is not None:
            return
        if not self.name or not self.provider.isidentifier() or "://" in self.label:
            raise InputError(f"{self.label.partition('//')[0][:80]!r} is not a model. {HOW_TO_NAME}")
        key, variables = self.key, self._key_variables
        is_optional = self.provider == "ollama" or (self.provider == "openai" and self.address)
        if variables and not key and (self.key_variables or not is_optional):
            raise InputError(f"{self.label} needs a key. Set {variables[0]}.")
        if not re.fullmatch(r"[!-~]*", key or ""):
            raise InputError(f"{variables[0]} holds a space or a character outside ASCII. Copy it again.")
        if self.address and self.provider != "ollama" and not self.address.startswith(("http://", "https://")):
            raise InputError(f"The address of {self.label} must start with http:// or https://.")
        if self.provider not in SERVICES or (self.parameters and self.provider in _CHECK_PARAMETERS):
            from delphic.models.providers import open_client

            open_client(self)

    @property
    def _key_variables(self) -> tuple[str, ...]:
        return SERVICES.get(self.provider, OTHER).key_variables if self.key_variables is None else self.key_variables

    @property
    def _seller(self) -> str:
        return "ollama" if str(self.parameters.get("class")).endswith(".ChatOllama") else self.provider

    def _key(self, address: str | None, parameters: Mapping[str, Any], unique: str | None = None) -> str:
        if not (address or parameters or unique):
            return self.label
        return f"{self.label}@{fingerprint(address and address.rstrip('/'), parameters, unique, length=16)}"


def reply_limit(parameters: Mapping[str, Any]) -> int | None:
    return next(filter(None, map(parameters.get, ("max_completion_tokens", "max_tokens", "max_output_tokens"))), None)


def default_spec() -> str:
    ready = (spec for provider, spec in _HOSTED_DEFAULTS.items() if first_set(SERVICES[provider].key_variables))
    return next(ready, EMBEDDED)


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
        given = chat.base_url or first_set(SERVICES[provider].address_variables)
        return str(given) if given else None, True
    return None, True
