"""The one event loop on which all of Delphic's asynchronous work runs.

A provider's client binds to the first loop that uses it. One long-lived loop lets `invoke`, `ainvoke` and threads share
clients, rate limits and budgets without locks.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = 256
_starting = threading.Lock()


@cache
def _start_loop(process: int) -> asyncio.AbstractEventLoop:
    """Keyed by process, because a forked child inherits the loop without its thread."""
    loop = asyncio.new_event_loop()
    # The default of a few threads would let slow searches hold up the ledger.
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    threading.Thread(target=_keep_running, args=[loop], name="delphic", daemon=True).start()
    return loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    """A task that exits, as Rich does on a closed pipe, also stops its loop. Its caller would wait for ever."""
    while True:
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def _shared_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _start_loop(os.getpid())


@contextmanager
def _submitted(work: Coroutine[Any, Any, Result]) -> Iterator[Future[Result]]:
    future = asyncio.run_coroutine_threadsafe(work, _shared_loop())
    try:
        yield future
    finally:
        future.cancel()


def run(work: Coroutine[Any, Any, Result]) -> Result:
    """Wait for `work` from ordinary code. Ctrl-C cancels it."""
    with _submitted(work) as future:
        return future.result()


async def run_async(work: Coroutine[Any, Any, Result]) -> Result:
    """Wait for `work` from any event loop."""
    if asyncio.get_running_loop() is _shared_loop():
        return await work
    with _submitted(work) as future:
        return await asyncio.wrap_future(future)


async def for_each(items: Iterable[Item], work: Callable[[Item], Awaitable[None]], concurrency: int) -> None:
    """Work through `items`. After an error nothing new starts, but work under way (and paid for) finishes."""
    waiting = iter(items)
    errors: list[Exception] = []

    async def worker() -> None:
        try:
            for item in waiting:
                if errors:
                    return
                await work(item)
        except Exception as error:
            errors.append(error)

    await asyncio.gather(*(worker() for _ in range(concurrency)))
    if errors:
        raise errors[0]


class Batcher(Generic[Item, Result]):
    """Runs blocking work in a thread, in one batch for all the callers that arrived during the last one."""

    def __init__(self, work: Callable[[list[Item]], Sequence[Result] | None]) -> None:
        self._work = work
        self._waiting: list[tuple[Item, asyncio.Future[Any]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def __call__(self, item: Item) -> Result:
        loop = asyncio.get_running_loop()
        if self._draining and self._draining.get_loop() is not loop:  # Forked: the parent sees to its own callers.
            self._waiting, self._draining = [], None
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((item, future))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await future

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                results = await asyncio.to_thread(self._work, [item for item, _ in batch])
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
                continue
            for index, (_, future) in enumerate(batch):
                if not future.done():
                    future.set_result(None if results is None else results[index])
