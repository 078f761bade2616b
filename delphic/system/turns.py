"""Letting tasks that want the same thing take turns, so that only the first need fetch it."""

import asyncio
from weakref import WeakValueDictionary

# By loop too, since a lock serves one loop and a forked process has a new one.
_locks: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()


def turn_at(key: str) -> asyncio.Lock:
    return _locks.setdefault((asyncio.get_running_loop(), key), asyncio.Lock())
