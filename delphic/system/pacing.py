"""Keeping to a service's limit on requests, across the threads of a process."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from queue import PriorityQueue
from threading import Lock
from typing import NamedTuple

from delphic.domain.errors import InputError

# Every wait for a service goes by this, so that a simulation can put a clock of its own here.
clock = time
_making = Lock()


class Rate(NamedTuple):
    requests: int
    seconds: float


class Pacer:
    """A request takes one of the turns, which is free again `seconds` after its reply.

    A server counts a request at some time before it replies, so it never sees too many in any window.
    """

    def __init__(self, rate: Rate) -> None:
        self.rate = rate
        self._free_at: PriorityQueue[float] = PriorityQueue()
        for _ in range(rate.requests):
            self._free_at.put(float("-inf"))

    @contextmanager
    def turn(self) -> Iterator[None]:
        free_at = self._free_at.get()
        try:
            if (wait := free_at - clock.monotonic()) > 0:
                clock.sleep(wait)
            yield
        finally:
            self._free_at.put(clock.monotonic() + self.rate.seconds)


def pacer(service: str, url: str, usual: Rate, kind: str = "") -> Pacer:
    """The one pacer of this kind of request. DELPHIC_SERVICE_RATE replaces the usual rate."""
    variable = f"DELPHIC_{service.upper()}_RATE"
    if given := os.environ.get(variable, "").strip():
        if not (found := re.fullmatch(r"([1-9]\d{0,3}) */ *(\d{1,5}(?:\.\d+)?) *s?", given)):
            raise InputError(f"{variable} is {given[:60]!r}. Write 8/10 for 8 requests (at most 9999) in 10 seconds.")
        usual = Rate(int(found[1]), float(found[2]))
    with _making:
        return _shared(os.getpid(), url, kind, usual)


@cache
def _shared(process: int, url: str, kind: str, rate: Rate) -> Pacer:
    """Keyed by process, because a forked child would wait for turns that its parent's threads hold."""
    return Pacer(rate)
