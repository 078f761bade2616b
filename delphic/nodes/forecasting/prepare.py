"""Check the input, put it through the time gate, and start from a clean state."""

from typing import Any
from uuid import uuid4

from langgraph.types import Overwrite

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import NO_PANEL, forecast_key
from delphic.domain.question import Question
from delphic.domain.series import Series
from delphic.evidence.gate import gate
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
    run = step.workspace.run or uuid4().hex
    return _BLANK | {
        "question": question.without_evidence(),
        "key": forecast_key(run, step.workspace.arm, question),
        "run": run,
        "today": (question.as_of or utc.now()).isoformat(),
        **setup_of(step),
        "documents": [document.model_dump(mode="json") for document in gated.kept],
        "withheld": [document.model_dump(mode="json") for document in question.evidence if document.id not in known],
        **({"forecast": None} if "forecast" in state else {}),  # That of the thread's last run.
        "history": question.history.known(question.as_of).packed() if isinstance(question.history, Series) else None,
        "notes": Overwrite(notes),
        **{name: Overwrite([]) for name in ("panel", "failures", "receipts")},
    }


def setup_of(step: Step) -> Update:
    """The panel's models, and the key under which it earns a track record."""
    models = _panel_models(step)
    if not models:
        return {"setup": NO_PANEL, "models": []}
    changed = [name for name in step.parts.swapped if name.split()[-1] in _PANEL_NODES]
    prompts = step.parts.prompts.fingerprint("agent", "merge")
    shape = step.settings.model_dump(include=_SHAPE), changed, *([prompts] if prompts else [])
    setup = f"{' + '.join(model.lasting_key for model in models)} #{fingerprint(shape, length=6)}"
    return {"setup": setup, "models": [model.as_data() for model in models]}


def _panel_models(step: Step) -> tuple[ModelSpec, ...]:
    return step.agent_models if step.settings.agents else ()
