"""From the names in the settings and in `delphic.toml` to the model that plays each role."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from delphic.domain.settings import Settings
from delphic.models.config import Config, ModelEntry, read_config
from delphic.models.parameters import split_parameters
from delphic.models.prices import Price
from delphic.models.services import OTHER, SERVICES, first_set
from delphic.models.specs import EMBEDDED, ModelSpec, default_spec

Role = Literal["default", "research", "learning"]


@dataclass(frozen=True)
class Cast:
    """`default` merges answers, and plays each role that has no model of its own."""

    default: ModelSpec
    agents: tuple[ModelSpec, ...]
    research: ModelSpec
    learning: ModelSpec

    @property
    def all(self) -> tuple[ModelSpec, ...]:
        return tuple(dict.fromkeys((self.default, *self.agents, self.research, self.learning)))


def cast_of(settings: Settings, own: ModelSpec | None = None) -> Cast:
    """A model that the caller chose, as `own` or in the setting `model`, comes before all the roles in the file."""
    config, tuning = read_config(), settings.tuning()
    own = own and own.bound(tuning)

    def model(name: str) -> ModelSpec:
        return own if own and name == own.label else _named(name, tuning, config)

    agents, research, learning = settings.agent_models, settings.research_model, settings.learning_model
    default = settings.model
    if not (own or default):
        roles = config.roles
        agents = agents or ((roles.agents,) if isinstance(roles.agents, str) else roles.agents)
        research, learning = research or roles.research, learning or roles.learning
        default = roles.default or default_spec()
        # Whoever has a panel of their own wants neither the embedded model nor, with a file, a stray key.
        if agents and not roles.default and (default == EMBEDDED or roles.agents):
            default = agents[0]
    main = own or model(default or "")
    return Cast(
        main,
        tuple(map(model, agents)) or (main,),
        model(research) if research else main,
        model(learning) if learning else main,
    )


def named_model(given: str, settings: Settings | None = None) -> ModelSpec:
    """From `provider:NAME` or a name in `delphic.toml`, with any parameters after it."""
    return _named(given, settings.tuning() if settings else (), read_config())


def _named(given: str, tuning: tuple[tuple[str, Any], ...], config: Config) -> ModelSpec:
    spec, keeps_address = _unplaced(given, tuning, config)
    address = None if keeps_address else first_set(SERVICES.get(spec.provider, OTHER).address_variables)
    return _placed(given, tuning, config, address) if address else spec


@lru_cache(maxsize=256)
def _placed(given: str, tuning: tuple[tuple[str, Any], ...], config: Config, address: str) -> ModelSpec:
    return replace(_unplaced(given, tuning, config)[0], address=address)


@lru_cache(maxsize=256)
def _unplaced(given: str, tuning: tuple[tuple[str, Any], ...], config: Config) -> tuple[ModelSpec, bool]:
    """The model before the environment is read, and whether the file gives its address."""
    alias, inline = split_parameters(given)
    entry = config.models.get(alias)
    full, written = split_parameters(entry.model) if entry else (alias, {})
    provider, _, name = full.partition(":")
    parameters = written | (entry.parameters if entry else {}) | dict(tuning) | inline
    spec = ModelSpec("google" if provider == "google_genai" else provider, name, parameters=parameters)
    return (_configured(spec, entry), bool(entry.base_url)) if entry else (spec, False)


def _configured(spec: ModelSpec, entry: ModelEntry) -> ModelSpec:
    # The provider's usual key never goes to an address in the file unless the file names it.
    variables = (entry.api_key_env,) if entry.api_key_env else () if entry.base_url else None
    price = None
    if entry.input_price is not None and entry.output_price is not None:
        price = Price(entry.input_price, entry.output_price, entry.cached_input_price)
    return replace(
        spec,
        address=entry.base_url,
        key_variables=variables,
        own_price=price,
        context=entry.context,
        max_requests=entry.max_requests,
    )
