"""Prices, and a budget that concurrent calls cannot pass."""

import asyncio
from dataclasses import dataclass
from functools import lru_cache

from delphic.domain.errors import BudgetError, InputError
from delphic.domain.settings import Settings
from delphic.models.specs import is_embedded

# Below every provider's long-context tier, and large enough to read a rate without rounding.
_SAMPLE_TOKENS = 100_000


@dataclass(frozen=True)
class Price:
    """USD a million tokens. Cached input is counted at the full rate, so a cost errs high."""

    input: float
    output: float

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


def price_of(spec: str, settings: Settings) -> Price | None:
    """The first look-up reads the price table, and blocks."""
    if is_embedded(spec):
        return Price(0, 0)
    if settings.input_price is not None and settings.output_price is not None:
        return Price(settings.input_price, settings.output_price)
    return _listed_price(spec)


def required_price(spec: str, settings: Settings) -> Price:
    if price := price_of(spec, settings):
        return price
    raise InputError(
        f"A budget needs a price, and that of {spec} is unknown. "
        "Give it in USD a million tokens: --set input_price=0.25 --set output_price=2"
    )


@lru_cache(maxsize=256)
def _listed_price(spec: str) -> Price | None:
    from genai_prices import Usage, calc_price

    name = spec.partition(":")[2].rpartition("/")[2]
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
        while self.spent + sum(self._reserved) + most > self.usd:
            if not self._reserved:
                raise BudgetError(
                    f"The budget of ${self.usd:g} has run out: ${self.spent:.4f} is spent, and the next call could "
                    f"cost ${most:.4f}. Finished work is kept; run the same command again to go on."
                )
            self._settled.clear()
            await self._settled.wait()
        self._reserved.append(most)

    def settle(self, reserved: float, cost: float) -> None:
        self._reserved.remove(reserved)
        self.spent += cost
        self._settled.set()
