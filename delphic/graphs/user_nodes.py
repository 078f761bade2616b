"""A user's function or Runnable as the body of a node."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.config import get_config
from langgraph.pregel import Pregel
from langgraph.runtime import get_runtime
from langgraph.types import Command

from delphic.domain.errors import InputError, suggestion
from delphic.domain.settings import Settings
from delphic.runtime.step import Step
from delphic.system import eventloop

Update = dict[str, Any]
# Gives an `Update`. A user's node may give a `Command` that holds one.
Body = Callable[[Any, Step], Awaitable[Any]]
UserNode = Callable[..., Any] | Runnable[Any, Any]
# Checks what the node of that name gave, and returns it in its proper form. It also gets the state.
Check = Callable[[str, Update, Any], Update]

# Under `invoke` a subgraph must be invoked too, since its checkpointer may have no async methods.
run_is_sync: ContextVar[bool] = ContextVar("run_is_sync", default=False)


def as_body(name: str, node: UserNode, stock: Body | None, keys: Collection[str], check: Check | None) -> Body:
    call = _from_runnable(node, keys) if isinstance(node, Runnable) else _from_function(name, node, stock)

    async def body(state: Any, step: Step) -> Any:
        def checked(update: Any) -> Update:
            if not isinstance(update, Mapping):
                raise InputError(f"The node {name!r} must return a dict of the state that it changes.")
            for key in update.keys() - keys:
                hint = f"{suggestion(key, list(keys))} The builder's `state` adds keys."
                raise InputError(f"The node {name!r} returned {key!r}, which is not in the state. {hint}")
            # The cost so far is no change, though a node that returns the whole state hands it back.
            update = {key: value for key, value in update.items() if key != "receipts" or value != state.get(key)}
            update = {key: _plain(value) for key, value in update.items()}
            return check(name, update, state) if check else update

        async with step.users_node(name, state, get_config()["metadata"]["langgraph_step"]):
            result = await call(state, step)
        if isinstance(result, Command):
            return result if result.graph else replace(result, update=checked(result.update or {}))
        return checked({} if result is None else result)

    return body


def _from_runnable(runnable: Runnable[Any, Any], keys: Collection[str]) -> Body:
    async def call(state: Any, step: Step) -> Any:
        config = get_config()
        if run_is_sync.get():
            result = await asyncio.to_thread(runnable.invoke, state, config)
        else:
            result = await runnable.ainvoke(state, config)
        if not isinstance(runnable, Pregel) or not isinstance(result, Mapping):
            return result
        # A subgraph hands back its whole state, with keys of its own.
        return {key: value for key, value in result.items() if key in keys and (key, value) not in state.items()}

    return call


def _from_function(name: str, function: Callable[..., Any], stock: Body | None) -> Body:
    """It takes the state and, by name, what LangGraph offers a node, `step`, or the `stock` node that it replaces."""
    parameters = list(inspect.signature(function).parameters.values())[1:]
    offered = ["step", "runtime", "config", "store", "writer", *["stock"] * bool(stock)]
    wanted = [one.name for one in parameters if one.name in offered]
    for one in parameters:
        if (
            one.name not in wanted
            and one.default is one.empty
            and one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
        ):
            raise InputError(
                f"The node {name!r} takes {one.name!r}, which it cannot be given. {suggestion(one.name, offered)}"
            )
    is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    async def call(state: Any, step: Step) -> Any:
        def run_stock(state: Any) -> Any:
            assert stock
            running: Any = stock(state, step)
            return running if is_async else eventloop.run(running)

        runtime = get_runtime(Settings)
        if type(runtime.context) not in Settings.__subclasses__():
            runtime = replace(runtime, context=step.settings)
        at_hand = {"step": step, "runtime": runtime, "config": get_config(), "stock": run_stock}
        at_hand |= {"store": runtime.store, "writer": runtime.stream_writer}
        extras = {parameter: at_hand[parameter] for parameter in wanted}
        # A plain function runs in a thread, so that it may block, or run another graph.
        result = function(state, **extras) if is_async else await asyncio.to_thread(function, state, **extras)
        return await result if inspect.isawaitable(result) else result

    return call


def _plain(value: Any) -> Any:
    """With Python's own numbers in place of NumPy's, which neither the ledger nor a checkpoint can hold."""
    if type(value) is dict:
        return {key: _plain(item) for key, item in value.items()}
    if type(value) is list:
        return list(map(_plain, value))
    return value.item() if type(value).__module__ == "numpy" and not value.shape else value
