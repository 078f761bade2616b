"""What a user's node or edit put in the state: accepted where its meaning is plain, else refused by name."""

from collections.abc import Mapping
from typing import Any, cast

from langgraph.types import Overwrite

from delphic.domain.document import Document
from delphic.domain.errors import ForecastError
from delphic.domain.forecast import Recalled, Turn
from delphic.memory import as_recalled
from delphic.nodes.forecasting.state import ForecastState, Update, question_of
from delphic.sources.documents import read_evidence


def checked_update(node: str, update: Update, state: ForecastState) -> Update:
    maker, update = f"The node {node!r}", dict(update)
    if "question" in update:
        state = state | {"question": update["question"]}
    for key in update.keys() & _READERS.keys():
        given = update[key]
        if isinstance(given, Overwrite):
            update[key] = Overwrite(_READERS[key](given.value, state, maker))
        elif given is not None:
            update[key] = _READERS[key](given, state, maker)
    return update


def checked_panel(given: Any, state: ForecastState, maker: str) -> list[Turn]:
    """Turns, which need only hold an answer. An agent may also give its bare answer."""
    space, turns = question_of(state).space, []
    for turn in _listed(given):
        if not (isinstance(turn, Mapping) and space.field in turn):
            turn = {space.field: turn}
        blank: Update = {
            "round": state["round"],
            "agent": state.get("agent"),
            "rationale": "",
            "evidence": [],
            "cited": [],
        }
        turn = blank | dict(turn) | {space.field: space.checked(turn[space.field], maker)}
        if not (isinstance(turn["round"], int) and isinstance(turn["agent"], int)):
            raise ForecastError(f"{maker} gave a turn without the number of its `agent` or `round`.")
        turns.append(cast(Turn, turn))
    return turns


def _answer(given: Any, state: ForecastState, maker: str) -> Any:
    return question_of(state).space.checked(given, maker)


def _memory(given: Any, state: ForecastState, maker: str) -> list[Recalled]:
    return as_recalled(given, maker)


def _documents(given: Any, state: ForecastState, maker: str) -> list[dict[str, Any]]:
    try:
        documents = [Document.model_validate(one) for one in read_evidence(given)]
    except ValueError as error:
        raise ForecastError(f"{maker} gave documents that cannot be read: {error}") from None
    return [document.model_dump(mode="json") for document in documents]


def _notes(given: Any, state: ForecastState, maker: str) -> list[str]:
    return list(map(str, _listed(given)))


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


_READERS = {
    "panel": checked_panel,
    "shared": checked_panel,
    "pooled": _answer,
    "probabilities": _answer,
    "quantiles": _answer,
    "memory": _memory,
    "documents": _documents,
    "notes": _notes,
}
