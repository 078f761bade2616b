"""A forecast, as plain JSON data: what the graph returns, `--json` prints and the ledger keeps."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from html import escape
from typing import TYPE_CHECKING, Any, Literal, NotRequired

# On Python 3.11 LangGraph's server loses the schema of a `typing.TypedDict`.
from typing_extensions import TypedDict

from delphic.domain.fingerprint import fingerprint
from delphic.domain.question import YES_NO, Probabilities, Question
from delphic.domain.spaces import Answer, Choices, choices
from delphic.domain.tables import Table

if TYPE_CHECKING:
    import pandas

    from delphic.domain.spaces.scale import Scale

# The setup of a forecast for which no model was asked.
NO_PANEL = "no model"


class Turn(TypedDict):
    """One agent's answer in one round. Both count from 1. `heard` are the agents whose rationales it had read."""

    round: int
    agent: int
    probabilities: NotRequired[Probabilities]
    quantiles: NotRequired[Answer]
    rationale: str
    evidence: list[str]
    cited: list[str]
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
    probabilities: NotRequired[Probabilities]
    quantiles: NotRequired[Answer]
    widened: NotRequired[float]  # The factor by which its quantiles were stretched.
    weight: float
    weights: NotRequired[dict[str, float]]  # By outcome, where they differ.
    strength: NotRequired[float]


class Blend(TypedDict):
    """How the answer was put together. `record_size` counts the resolved questions behind the weights."""

    ingredients: list[Ingredient]
    record_size: int
    steps: NotRequired[list[dict[str, Any]]]  # From the weighted sum to the answer, where they differ.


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
    probabilities: Probabilities | None
    quantiles: NotRequired[Answer]  # In their place, on a numeric scale.
    scale: NotRequired[dict[str, Any]]  # The question's kind, unit, range and target_date.
    history: NotRequired[list[Any]]  # The latest of the series' values that were known.
    pooled: Answer | None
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

    @property
    def space(self) -> "Choices | Scale":
        """Enough of its question's answer space to word and draw the answer."""
        if "scale" in self:
            return Question(question=self["question"], **self["scale"]).space
        labels = tuple(self["probabilities"])
        return choices(labels, labels == YES_NO)

    def outcome_rows(self) -> list[dict[str, Any]]:
        """A row for each outcome or quantile: its figure, and that of each ingredient."""
        ingredients = self["blend"]["ingredients"] if self["blend"] else []
        columns = ("level", "value") if "quantiles" in self else ("outcome", "probability")
        return [
            dict(zip(columns, pair, strict=True)) | {one["name"]: answer_of(one).get(pair[0]) for one in ingredients}
            for pair in answer_of(self).items()
        ]

    def to_frame(self) -> "pandas.DataFrame":
        return Table(self.outcome_rows()).to_frame()

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{escape(label)}</th><td>{probability:.1%}</td><td><meter value='{probability}'></meter></td></tr>"
            for label, probability in (self["probabilities"] or {}).items()
        )
        rows = rows or f"<tr><td>{escape(self.space.headline(self['quantiles']))}</td></tr>"
        notes = "".join(f"<p><small>{escape(note)}</small></p>" for note in self["notes"])
        return f"<h4>{escape(self['question'])}</h4><table>{rows}</table><p>{escape(self['rationale'])}</p>{notes}"


def answer_of(holder: Mapping[str, Any]) -> Answer:
    """The probabilities or quantiles of a forecast, a turn or an ingredient."""
    answer: Answer = holder.get("quantiles") or holder["probabilities"]
    return answer


def answer_fields(question: Question, answer: Answer) -> Any:
    """The fields in which a forecast holds its answer."""
    if not question.kind:
        return {"probabilities": answer}
    scale = question.model_dump(mode="json", include={"kind", "unit", "range", "target_date"})
    return {
        "probabilities": None,
        "quantiles": question.scale.answer(question.scale.distribution(answer)),
        "scale": scale,
    }


def model_labels(forecast: Forecast) -> list[str]:
    """Its panel's models, each as PROVIDER:NAME."""
    return [f"{model['provider']}:{model['name']}" for model in forecast["models"] or ()]


def forecast_key(run: str, arm: str, question: Question) -> str:
    return fingerprint(run, arm, question.key)


def bare_forecast(question: Question, key: str, as_of: datetime, answer: Answer, given: Mapping[str, Any]) -> Forecast:
    """A whole forecast from what a user's own graph gave, which may be only its answer."""
    fields: dict[str, Any] = dict.fromkeys(
        name for name in ForecastFields.__annotations__ if name in ForecastFields.__required_keys__
    )
    fields |= {name: [] for name in ("memory", "panel", "sources", "notes", "receipts", "models")}
    fields |= {"rationale": "", "setup": "own graph", "usage": total_usage([]) | {"cost_usd": None}}
    fields |= {name: given[name] for name in (*fields, "history") if name in given}
    asked = {"id": question.id, "key": key, "question": question.question, "as_of": as_of.isoformat()}
    return Forecast(fields | asked | answer_fields(question, answer))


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
