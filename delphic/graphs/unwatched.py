"""A stock node without LangGraph's bookkeeping for callbacks, while there are none."""

from collections.abc import AsyncIterator
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config


def spare_when_unwatched(node: Any) -> None:
    """`node` is one of a compiled graph's `nodes`. A copy of it is LangGraph's own again."""
    node.node = _Unwatched(node.node, node.bound, node.flat_writers)


class _Unwatched(Runnable[Any, Any]):
    """LangGraph runs a node and then its writers, each as a child run of its own, and the node in a task of its own."""

    def __init__(self, stock: Runnable[Any, Any], body: Runnable[Any, Any], writers: list[Runnable[Any, Any]]) -> None:
        self._stock, self._body, self._writers = stock, body, writers

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return self._stock.invoke(input, config, **options)

    def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        return self._stock.astream(input, config, **options)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        if not config or getattr(config.get("callbacks"), "handlers", True):
            return await self._stock.ainvoke(input, config, **options)
        config = config.copy()
        config.pop("run_name", None)  # A model's own callbacks would see it under the node's name.
        token = var_child_runnable_config.set(config)
        try:
            update = await self._body.ainvoke(input, config)
        finally:
            var_child_runnable_config.reset(token)
        for writer in self._writers:
            update = writer.invoke(update, config)
        return update
