"""The copy of the memory that a node may use."""

from delphic.domain.settings import Settings
from delphic.memory import Memory, chosen_memory
from delphic.memory.embedder import Embedder
from delphic.memory.foco.memory import Foco
from delphic.memory.opened import OpenMemory
from delphic.runtime.parts import Parts
from delphic.runtime.step import Step


def memory_kind(step: Step) -> Memory | None:
    return chosen_memory(step.settings, step.parts.memory)


def learns_by_contrast(settings: Settings, parts: Parts) -> bool:
    """Whether the memory is revised by ForecastCompass's nodes, and not by its own `review` and `learn`."""
    return isinstance(chosen_memory(settings, parts.memory), Foco)


def embedder_of(step: Step) -> Embedder:
    return step.workspace.embedder(step.parts.embeddings)


def teaches_privately(step: Step) -> bool:
    """Whether what the model writes must be kept from other models."""
    return not step.cast.learning.profile.trusted


def reads_privately(step: Step) -> bool:
    """Whether every model that sees what is recalled may read private lessons."""
    return not any(model.profile.trusted for model in step.cast.all)


def open_memory(step: Step, *, private: bool) -> OpenMemory | None:
    kind = memory_kind(step)
    return None if kind is None else step.workspace.open_memory(kind, step.parts.embeddings, private=private)
