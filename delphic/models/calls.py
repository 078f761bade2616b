"""The one call layer: reuse, budget, rate limit, timeout, retries, validation and the record."""

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import uuid4

import orjson
from langchain_core.messages import AIMessage

from delphic.domain.errors import AccessError, DelphicError, ModelError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Receipt, total_usage
from delphic.domain.settings import Settings
from delphic.ledger import Call, Ledger
from delphic.models.faults import Fault, interpret
from delphic.models.limiter import Limiter
from delphic.models.money import Budget, Price, price_of, required_price
from delphic.models.providers import Endpoint
from delphic.models.schema import InvalidReplyError, Schema, read_reply

_TRIES_FOR_A_VALID_REPLY = 2
_TRIES_AFTER_PASSING_FAULTS = 5
_FIRST_BACKOFF, _LONGEST_BACKOFF, _LONGEST_ASKED_WAIT = 0.5, 8.0, 900.0
_FRAMING_TOKENS = 200


@dataclass(frozen=True)
class Request:
    """`sample` keeps repeated samples of one prompt distinct. `read` may raise `InvalidReplyError`."""

    system: str
    prompt: str
    schema: Schema
    sample: object = None
    read: Callable[[Any], Any] = lambda reply: reply
    label: str = ""


@dataclass(frozen=True)
class Account:
    """Who pays. Within one `run`, a request that was answered before is not sent again."""

    ledger: Ledger
    arm: str
    run: str | None
    resuming: bool
    budget: Budget | None


async def ask(
    request: Request, endpoint: Endpoint, settings: Settings, account: Account, receipts: list[Receipt]
) -> Any:
    """The model's reply as `request.read` gives it. Its receipt joins `receipts`, also when it fails."""
    key = uuid4().hex
    if account.run:
        content = request.system, request.prompt, request.schema, request.sample
        key = fingerprint(account.run, endpoint.spec, settings.seed, *content)
        if account.resuming and (earlier := await account.ledger.call(key)):
            receipts.append(earlier.receipt)
            return request.read(read_reply(earlier.replies[-1], request.schema))

    exchange = _Exchange(request, endpoint, settings, account)
    try:
        answer = await exchange.valid_answer()
    except DelphicError as error:
        if exchange.replies or isinstance(error, ModelError):
            # Under a key of its own, so that a rerun asks again.
            receipts.append(await exchange.record(uuid4().hex, str(error)))
        raise
    else:
        receipts.append(await exchange.record(key))
        return answer
    finally:
        exchange.settle()


@cache
def _limiter(provider: str, ceiling: int) -> Limiter:
    return Limiter(1 if provider == "local" else ceiling)


_prices: dict[tuple[str, float | None, float | None], Price | None] = {}


async def _price(spec: str, settings: Settings) -> Price | None:
    key = spec, settings.input_price, settings.output_price
    if key not in _prices:
        _prices[key] = await asyncio.to_thread(price_of, spec, settings)
    return _prices[key]


class _Exchange:
    """One request, through all its tries."""

    def __init__(self, request: Request, endpoint: Endpoint, settings: Settings, account: Account) -> None:
        self._request, self._endpoint, self._settings, self._account = request, endpoint, settings, account
        self._limiter = _limiter(endpoint.provider, settings.max_requests)
        self._reserved: float | None = None
        self._owed = 0.0
        self.replies: list[str] = []
        purpose, model = request.label or request.schema["title"], endpoint.spec.partition(":")[2]
        self._receipt = Receipt(**total_usage([]), key="", purpose=purpose, model=model)

    async def valid_answer(self) -> Any:
        # A long list of outcomes needs room in proportion, and the schema grows with it.
        prompt, room = self._request.prompt, self._settings.max_tokens + len(orjson.dumps(self._request.schema)) // 4
        for _ in range(_TRIES_FOR_A_VALID_REPLY):
            message = await self._send_patiently(prompt, room)
            try:
                return self._request.read(read_reply(message.text, self._request.schema))
            except InvalidReplyError as error:
                problem = str(error)
            if message.response_metadata.get("finish_reason") in ("length", "MAX_TOKENS"):
                problem, room = "the reply was cut off at the setting max_tokens", 2 * room
            prompt = f"{self._request.prompt}\n\nAn earlier try could not be used: {problem}. Answer again."
        raise ModelError(f"{self._endpoint.spec} gave no usable reply in {_TRIES_FOR_A_VALID_REPLY} tries: {problem}")

    async def record(self, key: str, error: str | None = None) -> Receipt:
        self._receipt["key"] = key
        request = self._request
        call = Call(self._receipt, self._account.arm, request.system, request.prompt, self.replies, error)
        await self._account.ledger.keep_call(call)
        return self._receipt

    def settle(self) -> None:
        """Held until the reply is stored: a budget that runs out cancels other work, and must lose nothing paid for."""
        if self._account.budget and self._reserved is not None:
            self._account.budget.settle(self._reserved, self._owed)
            self._reserved = None

    async def _send_patiently(self, prompt: str, room: int) -> AIMessage:
        began, tries, passing_faults = time.monotonic(), 0, 0
        while True:
            outcome = await self._send(prompt, room)
            if isinstance(outcome, AIMessage):
                return outcome
            self.settle()
            tries += 1
            passing_faults += outcome.kind in ("passing", "network")
            stalled = time.monotonic() - max(began, self._limiter.last_accepted) > self._settings.patience
            if outcome.kind == "access":
                raise AccessError(f"Cannot use {self._endpoint.spec}: {outcome.message}")
            if outcome.kind == "rate" and ((stalled and tries > 2) or (outcome.wait or 0) > _LONGEST_ASKED_WAIT):
                raise AccessError(f"{self._endpoint.spec} accepts no request; try later: {outcome.message}")
            exhausted = passing_faults == _TRIES_AFTER_PASSING_FAULTS
            if exhausted and outcome.kind == "network" and self._limiter.last_accepted < began:
                raise AccessError(f"{self._endpoint.spec} cannot be reached; check the network: {outcome.message}")
            if exhausted or outcome.kind == "final":
                raise ModelError(f"{self._endpoint.spec}: {outcome.message}")
            backoff = min(_FIRST_BACKOFF * 2 ** min(tries - 1, 10), _LONGEST_BACKOFF) * random.uniform(0.5, 1)
            await asyncio.sleep(backoff if outcome.wait is None else min(outcome.wait, _LONGEST_ASKED_WAIT) + 0.02)

    async def _send(self, prompt: str, room: int) -> AIMessage | Fault:
        request = self._request
        self.settle()
        async with self._limiter:
            await self._reserve(prompt, room)
            try:
                async with asyncio.timeout(None if self._endpoint.provider == "local" else self._settings.timeout):
                    message = await self._endpoint.send(request.system, prompt, request.schema, room)
            except DelphicError:
                raise
            except Exception as error:
                fault = interpret(error)
                if fault.kind == "rate":
                    self._limiter.turned_away()
                if not isinstance(error, TimeoutError):  # A request that we gave up on may still be billed.
                    self._owed = 0.0
                return fault
            self._limiter.accepted()
        await self._count(message)
        return message

    async def _reserve(self, prompt: str, room: int) -> None:
        if budget := self._account.budget:
            price = await _price(self._endpoint.spec, self._settings)
            # No tokeniser makes more than a token of a byte.
            sent = len(orjson.dumps([self._request.system, prompt, self._request.schema])) + _FRAMING_TOKENS
            most = (price or required_price(self._endpoint.spec, self._settings)).of(sent, room)
            await budget.reserve(most)
            self._reserved = self._owed = most

    async def _count(self, message: AIMessage) -> None:
        receipt, usage = self._receipt, message.usage_metadata
        self.replies.append(message.text)
        receipt["calls"] += 1
        # A provider may serve another model under the name that we asked for.
        receipt["model"] = message.response_metadata.get("model_name") or receipt["model"]
        price = await _price(f"{self._endpoint.provider}:{receipt['model']}", self._settings)
        price = price or await _price(self._endpoint.spec, self._settings)
        if usage:
            receipt["input_tokens"] += usage["input_tokens"]
            receipt["output_tokens"] += usage["output_tokens"]
        if usage and price:
            self._owed = price.of(usage["input_tokens"], usage["output_tokens"])
        so_far = receipt["cost_usd"]
        receipt["cost_usd"] = round(so_far + self._owed, 10) if usage and price and so_far is not None else None
