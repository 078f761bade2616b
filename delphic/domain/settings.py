"""Every choice about how a forecast is made, as one frozen JSON value. It is also the graphs' context."""

import json
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, field_validator, model_validator

from delphic.domain.errors import InputError, describe_invalid, suggestion
from delphic.domain.memories import MEMORIES, NO_MEMORY
from delphic.domain.presets import PRESETS

# These change how long a run takes or what it is billed, never what it answers, so a run may resume under others.
_OPERATIONAL = {"timeout", "patience", "max_requests", "input_price", "output_price", "max_tokens"}
_SET_BY_PRESETS = {name for preset in PRESETS.values() for name in preset}
# A form may send null for one of these that was left blank.
_NEVER_NULL = _SET_BY_PRESETS - {"agreement", "revisions"}


def _without_preset_defaults(schema: dict[str, Any]) -> None:
    """A form sends every default that it is shown, which would undo the preset that was chosen in it."""
    for name in _SET_BY_PRESETS:
        field = schema["properties"][name]
        field["description"] += f" Left out, it is the preset's, or else {json.dumps(field.pop('default'))}."


class Settings(BaseModel):
    """`Settings(preset="infodelphi", agents=5)` is that preset with one change."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, json_schema_extra=_without_preset_defaults)

    _from_preset: frozenset[str] = PrivateAttr(frozenset())

    preset: str = Field(
        "default", description="Gives the value of every setting left out.", json_schema_extra={"enum": list(PRESETS)}
    )
    model: str | None = Field(
        None,
        description="PROVIDER:NAME or a name from delphic.toml, and then any parameters, as in ollama:qwen3?top_p=0.9. "
        "Unset, it follows that file or the API key present.",
    )
    agent_models: tuple[str, ...] = Field((), description="Models dealt to the agents in turn, in place of `model`.")
    research_model: str | None = Field(None, description="Classifies and plans searches, in place of `model`.")
    learning_model: str | None = Field(None, description="Learns from what resolves, in place of `model`.")
    temperature: float | None = Field(None, ge=0, le=2, description="For every model. Null leaves each model's own.")
    reasoning_effort: str | None = Field(
        None, pattern=r"^[a-z]{1,16}$", description="For every model: such as `none`, `low`, `medium` or `high`."
    )

    agents: int = Field(
        3,
        ge=0,
        le=64,
        description="Size of the panel. 0 forecasts from base rates, the price and a series' history alone.",
    )
    rounds: int = Field(2, ge=1, le=10, description="One independent round, then revisions.")
    agreement: float | None = Field(
        0.05, ge=0, le=1, description="Stop early once agents are this close on every outcome. Null never stops."
    )
    public_ratio: float = Field(0.5, ge=0, le=1, description="Share of the documents that every agent reads.")
    routing: Literal["bm25", "random"] = Field("bm25", description="How documents are ordered before they are dealt.")
    share: Literal["rationales", "numbers"] = Field("rationales", description="What agents see of each other.")
    pool: Literal["confidence", "mean", "median", "model"] = Field(
        "confidence", description="How the last round becomes one answer. `model` asks the model to merge it."
    )
    style: Literal["panel", "factors", "cot", "superforecaster"] = Field(
        "panel", description="The method that agents are told to follow."
    )
    max_documents: int = Field(40, ge=1, le=2000, description="The most relevant documents that are kept.")
    evidence_chars: int = Field(
        32_000,
        ge=200,
        le=4_000_000,
        description="Room for all of a question's evidence. More is cut to relevant passages.",
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Changes random routing, and draws fresh samples from the model.")

    memory: str = Field("foco", description="The kind of memory.", json_schema_extra={"enum": [*MEMORIES, NO_MEMORY]})
    factors: bool = Field(True, description="Show agents the memory's factors.")
    reasoning: bool = Field(True, description="Show agents the memory's principles of reasoning.")
    revisions: int | None = Field(
        None, ge=0, description="In a backtest, freeze the memory after this many revisions. Null never freezes it."
    )
    validation: int = Field(
        0,
        ge=0,
        le=100,
        description="Questions replayed to check a subcategory's revision, at two calls each. "
        "It takes 5 to refuse one.",
    )
    learning: Literal["frugal", "full"] = Field(
        "frugal",
        description="`frugal` skips a retrospective that has nothing new to read, "
        "and spends at most half a call a question on revising.",
    )
    borrow: int = Field(
        6,
        ge=0,
        le=16,
        description="Fill a thin subcategory up to this many entries with the nearest from others. 0 never borrows.",
    )

    calibrate: bool = Field(True, description="Blend the panel with the base rate and the market price.")
    base_rate: bool = Field(True, description="Show agents the base rate and the nearest resolved questions.")
    show_market: bool = Field(False, description="Show agents the market price.")

    search: Literal["none", "auto", "duckduckgo", "tavily", "serper", "brave", "searxng", "asknews"] = Field(
        "auto", description="A provider, or `auto`, which searches only when no evidence was supplied."
    )
    queries: int = Field(4, ge=1, le=10, description="Searches in one pass.")
    hits: int = Field(5, ge=1, le=20, description="Results asked of each search.")
    second_pass: bool = Field(False, description="Search again for recalled factors that still lack evidence.")
    research: Literal["pass", "loop"] = Field(
        "pass", description="One pass of queries, or a loop in which the model searches, reads and keeps a summary."
    )
    research_steps: int = Field(
        8, ge=1, le=30, description="The most searches and readings of `research=loop`, at one model call each."
    )
    research_tokens: int = Field(
        60_000, ge=1000, description="Tokens that the loop may spend on one question before it stops."
    )
    fetch_history: bool | None = Field(
        None,
        description="Fetch a history that is named, such as fred:ID. "
        "Null does so in a live run, and not in a backtest.",
    )

    max_tokens: int = Field(4096, ge=16, le=200_000, description="Room for a reply, reasoning included.")
    timeout: float = Field(120, gt=0, description="Seconds for one request. Left at this, your own server gets 900.")
    patience: float = Field(60, ge=0, description="Seconds to keep trying while a provider accepts no request.")
    max_requests: int = Field(256, ge=1, le=1000, description="Requests in flight to one provider. 429s lower it.")
    input_price: float | None = Field(
        None, ge=0, description="USD a million input tokens, in place of the known price."
    )
    output_price: float | None = Field(None, ge=0, description="USD a million output tokens, likewise.")

    def __init__(self, **given: Any) -> None:
        known = list(type(self).model_fields)
        for name in given.keys() - known:
            raise InputError(f"There is no setting {name!r}. {suggestion(name, known)}")
        given = {name: value for name, value in given.items() if value is not None or name not in _NEVER_NULL}
        preset = given.get("preset", "default")
        if not isinstance(preset, str) or preset not in PRESETS:
            raise InputError(f"There is no preset {preset!r}. {suggestion(str(preset), list(PRESETS))}")
        try:
            super().__init__(**(PRESETS[preset] | given))
        except ValidationError as error:
            raise InputError(f"Bad setting {describe_invalid(error)}") from None
        self._from_preset = frozenset(PRESETS[preset].keys() - given.keys())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    @field_validator("agent_models", mode="before")
    @classmethod
    def _split(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        names = (name.strip().strip("\"'") for name in given.strip().removeprefix("[").removesuffix("]").split(","))
        return [name for name in names if name]

    @field_validator("reasoning_effort", mode="before")
    @classmethod
    def _effort(cls, given: object) -> object:
        """Here "none" is a value."""
        if not isinstance(given, str):
            return given
        return None if given.casefold() in ("", "null") else given.casefold()

    @field_validator(
        "model",
        "research_model",
        "learning_model",
        "temperature",
        "agreement",
        "revisions",
        "fetch_history",
        "input_price",
        "output_price",
        mode="before",
    )
    @classmethod
    def _typed_null(cls, given: object) -> object:
        return None if isinstance(given, str) and given.casefold() in ("", "null", "none") else given

    @field_validator("memory")
    @classmethod
    def _registered(cls, name: str) -> str:
        if name not in (known := [*MEMORIES, NO_MEMORY]):
            raise ValueError(f"there is no memory {name!r}. {suggestion(name, known)}")
        return name

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self.agents and not self.calibrate:
            raise ValueError("agents=0 with calibrate=false: nothing is left to forecast with")
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("input_price and output_price: give both or neither")
        return self

    def given(self) -> dict[str, Any]:
        """What the caller chose, as JSON, without what the preset filled in."""
        filled, preset = self._from_preset, PRESETS[self.preset]
        values = self.model_dump(mode="json", exclude_unset=True)
        return {name: value for name, value in values.items() if name not in filled or value != preset.get(name)}

    def replace(self, **changes: Any) -> "Settings":
        """With these changes. Under another preset, only what the caller chose is kept."""
        return Settings(**(self.given() | changes))

    def tuning(self) -> tuple[tuple[str, Any], ...]:
        """The parameters that are set for every model."""
        given = ("temperature", self.temperature), ("reasoning_effort", self.reasoning_effort)
        return tuple(pair for pair in given if pair[1] is not None)

    def identity(self) -> dict[str, Any]:
        """The settings that can change an answer."""
        return self.model_dump(mode="json", exclude=_OPERATIONAL)
