"""One adaptive limit on the requests in flight to a provider."""

import asyncio
import time
from collections import deque

# With a step down of 1 for each 429, the limit settles where about one request in ten is turned away.
_STEP_UP = 0.1


class Limiter:
    def __init__(self, ceiling: int) -> None:
        self.limit = float(ceiling)
        self.last_accepted = 0.0
        # Held until a reply is stored, so that replies cannot pile up behind a slow disk for a kill to lose.
        self.unstored = asyncio.Semaphore(2 * ceiling)
        self._ceiling = ceiling
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._in_flight -= 1
        self._admit()

    def accepted(self) -> None:
        self.last_accepted = time.monotonic()
        self.limit = min(self._ceiling, self.limit + _STEP_UP)

    def turned_away(self) -> None:
        self.limit = max(1, min(self.limit, 2 * self._in_flight) - 1)

    def _admit(self) -> None:
        while self._waiting and self._in_flight + 1 <= self.limit:
            turn = self._waiting.popleft()
            if not turn.done():
                self._in_flight += 1
                turn.set_result(None)
