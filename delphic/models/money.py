"""A budget that concurrent calls cannot pass."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

import orjson

from delphic.domain.errors import BudgetError, InputError

if TYPE_CHECKING:
    from delphic.ledger import Ledger

_FRAMING_TOKENS = 200


def most_input_tokens(*sent: object) -> int:
    """No tokeniser makes more than a token of a byte."""
    return len(orjson.dumps(sent, default=str)) + _FRAMING_TOKENS


class Budget:
    """The most that a call could cost is set aside before it is sent."""

    def __init__(self, usd: float) -> None:
        if not 0 <= usd < float("inf"):
            raise InputError(f"A budget is an amount of USD, not {usd}.")
        self.usd = usd
        self.spent = self.largest_reserve = 0.0
        self._reserved: list[float] = []
        self._settled = asyncio.Event()
        self.surcharges: dict[str, float] = {}
        """For each model that has answered, the dearest call that cost more than was foreseen, or 0."""
        self.first_calls: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def reserve(self, most: float) -> None:
        """Waits for calls under way, which may leave enough."""
        while self._reserved and not self._covers(most):
            self._settled.clear()
            await self._settled.wait()
        self.reserve_now(most)

    def reserve_now(self, most: float) -> None:
        self.check()
        if not self._covers(most):
            raise BudgetError(
                f"The budget of ${self.usd:g} has run out: ${self.spent:.4f} is spent, and the next call could "
                f"cost ${most:.4f}. Finished work is kept; run the same command again to go on."
            )
        self._reserved.append(most)
        self.largest_reserve = max(self.largest_reserve, most)

    def check(self) -> None:
        if self.spent > self.usd + 1e-9:
            raise BudgetError(
                f"The budget of ${self.usd:g} has been passed: ${self.spent:.4f} is spent, because a server charged "
                "more than its tokens could cost, as for web searches. Finished work is kept; run the same command "
                "again to go on."
            )

    def enlarge(self, reserved: float, cost: float) -> None:
        """A call has cost more than was set aside, and is not yet stored."""
        self._reserved[self._reserved.index(reserved)] = cost

    def settle(self, reserved: float, cost: float) -> None:
        self._reserved.remove(reserved)
        self.spent += cost
        self._settled.set()

    def _covers(self, most: float) -> bool:
        return self.spent + sum(self._reserved) + most <= self.usd


@dataclass(frozen=True)
class Account:
    """Who pays. Within one `run`, a request that was answered before is not sent again."""

    ledger: "Ledger"
    arm: str
    run: str | None
    resuming: bool
    budget: Budget | None
