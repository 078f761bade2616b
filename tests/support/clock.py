"""A clock that runs as the real one does, but jumps ahead where Delphic would wait for a service."""

import multiprocessing
import sys
import time
from datetime import UTC, datetime, timedelta

from delphic.domain import utc
from delphic.system import pacing

PROCESSES = multiprocessing.get_context("forkserver")


class Clock:
    """It can be handed to a process of PROCESSES, and is then the same clock there."""

    def __init__(self):
        self._ahead = PROCESSES.Value("d", 0, lock=False)  # A killed process could keep a lock for ever.

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self._ahead.value)

    def monotonic(self):
        return time.monotonic() + self._ahead.value

    def sleep(self, seconds):
        self._ahead.value += seconds

    def skip(self, **span):
        self.sleep(timedelta(**span).total_seconds())

    def stop(self):
        """Back to the real time, for any module that was imported meanwhile and so keeps this clock."""
        self._ahead.value = 0

    def install(self, change=setattr):
        """`change` may be `monkeypatch.setattr`."""
        real = utc.now
        for name, module in list(sys.modules.items()):
            if name.startswith("delphic.") and vars(module).get("now") is real:
                change(module, "now", self.now)
        change(pacing, "clock", self)
        pacing._shared.cache_clear()
