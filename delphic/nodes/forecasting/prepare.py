"""Check the input, put it through the time gate, and start from a clean state."""

from typing import Any
from uuid import uuid4

from langgraph.types import Overwrite

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import NO_PANEL as NO_PANEL
from delphic.domain.forecast import forecast_key
from delphic.domain.question import Question
from delphic.evidence.gate import gate
from delphic.models.specs import SMALL_MODEL_NOTE, is_embedded
from delphic.nodes.forecasting.state import ForecastState, Update
from delphic.runtime.step import Step

# What shapes a panel's probabilities, and so needs a calibration of its own.
_SHAPE = {"agents", "rounds", "public_ratio", "routing", "share", "pool", "style", "show_market"}
_PANEL_NODES = {"route", "agent", "exchange", "aggregate"}
_BLANK: dict[str, Any] = {
    **dict.fromkeys(("subcategory", "memory_version", "base_rate", "research", "pooled", "probabilities", "blend")),
    **{name: [] for name in ("memory", "public", "private", "shared")},
    "rationale": "",
    "round": 1,
    "settled": False,
}


async def prepare(state: ForecastState, step: Step) -> Update:
    question = Question.parse(state["question"])
    gated = gate(question.evidence, question.as_of, trust_undated=True)
    known = {document.id for document in gated.kept}
    setup = setup_of(step)
    notes = [SMALL_MODEL_NOTE] if has_embedded_model(setup) else []
    if gated.late:
        notes.append(f"Left out {gated.late} supplied document(s) dated after as_of.")
    run = step.workspace.run or uuid4().hex
    return _BLANK | {
        "question": question.without_evidence(),
        "key": forecast_key(run, step.workspace.arm, question),
        "run": run,
        "today": (question.as_of or utc.now()).isoformat(),
        "setup": setup,
        "documents": [document.model_dump(mode="json") for document in gated.kept],
        "withheld": [document.model_dump(mode="json") for document in question.evidence if document.id not in known],
        "notes": Overwrite(notes),
        **{name: Overwrite([]) for name in ("panel", "failures", "receipts")},
    }


def models_of(setup: str) -> list[str]:
    return setup.rpartition(" #")[0].split(" + ")


def has_embedded_model(setup: str) -> bool:
    return any(map(is_embedded, models_of(setup)))


def setup_of(step: Step) -> str:
    if not step.settings.agents:
        return NO_PANEL
    changed = [name for name in step.parts.swapped if name.split()[-1] in _PANEL_NODES]
    shape = step.settings.model_dump(include=_SHAPE), changed
    return f"{' + '.join(step.parts.agent_specs(step.settings))} #{fingerprint(shape, length=6)}"
