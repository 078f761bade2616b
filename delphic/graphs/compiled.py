"""LangGraph's compiled graph, with its input read as a file's would be and its threads unthrottled."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Overwrite, StateUpdate
from pydantic import BaseModel

from delphic.domain.errors import InputError
from delphic.runtime.parts import Parts
from delphic.system import eventloop

# Threads only wait on the event loop here, so LangGraph's handful would throttle `batch` and large panels.
_THREADS = 64
Supersteps = Sequence[Sequence[StateUpdate]]


@dataclass(frozen=True)
class Form:
    """A graph's input. Its fields share one `channel`, so that a second run on a thread inherits none of them.

    `read` picks the fields out of a dict. It refuses a misspelt one, which LangGraph would drop in silence: a lost
    `as_of` is look-ahead. `replaced` names the lists that nodes add to, but that an edit sets.
    """

    model: type[BaseModel]
    channel: str
    read: Callable[[Mapping[str, Any]], dict[str, Any]]
    replaced: tuple[str, ...] = ("receipts",)


class Graph(CompiledStateGraph[Any, Any, Any, Any]):
    """`keywords` are those that its builder was given, and `parts` the live objects among them."""

    def __init__(self, *, form: Form, parts: Parts, keywords: Mapping[str, Any], **compiled: Any) -> None:
        super().__init__(**compiled)
        self.form, self.parts, self.keywords = form, parts, keywords

    def get_input_schema(self, config: Any = None) -> type[BaseModel]:
        return self.form.model

    def get_input_jsonschema(self, config: Any = None) -> dict[str, Any]:
        schema = self.form.model.model_json_schema()
        if added := self._added_keys():
            whole = super().get_input_jsonschema(config)
            schema["properties"] |= {key: whole["properties"][key] for key in added}
            schema["$defs"] = schema.get("$defs", {}) | whole.get("$defs", {})
        return schema

    def invoke(self, input: Any, config: Any = None, **options: Any) -> Any:
        if self._stands_alone(config):
            return eventloop.run(super().ainvoke(input, config, **options))
        return super().invoke(input, config, **options)

    async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> Any:
        running = super().ainvoke(input, config, **options)
        return await (eventloop.run_async(running) if self._stands_alone(config) else running)

    def stream(self, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        return super().stream(self._packed(input), self._with_threads(config), **options)

    def astream(self, input: Any, config: Any = None, **options: Any) -> AsyncIterator[Any]:
        return super().astream(self._packed(input), config, **options)

    def batch(self, inputs: list[Any], config: Any = None, **options: Any) -> list[Any]:
        return super().batch(inputs, config if isinstance(config, list) else self._with_threads(config), **options)

    def bulk_update_state(self, config: RunnableConfig, supersteps: Supersteps) -> RunnableConfig:
        return super().bulk_update_state(config, self._edits(supersteps))

    async def abulk_update_state(self, config: RunnableConfig, supersteps: Supersteps) -> RunnableConfig:
        return await super().abulk_update_state(config, self._edits(supersteps))

    def _stands_alone(self, config: Any) -> bool:
        """Then a whole run crosses to the shared loop once, and not at each node.

        A checkpointer, a callback or a parent graph may be bound to the caller's own thread or loop.
        """
        configs = ensure_config(config), self.config or {}
        bound = any(one.get("callbacks") or one.get("configurable") for one in configs)
        return not (bound or self.checkpointer or self.store or self.cache)

    def _with_threads(self, config: Any) -> Any:
        return {"max_concurrency": (self.config or {}).get("max_concurrency", _THREADS), **(config or {})}

    def _added_keys(self) -> set[str]:
        return self.builder.input_schema.__annotations__.keys() - {self.form.channel, "settings"}

    def _packed(self, given: Any) -> Any:
        if given is None:  # Resuming from a checkpoint.
            return None
        if isinstance(given, Command):
            return replace(given, update=self._edit(given.update))
        form = self.form
        first = next(iter(form.model.model_fields))
        if isinstance(given, str):
            given = {first: given}
        elif isinstance(given, BaseModel) or is_dataclass(given):  # The form itself, or a parent graph's state.
            given = vars(given)
        elif not isinstance(given, Mapping):
            raise InputError(f"The {self.name} graph takes a dict with {first!r}, not a {type(given).__name__}.")
        added = {key: given[key] for key in self._added_keys() if key in given}
        fields = {key: value for key, value in given.items() if key not in added}
        return added | {form.channel: form.read(fields), "settings": {}}

    def _edits(self, supersteps: Supersteps) -> Supersteps:
        """An update made as an agent is that agent's own answer, and is added like any other."""
        return [
            [one if one.as_node == "agent" else one._replace(values=self._edit(one.values)) for one in updates]
            for updates in supersteps
        ]

    def _edit(self, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return values | {key: Overwrite(values[key]) for key in self.form.replaced if isinstance(values.get(key), list)}
