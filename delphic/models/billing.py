"""What one request costs through all its tries: set aside before, counted after."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext

from langchain_core.messages import AIMessage

from delphic.domain.forecast import Receipt
from delphic.domain.settings import Settings
from delphic.models.money import Budget, most_input_tokens
from delphic.models.prices import Price, cost_of
from delphic.models.specs import ModelSpec
from delphic.models.wire import Outgoing

_prices: dict[tuple[object, ...], Price | None] = {}


class Bill:
    def __init__(self, purpose: str, model: ModelSpec, settings: Settings, budget: Budget | None) -> None:
        self._model, self._settings, self._budget = model, settings, budget
        self._reserved: float | None = None
        self._owed = self._foreseen = 0.0
        self.receipt = Receipt(
            calls=0, input_tokens=0, output_tokens=0, cost_usd=0.0, key="", purpose=purpose, model=model.name
        )

    def turn(self) -> AbstractAsyncContextManager[object]:
        """Under a budget, a model's first call goes alone: only its reply can show charges that are in no table."""
        budget, key = self._budget, self._model.fingerprint
        return nullcontext() if budget is None or key in budget.surcharges else _FirstCall(budget, key)

    async def reserve(self, out: Outgoing) -> None:
        if budget := self._budget:
            price = await self._price() or self._model.required_price(self._settings)
            self._foreseen = price.of(most_input_tokens(out.system, out.prompt, out.schema), out.room)
            most = self._foreseen + budget.surcharges.get(self._model.fingerprint, 0.0)
            await budget.reserve(most)
            self._reserved = self._owed = most

    def turned_down(self) -> None:
        self._owed = 0.0

    async def count(self, message: AIMessage) -> None:
        receipt, usage = self.receipt, message.usage_metadata
        receipt["calls"] += 1
        # A provider may serve another model under the name that we asked for.
        receipt["model"] = message.response_metadata.get("model_name") or receipt["model"]
        if usage:
            receipt["input_tokens"] += usage["input_tokens"]
            receipt["output_tokens"] += usage["output_tokens"]
        cost, so_far = cost_of(message, await self._price(receipt["model"])), receipt["cost_usd"]
        receipt["cost_usd"] = None if cost is None or so_far is None else round(so_far + cost, 10)
        self._owed = self._owed if cost is None else cost
        if self._budget:
            if self._reserved is not None and self._owed > self._reserved:
                self._budget.enlarge(self._reserved, self._owed)
                self._reserved = self._owed
            seen, key = self._budget.surcharges, self._model.fingerprint
            seen[key] = max(seen.get(key, 0.0), self._owed if self._owed > self._foreseen else 0.0)

    def settle(self) -> None:
        """Held until the reply is stored: a budget that runs out cancels other work, and must lose nothing paid for."""
        if self._budget and self._reserved is not None:
            self._budget.settle(self._reserved, self._owed)
            self._reserved = None

    async def _price(self, served: str | None = None) -> Price | None:
        model, settings = self._model, self._settings
        key = model.fingerprint, model.own_price, served, settings.input_price, settings.output_price
        if key not in _prices:
            _prices[key] = await asyncio.to_thread(model.price, settings, served)
        return _prices[key]


class _FirstCall:
    def __init__(self, budget: Budget, key: str) -> None:
        self._budget, self._key, self._lock = budget, key, budget.first_calls[key]

    async def __aenter__(self) -> None:
        await self._lock.acquire()
        self._is_first = self._key not in self._budget.surcharges
        if not self._is_first:
            self._lock.release()

    async def __aexit__(self, *_: object) -> None:
        if self._is_first:
            self._lock.release()
