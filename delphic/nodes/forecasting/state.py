"""The forecast graph's state: plain JSON data throughout."""

import operator
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any

import orjson
from typing_extensions import TypedDict

from delphic.domain.document import Document
from delphic.domain.forecast import BaseRate, Blend, ForecastFields, Recalled, Receipt, Research, Turn
from delphic.domain.question import Probabilities, Question
from delphic.domain.series import Series
from delphic.domain.spaces import Answer
from delphic.domain.utc import spell
from delphic.evidence.routing import Excerpt

Json = dict[str, Any]
Update = dict[str, Any]


def _seated(panel: list[Turn], turns: list[Turn]) -> list[Turn]:
    """A turn takes the place of that agent's earlier one in the same round."""
    return list({(turn.get("round"), turn.get("agent")): turn for turn in panel + turns}.values())


def _each_once(notes: list[str], more: list[str]) -> list[str]:
    return list(dict.fromkeys(notes + more))


class ForecastInput(TypedDict):
    question: Json


class ForecastState(TypedDict, total=False):
    """docs/reference/python.md says which node writes what."""

    question: Json
    key: str
    run: str
    today: str
    setup: str
    models: list[Json]
    documents: list[Json]
    withheld: list[Json]
    history: Json | None
    subcategory: str | None
    memory: list[Recalled]
    memory_version: int | None
    base_rate: BaseRate | None
    research: Research | None
    public: list[Excerpt]
    private: list[list[Excerpt]]
    round: int
    agent: int
    shared: list[Turn]
    settled: bool
    panel: Annotated[list[Turn], _seated]
    failures: Annotated[list[Json], operator.add]
    pooled: Answer | None
    rationale: str
    probabilities: Probabilities | None
    quantiles: Answer | None
    blend: Blend | None
    notes: Annotated[list[str], _each_once]
    receipts: Annotated[list[Receipt], operator.add]
    forecast: ForecastFields


class ForecastOutput(TypedDict):
    forecast: ForecastFields


def question_of(state: ForecastState) -> Question:
    """Nearly every node asks, so it is parsed once for each content."""
    try:
        return _parsed(orjson.dumps(state["question"]))
    except TypeError:  # An edit may have put in what is not JSON.
        return Question.model_validate(state["question"])


@lru_cache(maxsize=512)
def _parsed(question: bytes) -> Question:
    return Question.model_validate(orjson.loads(question))


def documents_of(state: ForecastState) -> list[Document]:
    return [Document.parse(document) for document in state["documents"]]


def history_of(state: ForecastState) -> Series | None:
    """Cut again, because a swapped node may have set it."""
    packed = state.get("history")
    return Series.unpacked(packed).known(question_of(state).as_of) if packed else None


def today_of(state: ForecastState) -> datetime:
    """`as_of`, or in a live run the moment that it began."""
    return datetime.fromisoformat(state["today"])


def spelled_today(state: ForecastState) -> str:
    """A live prompt has no time of day, so that a resumed run asks what the interrupted one did."""
    return spell(today_of(state), clock=state["question"]["as_of"] is not None)
