"""Prices, and a budget that concurrent calls cannot pass."""

import asyncio
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import orjson

from delphic.domain.errors import BudgetError, InputError

if TYPE_CHECKING:
    from delphic.ledger import Ledger

# Below every provider's long-context tier, and large enough to read a rate without rounding.
_SAMPLE_TOKENS = 100_000
_FRAMING_TOKENS = 200


@dataclass(frozen=True)
class Price:
    """USD a million tokens. Cached input is counted at the full rate, so a cost errs high."""

    input: float
    output: float

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


def most_input_tokens(*sent: object) -> int:
    """No tokeniser makes more than a token of a byte."""
    return len(orjson.dumps(sent, default=str)) + _FRAMING_TOKENS


@lru_cache(maxsize=256)
def listed_price(model_name: str) -> Price | None:
    """The first look-up reads the price table, and blocks."""
    from genai_prices import Usage, calc_price

    name = model_name.rpartition("/")[2]
    try:
        read = calc_price(Usage(input_tokens=_SAMPLE_TOKENS), name).total_price
        written = calc_price(Usage(output_tokens=_SAMPLE_TOKENS), name).total_price
    except LookupError:
        return None
    return Price(float(read * 10**6 / _SAMPLE_TOKENS), float(written * 10**6 / _SAMPLE_TOKENS))


class Budget:
    """The most that a call could cost is set aside before it is sent."""

    def __init__(self, usd: float) -> None:
        if not 0 <= usd < float("inf"):
            raise InputError(f"A budget is an amount of USD, not {usd}.")
        self.usd = usd
        self.spent = 0.0
        self._reserved: list[float] = []
        self._settled = asyncio.Event()

    async def reserve(self, most: float) -> None:
        """Waits for calls under way, which may leave enough."""
        while self._reserved and not self._covers(most):
            self._settled.clear()
            await self._settled.wait()
        self.reserve_now(most)

    def reserve_now(self, most: float) -> None:
        if not self._covers(most):
            raise BudgetError(
                f"The budget of ${self.usd:g} has run out: ${self.spent:.4f} is spent, and the next call could "
                f"cost ${most:.4f}. Finished work is kept; run the same command again to go on."
            )
        self._reserved.append(most)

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
