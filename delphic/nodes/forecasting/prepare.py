"""Check the input, put it through the time gate, and start from a clean state."""

from typing import Any
from uuid import uuid4

from langgraph.types import Overwrite

from delphic.domain import utc
from delphic.domain.errors import ForecastError, InputError, ServiceError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import NO_PANEL, forecast_key
from delphic.domain.question import Question
from delphic.domain.series import Series
from delphic.evidence.gate import gate
from delphic.ledger import LIVE
from delphic.models import ModelSpec
from delphic.nodes.forecasting.state import ForecastState, Update
from delphic.runtime.step import Step

# What shapes a panel's probabilities, and so needs a calibration of its own.
_SHAPE = {"agents", "rounds", "public_ratio", "routing", "share", "pool", "style", "show_market"}
_PANEL_NODES = {"route", "agent", "exchange", "aggregate"}
_BLANK: dict[str, Any] = {
    **dict.fromkeys(
        ("subcategory", "memory_version", "base_rate", "research", "pooled", "probabilities", "quantiles", "blend")
    ),
    **{name: [] for name in ("memory", "public", "private", "shared")},
    "rationale": "",
    "round": 1,
    "settled": False,
}


async def prepare(state: ForecastState, step: Step) -> Update:
    question = Question.parse(state["question"])
    gated = gate(question.evidence, question.as_of, trust_undated=True)
    known = {document.id for document in gated.kept}
    notes = list(dict.fromkeys(model.profile.note for model in _panel_models(step) if model.profile.note))
    if gated.late:
        notes.append(f"Left out {gated.late} supplied document(s) dated after as_of.")
    history, history_notes = await _known_history(question, step)
    fields = _fields(question, history)
    if question.market and question.market_at and not utc.is_known(question.market_at, question.as_of):
        fields = {name: value for name, value in fields.items() if not name.startswith("market_")} | {"market": None}
        notes.append("Left out the market price, which was quoted after as_of.")
    run = step.workspace.run or uuid4().hex
    return _BLANK | {
        "question": fields,
        "key": forecast_key(run, step.workspace.arm, question),
        "run": run,
        "today": (question.as_of or utc.now()).isoformat(),
        **setup_of(step),
        "documents": [document.model_dump(mode="json") for document in gated.kept],
        "withheld": [document.model_dump(mode="json") for document in question.evidence if document.id not in known],
        **({"forecast": None} if "forecast" in state else {}),  # That of the thread's last run.
        "history": history and history.packed(),
        "notes": Overwrite(notes + history_notes),
        **{name: Overwrite([]) for name in ("panel", "failures", "receipts")},
    }


async def _known_history(question: Question, step: Step) -> tuple[Series | None, list[str]]:
    """The series as far as it was known, with notes on why it is missing, or gives no statistical forecast."""
    if question.history is None:
        return None, []
    from delphic.series.answers import obstacle

    history, notes = (
        (question.history.known(question.as_of), [])
        if isinstance(question.history, Series)
        else await _fetched(question.history, question, step)
    )
    if history is not None and step.settings.calibrate and (reason := obstacle(question, history)):
        notes.append(reason)
    is_unusable = history is None or bool(notes)
    if is_unusable and question.kind and question.scale.grid is None and _stands_alone(step):
        raise ForecastError(f"{' '.join(notes)} With no panel and no range, there is nothing else to forecast from.")
    return history, notes


def _stands_alone(step: Step) -> bool:
    return not (step.settings.agents or step.parts.signals or step.parts.own_nodes)


async def _fetched(name: str, question: Question, step: Step) -> tuple[Series | None, list[str]]:
    from delphic.series.fetching import fetch

    workspace, wanted = step.workspace, step.settings.fetch_history
    is_live = workspace.arm == LIVE
    if not (is_live if wanted is None else wanted):
        return None, [f"The history of {name} was not fetched. The setting fetch_history=true fetches it."]
    try:
        return await fetch(name, question.as_of, workspace.ledger, is_live=is_live, fresh=workspace.fresh), []
    except (ServiceError, InputError) as error:
        return None, [f"The history of {name} could not be fetched. {error}"]


def _fields(question: Question, history: Series | None) -> dict[str, Any]:
    """A fetched history leaves its name, and what a scale needs of its values."""
    if history is None or not isinstance(question.history, str):
        return question.without_evidence()
    return question.model_copy(update={"history": history}).without_evidence() | {"history": question.history}


def setup_of(step: Step) -> Update:
    """The panel's models, and the key under which it earns a track record."""
    models = _panel_models(step)
    if not models:
        return {"setup": NO_PANEL, "models": []}
    changed = step.parts.swapped_at(*_PANEL_NODES)
    prompts = step.parts.prompts.fingerprint("agent", "merge")
    shape = step.settings.model_dump(include=_SHAPE), changed, *([prompts] if prompts else [])
    setup = f"{' + '.join(model.lasting_key for model in models)} #{fingerprint(shape, length=6)}"
    return {"setup": setup, "models": [model.as_data() for model in models]}


def _panel_models(step: Step) -> tuple[ModelSpec, ...]:
    return step.agent_models if step.settings.agents else ()
