"""The one call layer: reuse, budget, rate limit, timeout, retries, validation and the record."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import uuid4

import orjson
from langchain_core.messages import AIMessage
from pydantic import BaseModel
from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_exponential, wait_random_exponential

from delphic.domain.errors import AccessError, DelphicError, ModelError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Receipt
from delphic.domain.settings import Settings
from delphic.ledger import Call
from delphic.models.faults import Fault, interpret
from delphic.models.limiter import Limiter
from delphic.models.metering import unmetered
from delphic.models.money import Account, Price, most_input_tokens
from delphic.models.providers import client_of, send
from delphic.models.replies import InvalidReplyError, ReplyFormat, Schema
from delphic.models.specs import ModelSpec

_TRIES_FOR_A_VALID_REPLY = 2
_TRIES_AFTER_PASSING_FAULTS = 5
_FIRST_BACKOFF, _LONGEST_BACKOFF, _LONGEST_ASKED_WAIT = 0.5, 8.0, 900.0
_AFTER_A_FAULT = retry_if_result(lambda outcome: isinstance(outcome, Fault))


@dataclass(frozen=True)
class Request:
    """With a pydantic model for `schema` the reply is an instance of it, and with a JSON schema it is a dict.

    `sample` keeps repeated samples of one prompt distinct. `read` may raise `InvalidReplyError` to ask again.
    """

    system: str
    prompt: str
    schema: type[BaseModel] | Schema
    sample: object = None
    read: Callable[[Any], Any] = lambda reply: reply
    label: str = ""


async def ask(request: Request, model: ModelSpec, settings: Settings, account: Account, receipts: list[Receipt]) -> Any:
    """The model's reply as `request.read` gives it. Its receipt joins `receipts`, also when it fails."""
    key, wanted = uuid4().hex, ReplyFormat.of(request.schema)
    if account.run:
        content = request.system, request.prompt, wanted.schema, request.sample
        key = fingerprint(account.run, model.fingerprint, settings.seed, *content)
        if account.resuming and (earlier := await account.ledger.call(key)):
            try:
                answer = request.read(wanted.read(earlier.replies[-1]))
            except InvalidReplyError:
                key = uuid4().hex  # It was kept for a reader that asked less.
            else:
                receipts.append(earlier.receipt)
                return answer

    exchange = _Exchange(request, wanted, model, settings, account)
    async with _limiter(model.provider, model.address, settings.max_requests).unstored:
        try:
            with unmetered():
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
def _limiter(provider: str, address: str | None, ceiling: int) -> Limiter:
    return Limiter(1 if provider == "local" else ceiling)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limiter.cache_clear)
_prices: dict[tuple[str, float | None, float | None], Price | None] = {}


async def _price(model: ModelSpec, settings: Settings) -> Price | None:
    key = model.label, settings.input_price, settings.output_price
    if key not in _prices:
        _prices[key] = await asyncio.to_thread(model.price, settings)
    return _prices[key]


def _fault_in(state: RetryCallState) -> Fault:
    assert state.outcome
    fault: Fault = state.outcome.result()
    return fault


def _pause(state: RetryCallState) -> float:
    if (asked := _fault_in(state).wait) is not None:
        return min(asked, _LONGEST_ASKED_WAIT) + 0.02
    half = wait_exponential(_FIRST_BACKOFF / 2, _LONGEST_BACKOFF / 2)
    return half(state) + wait_random_exponential(_FIRST_BACKOFF / 2, _LONGEST_BACKOFF / 2)(state)


class _Exchange:
    """One request, through all its tries."""

    def __init__(
        self, request: Request, wanted: ReplyFormat, model: ModelSpec, settings: Settings, account: Account
    ) -> None:
        self._request, self._wanted, self._model = request, wanted, model
        self._settings, self._account = settings, account
        self._limiter = _limiter(model.provider, model.address, settings.max_requests)
        self._reserved: float | None = None
        self._owed = 0.0
        self.replies: list[str] = []
        purpose = request.label or wanted.schema["title"]
        self._receipt = Receipt(
            calls=0, input_tokens=0, output_tokens=0, cost_usd=0.0, key="", purpose=purpose, model=model.name
        )

    async def valid_answer(self) -> Any:
        # A long list of outcomes needs room in proportion, and the schema grows with it.
        room = self._model.max_tokens or self._settings.max_tokens + len(orjson.dumps(self._wanted.schema)) // 4
        prompt = self._request.prompt
        for _ in range(_TRIES_FOR_A_VALID_REPLY):
            message = await self._send_patiently(prompt, room)
            try:
                return self._request.read(self._wanted.read(message.text))
            except InvalidReplyError as error:
                problem = str(error)
            if message.response_metadata.get("finish_reason") in ("length", "MAX_TOKENS"):
                problem, room = "the reply was cut off at the setting max_tokens", self._model.max_tokens or 2 * room
            prompt = f"{self._request.prompt}\n\nAn earlier try could not be used: {problem}. Answer again."
        raise ModelError(f"{self._model.label} gave no usable reply in {_TRIES_FOR_A_VALID_REPLY} tries: {problem}")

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
        began = time.monotonic()
        first = await self._send(prompt, room)
        # Setting up retries costs a twentieth of a forecast's CPU, and few calls need them.
        if isinstance(first, AIMessage):
            return first
        faults: list[Fault] = []

        async def attempt() -> AIMessage | Fault:
            return await self._send(prompt, room) if faults else first

        def give_up_if_hopeless(state: RetryCallState) -> None:
            self.settle()
            faults.append(_fault_in(state))
            if error := self._hopeless(faults, began):
                raise error

        message: AIMessage = await AsyncRetrying(retry=_AFTER_A_FAULT, after=give_up_if_hopeless, wait=_pause)(attempt)
        return message

    def _hopeless(self, faults: list[Fault], began: float) -> DelphicError | None:
        last, model, accepted = faults[-1], self._model.label, self._limiter.last_accepted
        stalled = len(faults) > 2 and time.monotonic() - max(began, accepted) > self._settings.patience
        exhausted = sum(fault.kind in ("passing", "network") for fault in faults) == _TRIES_AFTER_PASSING_FAULTS
        if last.kind == "access":
            return AccessError(f"Cannot use {model}: {last.message}")
        if last.kind == "rate" and (stalled or (last.wait or 0) > _LONGEST_ASKED_WAIT):
            return AccessError(f"{model} accepts no request; try later: {last.message}")
        if exhausted and last.kind == "network" and accepted < began:
            return AccessError(f"{model} cannot be reached; check the network: {last.message}")
        return ModelError(f"{model}: {last.message}") if exhausted or last.kind == "final" else None

    async def _send(self, prompt: str, room: int) -> AIMessage | Fault:
        client = await client_of(self._model)
        self.settle()
        async with self._limiter:
            await self._reserve(prompt, room)
            try:
                async with asyncio.timeout(None if self._model.provider == "local" else self._settings.timeout):
                    message = await send(self._model, client, self._request.system, prompt, self._wanted.schema, room)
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
            price = await _price(self._model, self._settings)
            sent = most_input_tokens(self._request.system, prompt, self._wanted.schema)
            most = (price or self._model.required_price(self._settings)).of(sent, room)
            await budget.reserve(most)
            self._reserved = self._owed = most

    async def _count(self, message: AIMessage) -> None:
        receipt, usage = self._receipt, message.usage_metadata
        self.replies.append(message.text)
        receipt["calls"] += 1
        # A provider may serve another model under the name that we asked for.
        receipt["model"] = message.response_metadata.get("model_name") or receipt["model"]
        price = await _price(ModelSpec(self._model.provider, receipt["model"]), self._settings)
        price = price or await _price(self._model, self._settings)
        if usage:
            receipt["input_tokens"] += usage["input_tokens"]
            receipt["output_tokens"] += usage["output_tokens"]
        if usage and price:
            self._owed = price.of(usage["input_tokens"], usage["output_tokens"])
        so_far = receipt["cost_usd"]
        receipt["cost_usd"] = round(so_far + self._owed, 10) if usage and price and so_far is not None else None
