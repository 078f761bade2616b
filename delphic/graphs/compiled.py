"""LangGraph's compiled graph, with its input checked and its threads unthrottled."""

from collections.abc import AsyncIterator, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, cast

from langchain_core.runnables import ensure_config
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command
from pydantic import BaseModel

from delphic.domain.errors import InputError
from delphic.runtime.step import Parts
from delphic.system import eventloop

# Threads only wait on the event loop here, so LangGraph's handful would throttle `batch` and large panels.
_THREADS = 64
# A row of a question file may be passed as it is. Its answer goes no further.
_IGNORED = {"outcome", "resolved_on"}


class Graph(CompiledStateGraph[Any, Any, Any, Any]):
    """Takes the fields of `form`, and puts them in the graph's one input channel.

    It refuses a misspelt field, which LangGraph would drop in silence: a lost `as_of` is look-ahead.
    """

    form: type[BaseModel]
    parts: Parts

    @classmethod
    def of(cls, builder: StateGraph[Any, Any, Any, Any], name: str, form: type[BaseModel], parts: Parts) -> "Graph":
        # `compile` cannot be told which class to make.
        graph = cast(Graph, builder.compile(name=name))
        graph.__class__, graph.form, graph.parts = cls, form, parts
        return graph

    def copy(self, update: dict[str, Any] | None = None) -> "Graph":
        copied = super().copy(update)
        copied.form, copied.parts = self.form, self.parts
        return copied

    def get_input_schema(self, config: Any = None) -> type[BaseModel]:
        return self.form

    def get_input_jsonschema(self, config: Any = None) -> dict[str, Any]:
        return self.form.model_json_schema()

    def invoke(self, input: Any, config: Any = None, **options: Any) -> Any:
        if self._stands_alone(config):
            return eventloop.run(super().ainvoke(input, config, **options))
        return super().invoke(input, config, **options)

    async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> Any:
        running = super().ainvoke(input, config, **options)
        return await (eventloop.run_async(running) if self._stands_alone(config) else running)

    def stream(self, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        return super().stream(self._packed(input), _with_threads(config), **options)

    def astream(self, input: Any, config: Any = None, **options: Any) -> AsyncIterator[Any]:
        return super().astream(self._packed(input), config, **options)

    def batch(self, inputs: list[Any], config: Any = None, **options: Any) -> list[Any]:
        return super().batch(inputs, config if isinstance(config, list) else _with_threads(config), **options)

    def _stands_alone(self, config: Any) -> bool:
        """Then a whole run crosses to the shared loop once, and not at each node.

        A checkpointer, a callback or a parent graph may be bound to the caller's own thread or loop.
        """
        configs = ensure_config(config), self.config or {}
        bound = any(one.get("callbacks") or one.get("configurable") for one in configs)
        return not (bound or self.checkpointer or self.store or self.cache)

    def _packed(self, given: Any) -> Any:
        if given is None or isinstance(given, Command):  # Resuming from a checkpoint.
            return given
        fields = list(self.form.model_fields)
        if isinstance(given, str):
            given = {fields[0]: given}
        elif isinstance(given, self.form):
            given = dict(given)
        elif not isinstance(given, Mapping):
            raise InputError(f"The {self.name} graph takes a dict with {fields[0]!r}, not a {type(given).__name__}.")
        for key in given.keys() - fields - _IGNORED:
            if meant := get_close_matches(str(key).casefold(), fields, n=1, cutoff=0.75):
                raise InputError(f"There is no input {key!r}. Did you mean {meant[0]!r}?")
        [channel] = self.builder.input_schema.__annotations__
        return {channel: {name: given[name] for name in fields if name in given}}


def _with_threads(config: Any) -> Any:
    return {"max_concurrency": _THREADS, **(config or {})}
