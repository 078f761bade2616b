"""A forecast, as plain JSON data: what the graph returns, `--json` prints and the ledger keeps."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from html import escape
from typing import TYPE_CHECKING, Any, Literal, NotRequired

# On Python 3.11 LangGraph's server loses the schema of a `typing.TypedDict`.
from typing_extensions import TypedDict

from delphic.domain.fingerprint import fingerprint
from delphic.domain.question import Probabilities, Question
from delphic.domain.tables import Table

if TYPE_CHECKING:
    import pandas

# The setup of a forecast for which no model was asked.
NO_PANEL = "no model"


class Turn(TypedDict):
    """One agent's answer in one round. Both count from 1. `heard` are the agents whose rationales it had read."""

    round: int
    agent: int
    probabilities: Probabilities
    rationale: str
    evidence: list[str]
    cited: list[str]
    call: NotRequired[str]  # The key of its receipt.
    heard: NotRequired[list[int]]


class Usage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None


class Receipt(Usage):
    """One request and its retries. `key` finds the prompt and reply in the ledger."""

    key: str
    purpose: str
    model: str
    agent: NotRequired[int]  # With `round`, on an agent's own call.
    round: NotRequired[int]


class Source(TypedDict):
    """A document that reached the panel. `agent` is its private reader, or None if it was public."""

    id: str
    title: str
    url: str
    published: str | None
    agent: int | None


class Recalled(TypedDict):
    """A memory entry, worded as the agents saw it."""

    id: str
    kind: Literal["factor", "principle", "reflection", "episode", "note"]
    name: str
    text: str


class Precedent(TypedDict):
    id: str
    question: str
    outcome: str
    resolved_on: str


class BaseRate(TypedDict):
    """How often questions like this one resolved each way. `sample_size` is the effective one."""

    probabilities: Probabilities
    sample_size: float
    nearest: list[Precedent]


class Ingredient(TypedDict):
    name: str
    probabilities: Probabilities
    weight: float
    strength: NotRequired[float]


class Blend(TypedDict):
    """How the answer was put together. `record_size` counts the resolved questions behind the weights."""

    ingredients: list[Ingredient]
    record_size: int


class Research(TypedDict):
    provider: str
    queries: list[str]
    found: int
    late: int
    undated: int
    errors: list[str]


class ForecastFields(TypedDict):
    id: str
    key: str
    question: str
    as_of: str
    probabilities: Probabilities
    pooled: Probabilities | None
    rationale: str
    subcategory: str | None
    memory_version: int | None
    memory: list[Recalled]
    panel: list[Turn]
    sources: list[Source]
    research: Research | None
    base_rate: BaseRate | None
    blend: Blend | None
    setup: str  # The key of its track record. Nothing parses it.
    models: list[dict[str, Any]]  # Dealt to the agents in turn.
    version: str | None  # Delphic's.
    notes: list[str]
    receipts: list[Receipt]
    usage: Usage


class Forecast(dict[str, Any]):
    """The keys of `ForecastFields`, which can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def outcome_rows(self) -> list[dict[str, Any]]:
        """A row for each outcome: its probability, and that of each ingredient."""
        ingredients = self["blend"]["ingredients"] if self["blend"] else []
        return [
            {"outcome": label, "probability": probability}
            | {ingredient["name"]: ingredient["probabilities"].get(label) for ingredient in ingredients}
            for label, probability in self["probabilities"].items()
        ]

    def to_frame(self) -> "pandas.DataFrame":
        return Table(self.outcome_rows()).to_frame()

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{escape(label)}</th><td>{probability:.1%}</td><td><meter value='{probability}'></meter></td></tr>"
            for label, probability in self["probabilities"].items()
        )
        notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in self["notes"])
        return f"<h4>{escape(self['question'])}</h4><table>{rows}</table><p>{escape(self['rationale'])}</p>{notes}"


def forecast_key(run: str, arm: str, question: Question) -> str:
    return fingerprint(run, arm, question.key)


def bare_forecast(
    question: Question, key: str, as_of: datetime, probabilities: Probabilities, given: Mapping[str, Any]
) -> Forecast:
    """A whole forecast from what a user's own graph gave, which may be only probabilities."""
    fields: dict[str, Any] = dict.fromkeys(ForecastFields.__annotations__)
    fields |= {name: [] for name in ("memory", "panel", "sources", "notes", "receipts", "models")}
    fields |= {"rationale": "", "setup": "own graph", "usage": total_usage([]) | {"cost_usd": None}}
    fields |= {name: given[name] for name in fields if name in given}
    asked = {"id": question.id, "key": key, "question": question.question, "as_of": as_of.isoformat()}
    return Forecast(fields | asked | {"probabilities": probabilities})


def total_usage(parts: Iterable[Usage]) -> Usage:
    """The sum. One unknown cost makes the whole cost unknown."""
    total = Usage(calls=0, input_tokens=0, output_tokens=0, cost_usd=0.0)
    for part in parts:
        total["calls"] += part["calls"]
        total["input_tokens"] += part["input_tokens"]
        total["output_tokens"] += part["output_tokens"]
        so_far, cost = total["cost_usd"], part["cost_usd"]
        total["cost_usd"] = None if so_far is None or cost is None else round(so_far + cost, 10)
    return total


def last_round(panel: list[Turn]) -> list[Turn]:
    final = max((turn["round"] for turn in panel), default=0)
    return [turn for turn in panel if turn["round"] == final]
