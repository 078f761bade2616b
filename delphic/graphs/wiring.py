"""One node body for `invoke`, `ainvoke`, `batch` and `stream`, whether it is ours or a user's."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import set_config_context
from langgraph.config import get_config
from langgraph.graph import StateGraph
from langgraph.runtime import Runtime, get_runtime

from delphic.domain.errors import InputError, suggestion
from delphic.domain.settings import Settings
from delphic.models.providers import Endpoint
from delphic.runtime.step import Parts, Step
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.retrievers import BaseRetriever

Update = dict[str, Any]
Body = Callable[[Any, Step], Awaitable[Update]]
# Runs a body, and decides what a failure in it means.
Guard = Callable[[Body, Any, Step], Awaitable[Update]]
Swaps = Mapping[str, Callable[..., Any]]

_DEFAULT_SETTINGS = Settings()


def _current_settings() -> Settings:
    context = get_runtime(Settings).context
    return _DEFAULT_SETTINGS if context is None else context


class Branch(Runnable[Any, Any]):
    """A choice of the next nodes. LangGraph would send a plain function to a thread under `ainvoke`."""

    def __init__(self, choose: Callable[[Any, Settings], Any]) -> None:
        self.name, self._choose = choose.__name__.lstrip("_"), choose

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        with set_config_context(config or {}) as context:
            return self._choose(input, context.run(_current_settings))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self.invoke(input, config)


@dataclass(frozen=True)
class Wiring:
    bodies: Mapping[str, Body]
    parts: Parts

    @classmethod
    def of(
        cls,
        bodies: Mapping[str, Body],
        swaps: Swaps | None,
        model: "BaseChatModel | None",
        search: "BaseRetriever | None",
    ) -> "Wiring":
        for name, function in (swaps or {}).items():
            if name not in bodies:
                raise InputError(f"There is no node {name!r}. {suggestion(name, list(bodies))}")
            if not callable(function):
                raise InputError(f"The node {name!r} must be a function.")
        if model is not None and not hasattr(model, "ainvoke"):
            raise InputError("`model` takes a LangChain chat model. Name one in the context: {'model': 'openai:NAME'}.")
        return cls(bodies, Parts(None if model is None else Endpoint.of(model), search, dict(swaps or {})))

    def add(self, graph: StateGraph[Any, Any, Any, Any], *names: str, guard: Guard | None = None) -> None:
        keys, swaps = list(graph.state_schema.__annotations__), self.parts.swaps
        for name in names:
            body = _adapted(name, swaps[name], keys) if name in swaps else self.bodies[name]
            graph.add_node(name, _Node(name, body, guard, self.parts))


class _Node(Runnable[Any, Update]):
    def __init__(self, name: str, body: Body, guard: Guard | None, parts: Parts) -> None:
        self.name, self._body, self._guard, self._parts = name, body, guard, parts

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return eventloop.run(self._run(input))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Update:
        return await eventloop.run_async(self._run(input))

    async def _run(self, state: Any) -> Update:
        step = Step(_current_settings(), await Workspace.current_async(), self._parts)
        update = await (self._guard(self._body, state, step) if self._guard else self._body(state, step))
        return update | {"receipts": step.receipts} if step.receipts else update


def _adapted(name: str, function: Callable[..., Any], keys: list[str]) -> Body:
    """A user's function takes the state and, by name, any of `step`, `runtime` and `config`."""
    wanted = list(inspect.signature(function).parameters)[1:]

    async def body(state: Any, step: Step) -> Update:
        runtime: Runtime[Settings] = replace(get_runtime(Settings), context=step.settings)
        offered = {"step": step, "runtime": runtime, "config": get_config()}
        extras = {parameter: offered[parameter] for parameter in wanted if parameter in offered}
        # A plain function runs in a thread, so that it may block, or run another graph.
        blocks = not inspect.iscoroutinefunction(function)
        result = await asyncio.to_thread(function, state, **extras) if blocks else function(state, **extras)
        update = (await result if inspect.isawaitable(result) else result) or {}
        if not isinstance(update, Mapping):
            raise InputError(f"The node {name!r} must return a dict of the state that it changes.")
        for key in update.keys() - keys:
            raise InputError(f"The node {name!r} returned {key!r}, which is not in the state. {suggestion(key, keys)}")
        return dict(update)

    return body
