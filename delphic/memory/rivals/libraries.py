"""What it takes to run another project's memory on Delphic's model and embedder."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

from delphic.domain.errors import InputError
from delphic.memory.base import Memory, Reply

_importing = threading.Lock()


def require(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(f"The memory {extra} is an extra. Install it with: pip install 'delphic[{extra}]'")


def import_with(module: str, **environment: str) -> None:
    """Import a library that acts on these variables as it loads. Its log is shown only if logging is set up."""
    with _importing:
        before = {name: os.environ[name] for name in environment if name in os.environ}
        os.environ.update(environment)
        try:
            import_module(module)
        finally:
            for name in environment:
                del os.environ[name]
            os.environ.update(before)
        if not (logger := logging.getLogger(module)).handlers:
            logger.addHandler(logging.NullHandler())


class LentModels:
    """A memory's model and embedder, lent to a library for one `with` block.

    Both libraries swallow or rewrap some failures. The first is raised at the end of the block, so that a spent budget
    stops the run and no lesson is stored with a part missing.
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._failures: list[Exception] = []

    def __enter__(self) -> "LentModels":
        return self

    def __exit__(self, *_: object) -> None:
        if self._failures:
            raise self._failures[0] from None

    def ask(self, system: str, prompt: str, reply: type[Reply]) -> Reply:
        with self._watched():
            return self._memory.ask(system, prompt, reply)

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        with self._watched():
            return [row.tolist() for row in self._memory.embed(texts)]

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._failures.append(error)
            raise
