"""Which kind of memory a run uses."""

from functools import cache
from pkgutil import resolve_name

from delphic.domain.errors import InputError
from delphic.domain.memories import MEMORIES
from delphic.domain.settings import Settings
from delphic.memory.base import Memory


def chosen_memory(settings: Settings, given: Memory | type[Memory] | None = None) -> Memory | None:
    """The one given to the builder, else the one that the settings name. None if no agent would read it."""
    if given is None and settings.memory in MEMORIES:
        given = resolve_name(MEMORIES[settings.memory])
    memory = _pattern(given) if isinstance(given, type) else given
    return memory if memory is not None and settings.agents and memory.is_wanted(settings) else None


def check_parts(memory: object, embeddings: object) -> None:
    """Refuse at once what a builder could not use."""
    if not (memory is None or isinstance(memory, Memory) or (isinstance(memory, type) and issubclass(memory, Memory))):
        raise InputError("`memory` takes a delphic.Memory. Name one of ours in the context: {'memory': 'reflexion'}.")
    if embeddings is not None and (isinstance(embeddings, type) or not hasattr(embeddings, "embed_documents")):
        raise InputError("`embeddings` takes a LangChain Embeddings object.")


@cache
def _pattern(kind: type[Memory]) -> Memory:
    return kind()
