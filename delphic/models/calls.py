"""The one call layer: reuse, budget, rate limit, timeout, retries, validation and the record."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage
from pydantic import BaseModel
from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_exponential, wait_random_exponential

from delphic.domain.errors import AccessError, DelphicError, ModelError, NoSuchModelError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import Receipt
from delphic.domain.settings import Settings
from delphic.ledger import Call
from delphic.models.billing import Bill
from delphic.models.faults import Fault, fault_in, hide_keys_in, interpret
from delphic.models.framing import Framing, Shorten
from delphic.models.limiter import Limiter
from delphic.models.metering import unmetered
from delphic.models.money import Account, Budget
from delphic.models.providers import client_of
from delphic.models.replies import InvalidReplyError, ReplyFormat, Schema
from delphic.models.specs import ModelSpec
from delphic.models.wire import ollama_context, send

_TRIES_FOR_A_VALID_REPLY = 2
_TRIES_AFTER_PASSING_FAULTS = 5
_FIRST_BACKOFF, _LONGEST_BACKOFF, _LONGEST_ASKED_WAIT = 0.5, 8.0, 900.0
_CUT_OFF = ("length", "MAX_TOKENS", "max_tokens", "model_context_window_exceeded")
# One's own server answers a few requests at a time, slowly, and keeps the rest waiting.
_OWN_SERVER_REQUESTS, _OWN_SERVER_SECONDS = 4, 900.0
_USUAL = Settings()
_AFTER_A_FAULT = retry_if_result(lambda outcome: isinstance(outcome, Fault))


@dataclass(frozen=True)
class Request:
    """With a pydantic model for `schema` the reply is an instance of it, and with a JSON schema it is a dict.

    `sample` keeps repeated samples of one prompt distinct. `read` may raise `InvalidReplyError` to ask again.
    Without `shorten`, a prompt that is too long for the model's context fails.
    """

    system: str
    prompt: str
    schema: type[BaseModel] | Schema
    sample: object = None
    read: Callable[[Any], Any] = lambda reply: reply
    label: str = ""
    shorten: Shorten | None = None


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

    exchange = _Exchange(request, wanted, model, settings, account.budget)
    async with exchange.limiter.unstored:
        try:
            with unmetered():
                answer = await exchange.valid_answer()
        except DelphicError as error:
            if exchange.replies or isinstance(error, ModelError):
                # Under a key of its own, so that a rerun asks again.
                receipts.append(await exchange.record(account, uuid4().hex, str(error)))
            raise
        except asyncio.CancelledError:
            if exchange.replies:
                await asyncio.shield(exchange.record(account, uuid4().hex, "stopped before a usable reply came"))
            raise
        else:
            receipts.append(await exchange.record(account, key))
        finally:
            exchange.bill.settle()
    if account.budget:
        account.budget.check()
    return answer


async def probe(request: Request, model: ModelSpec, settings: Settings) -> Receipt:
    """Ask without the ledger, and without waiting for a fault to pass."""
    exchange = _Exchange(request, ReplyFormat.of(request.schema), model, settings, None, patient=False)
    await exchange.valid_answer()
    return exchange.bill.receipt


@cache
def _limiter(provider: str, address: str | None, ceiling: int) -> Limiter:
    """One for each server."""
    return Limiter(ceiling)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limiter.cache_clear)


def _most_requests(model: ModelSpec, settings: Settings) -> int:
    if model.is_embedded:
        return 1
    if model.provider == "ollama" and not model.max_requests and settings.max_requests == _USUAL.max_requests:
        return _OWN_SERVER_REQUESTS
    return model.max_requests or settings.max_requests


def _timeout(model: ModelSpec, settings: Settings) -> float | None:
    if model.is_embedded:
        return None
    return _OWN_SERVER_SECONDS if model.is_self_hosted and settings.timeout == _USUAL.timeout else settings.timeout


def _last_fault(state: RetryCallState) -> Fault:
    assert state.outcome
    fault: Fault = state.outcome.result()
    return fault


def _pause(state: RetryCallState) -> float:
    if (asked := _last_fault(state).wait) is not None:
        return min(asked, _LONGEST_ASKED_WAIT) + 0.02
    half = wait_exponential(_FIRST_BACKOFF / 2, _LONGEST_BACKOFF / 2)
    return half(state) + wait_random_exponential(_FIRST_BACKOFF / 2, _LONGEST_BACKOFF / 2)(state)


class _Exchange:
    """One request, through all its tries."""

    def __init__(
        self,
        request: Request,
        wanted: ReplyFormat,
        model: ModelSpec,
        settings: Settings,
        budget: Budget | None,
        *,
        patient: bool = True,
    ) -> None:
        self._request, self._wanted, self._model = request, wanted, model
        self._settings, self._patient = settings, patient
        self._framing = Framing(request.system, request.prompt, request.shorten, wanted, model, settings.max_tokens)
        self.limiter = _limiter(model.provider, model.address, _most_requests(model, settings))
        self.bill = Bill(request.label or wanted.schema["title"], model, settings, budget)
        self.replies: list[str] = []

    async def valid_answer(self) -> Any:
        for _ in range(_TRIES_FOR_A_VALID_REPLY):
            message = await self._send_patiently()
            while not self._framing.read_in_full(message):
                message = await self._send_patiently()
            facts = message.response_metadata
            cut_off = (facts.get("finish_reason") or facts.get("stop_reason") or facts.get("done_reason")) in _CUT_OFF
            try:
                answer = self._request.read(self._wanted.read(message.text, cut_off=cut_off))
            except InvalidReplyError as error:
                problem = self._framing.ask_again(error, message, cut_off=cut_off)
            else:
                self._framing.worked()
                return answer
        raise ModelError(f"{self._model.label} gave no usable reply in {_TRIES_FOR_A_VALID_REPLY} tries: {problem}")

    async def record(self, account: Account, key: str, error: str | None = None) -> Receipt:
        receipt = self.bill.receipt
        receipt["key"] = key
        system, prompt = self._framing.asked
        await account.ledger.keep_call(Call(receipt, account.arm, system, prompt, self.replies, error))
        return receipt

    async def _send_patiently(self) -> AIMessage:
        began = time.monotonic()
        first = await self._send_adaptively()
        # Setting up retries costs a twentieth of a forecast's CPU, and few calls need them.
        if isinstance(first, AIMessage):
            return first
        faults: list[Fault] = []

        async def attempt() -> AIMessage | Fault:
            return await self._send_adaptively() if faults else first

        def give_up_if_hopeless(state: RetryCallState) -> None:
            self.bill.settle()
            faults.append(_last_fault(state))
            if error := self._hopeless(faults, began):
                raise error

        message: AIMessage = await AsyncRetrying(retry=_AFTER_A_FAULT, after=give_up_if_hopeless, wait=_pause)(attempt)
        return message

    def _hopeless(self, faults: list[Fault], began: float) -> DelphicError | None:
        last, model, accepted = faults[-1], self._model.label, self.limiter.last_accepted
        stalled = len(faults) > 2 and time.monotonic() - max(began, accepted) > self._settings.patience
        exhausted = sum(fault.kind in ("passing", "network") for fault in faults) == _TRIES_AFTER_PASSING_FAULTS
        exhausted |= not self._patient
        if last.kind == "no model":
            self._framing.habits.is_gone = True
            return NoSuchModelError(f"Cannot use {model}: {last.message}")
        if last.kind == "access" or (last.kind == "forbidden" and not self._framing.habits.has_answered):
            return AccessError(f"Cannot use {model}: {last.message}")
        if last.kind == "rate" and (stalled or (last.wait or 0) > _LONGEST_ASKED_WAIT):
            return AccessError(f"{model} accepts no request; try later: {last.message}")
        if exhausted and last.kind == "network" and accepted < began:
            return AccessError(f"{model} cannot be reached; check the network and the server: {last.message}")
        return ModelError(f"{model}: {last.message}") if exhausted or last.kind in ("final", "forbidden") else None

    async def _send_adaptively(self) -> AIMessage | Fault:
        while True:
            outcome = await self._send()
            if isinstance(outcome, AIMessage):
                return outcome
            if fault := self._framing.adapted(outcome) if outcome.about else outcome:
                return fault

    async def _send(self) -> AIMessage | Fault:
        model, habits = self._model, self._framing.habits
        client = await client_of(model)
        self.bill.settle()
        async with self.bill.turn(), self.limiter:
            try:
                if model.provider == "ollama" and not habits.context:
                    habits.context = await asyncio.wait_for(ollama_context(model, client), self._settings.timeout)
                out = self._framing.outgoing()
                await self.bill.reserve(out)
                async with asyncio.timeout(_timeout(model, self._settings)):
                    message = await send(model, client, out)
            except DelphicError:
                raise
            except Exception as error:
                fault = interpret(error, model.secrets, () if model.chat else model.parameters)
                is_crowded = fault.about == "context" or (model.is_self_hosted and isinstance(error, TimeoutError))
                if fault.kind == "rate" or (fault.kind == "passing" and is_crowded):
                    self.limiter.turned_away()
                if not isinstance(error, TimeoutError):  # A request that we gave up on may still be billed.
                    self.bill.turned_down()
                return fault
            self.limiter.accepted()
            hide_keys_in(message, model)
            self.replies.append(message.text)
            await self.bill.count(message)
        return fault_in(message, model) or message
