"""LangGraph's compiled graph, with two defaults changed."""

from collections.abc import AsyncIterator, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, cast

from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph

from delphic.errors import InputError
from delphic.nodes.step import Parts

# Threads only wait on the event loop here, so LangGraph's handful would throttle `batch` and large panels.
_THREADS = 64
# A row of a question file may be passed as it is. Its answer is not a channel, so it goes no further.
_IGNORED = {"outcome", "resolved_on"}


class Graph(CompiledStateGraph[Any, Any, Any, Any]):
    """Refuses a misspelt input key, which LangGraph drops in silence: a lost `as_of` would be look-ahead."""

    parts: Parts

    @classmethod
    def of(cls, builder: StateGraph[Any, Any, Any, Any], name: str, parts: Parts) -> "Graph":
        graph = builder.compile(name=name)
        graph.__class__ = cls
        ours = cast(Graph, graph)
        ours.parts = parts
        return ours

    def stream(self, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        return super().stream(self._checked(input), _with_threads(config), **options)

    def astream(self, input: Any, config: Any = None, **options: Any) -> AsyncIterator[Any]:
        return super().astream(self._checked(input), config, **options)

    def batch(self, inputs: list[Any], config: Any = None, **options: Any) -> list[Any]:
        return super().batch(inputs, config if isinstance(config, list) else _with_threads(config), **options)

    def copy(self, update: dict[str, Any] | None = None) -> "Graph":
        copied = super().copy(update)
        copied.parts = self.parts
        return copied

    def _checked(self, given: Any) -> Any:
        fields = list(self.builder.input_schema.model_fields)
        if isinstance(given, str) and "question" in fields:
            return {"question": given}
        if not isinstance(given, Mapping):
            return given
        for key in given.keys() - fields - _IGNORED:
            if meant := get_close_matches(str(key).casefold(), fields, n=1, cutoff=0.75):
                raise InputError(f"There is no input {key!r}. Did you mean {meant[0]!r}?")
        # Only declared input gets in, and a thread's last question is never asked again by default.
        return {name: given.get(name) for name in fields}


def _with_threads(config: Any) -> Any:
    return {"max_concurrency": _THREADS, **(config or {})}
