"""Calls that a user's own code makes through LangChain, counted, recorded and held to the budget."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

import orjson
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from delphic.domain.forecast import Receipt
from delphic.domain.settings import Settings
from delphic.ledger import Call
from delphic.models.faults import without_keys
from delphic.models.money import Account, most_input_tokens
from delphic.models.prices import cost_of
from delphic.models.specs import ModelSpec, reply_limit

_meter: ContextVar["_Meter | None"] = ContextVar("delphic_meter", default=None)
# Not inherited by child runs, so that `unmetered` holds inside a user's chain too.
register_configure_hook(_meter, inheritable=False)


@asynccontextmanager
async def metered(purpose: str, settings: Settings, account: Account, receipts: list[Receipt]) -> AsyncIterator[None]:
    """Each call made in this context, or a copy of it, gets a receipt, also if the block fails."""
    meter = _Meter(purpose, settings, account)
    token = _meter.set(meter)
    try:
        yield
    finally:
        _meter.reset(token)
        calls = meter.close()
        receipts.extend(call.receipt for call in calls)
        if calls:
            await asyncio.shield(asyncio.gather(*map(account.ledger.keep_call, calls)))
    if calls and account.budget:
        account.budget.check()


@contextmanager
def unmetered() -> Iterator[None]:
    """For the call layer, which keeps its own count."""
    token = _meter.set(None)
    try:
        yield
    finally:
        _meter.reset(token)


@dataclass(frozen=True)
class _Sent:
    model: ModelSpec
    system: str
    prompt: str
    reserved: float


class _Meter(BaseCallbackHandler):
    """LangChain calls it from any thread. The budget is touched only on the loop."""

    raise_error = True
    ignore_chain = ignore_retriever = ignore_agent = ignore_retry = ignore_custom_event = True

    def __init__(self, purpose: str, settings: Settings, account: Account) -> None:
        self._purpose, self._settings, self._account = purpose, settings, account
        self._loop, self._loop_thread = asyncio.get_running_loop(), threading.get_ident()
        self._under_way: dict[UUID, _Sent] = {}
        self._calls: list[Call] = []
        self._closed = False

    def on_chat_model_start(self, serialized: Any, messages: list[list[BaseMessage]], **run: Any) -> None:
        system = "\n\n".join(message.text for message in messages[0] if message.type == "system")
        self._start(system, "\n\n".join(message.text for message in messages[0] if message.type != "system"), run)

    def on_llm_start(self, serialized: Any, prompts: list[str], **run: Any) -> None:
        self._start("", prompts[0], run)

    def on_llm_end(self, response: LLMResult, **run: Any) -> None:
        if not (sent := self._under_way.pop(run["run_id"], None)):
            return
        generation = response.generations[0][0]
        message = getattr(generation, "message", None)
        usage, price = getattr(message, "usage_metadata", None), sent.model.price(self._settings)
        read, written = (usage["input_tokens"], usage["output_tokens"]) if usage else (0, 0)
        cost = cost_of(message, price) if isinstance(message, AIMessage) else None
        cost = cost and round(cost, 10)
        served = getattr(message, "response_metadata", {}).get("model_name") or sent.model.name
        reply = generation.text or orjson.dumps(getattr(message, "tool_calls", []), default=str).decode()
        receipt = self._receipt(served, read, written, cost)
        self._calls.append(Call(receipt, self._account.arm, sent.system, sent.prompt, [reply]))
        self._settle(sent, sent.reserved if cost is None else cost)

    def on_llm_error(self, error: BaseException, **run: Any) -> None:
        if sent := self._under_way.pop(run["run_id"], None):
            # Only a request that the provider turned down is surely free.
            refused = isinstance(getattr(error, "status_code", None) or getattr(error, "code", None), int)
            self._fail(sent, without_keys(f"{type(error).__name__}: {error}"), refused=refused)

    def close(self) -> list[Call]:
        self._closed = True
        while self._under_way:
            self._fail(self._under_way.popitem()[1], "the node ended before the reply came", refused=False)
        return list(self._calls)

    def _start(self, system: str, prompt: str, run: dict[str, Any]) -> None:
        facts, options = run.get("metadata") or {}, run.get("invocation_params") or {}
        name = facts.get("ls_model_name") or options.get("model") or options.get("_type") or "unknown"
        model, most = ModelSpec(facts.get("ls_provider") or "chat", str(name)), 0.0
        if budget := self._account.budget:
            room = facts.get("ls_max_tokens") or reply_limit(options) or self._settings.max_tokens
            most = model.required_price(self._settings).of(most_input_tokens(system, prompt, options), room)
            if threading.get_ident() == self._loop_thread:
                budget.reserve_now(most)
            else:
                asyncio.run_coroutine_threadsafe(budget.reserve(most), self._loop).result()
        self._under_way[run["run_id"]] = _Sent(model, system, prompt, most)
        # A thread outlives its cancelled node, and must neither spend nor keep what it has set aside.
        if self._closed and (sent := self._under_way.pop(run["run_id"], None)):
            self._settle(sent, 0.0)
            raise RuntimeError(f"The node {self._purpose!r} has ended, so it may call no model.")

    def _fail(self, sent: _Sent, error: str, *, refused: bool) -> None:
        receipt = self._receipt(sent.model.name, 0, 0, 0.0 if refused else None)
        receipt["calls"] = int(not refused)
        self._calls.append(Call(receipt, self._account.arm, sent.system, sent.prompt, [], error))
        self._settle(sent, 0.0 if refused else sent.reserved)

    def _receipt(self, model: str, read: int, written: int, cost: float | None) -> Receipt:
        key, purpose = uuid4().hex, self._purpose
        return Receipt(
            calls=1, input_tokens=read, output_tokens=written, cost_usd=cost, key=key, purpose=purpose, model=model
        )

    def _settle(self, sent: _Sent, cost: float) -> None:
        if not (budget := self._account.budget):
            return
        if threading.get_ident() == self._loop_thread:
            budget.settle(sent.reserved, cost)
        else:
            self._loop.call_soon_threadsafe(budget.settle, sent.reserved, cost)
