"""One request for JSON, in the terms of each provider's chat model."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from delphic.domain.errors import InputError
from delphic.models.schemas import Schema
from delphic.models.specs import ModelSpec

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

TAKE_SCHEMAS = {"openai", "openrouter", "google", "anthropic", "ollama", "local", "scripted"}
LIMIT_NAMES = "max_tokens", "max_completion_tokens"
# Ollama's own default is often 4,096 tokens. This holds the usual evidence and reply, and fits most machines.
_OLLAMA_CONTEXT = 16_384
_OLLAMA_FIELDS = {"reasoning_effort", "think", "keep_alive", "max_tokens"}


@dataclass(frozen=True, slots=True)
class Outgoing:
    """`room` is the limit on the reply, sent to an OpenAI-compatible server under `limit_name`."""

    system: str
    prompt: str
    schema: Schema | None
    room: int
    limit_name: str = "max_completion_tokens"
    context: int | None = None


async def send(spec: ModelSpec, client: "Runnable[Any, Any]", out: Outgoing) -> AIMessage:
    options = _OPTIONS[spec.provider](spec, out) if spec.provider in _OPTIONS else _any_other(spec, client, out)
    messages = [SystemMessage(out.system), HumanMessage(out.prompt)] if out.system else [HumanMessage(out.prompt)]
    reply = await client.ainvoke(messages, **options)
    if not isinstance(reply, AIMessage):
        raise InputError(f"`model` takes a LangChain chat model, but this one returned a {type(reply).__name__}.")
    return reply


def usual_limit_name(spec: ModelSpec) -> str:
    """OpenAI's reasoning models refuse the old name. Ollama and others ignore or refuse the new one."""
    is_openai = spec.provider == "openai" and (not spec.address or re.match(r"gpt-[5-9]|o\d", spec.name))
    return LIMIT_NAMES[bool(is_openai)]


async def ollama_context(spec: ModelSpec, client: Any) -> int:
    """The context that we ask for. It stays the same, since each change loads the model again."""
    from ollama import ResponseError

    asked = spec.context or spec.parameters.get("num_ctx")
    try:
        shown = await client._async_client.show(spec.name)
    except ResponseError:  # If it matters, the request itself will say so.
        return asked or _OLLAMA_CONTEXT
    own = re.search(r"^num_ctx\s+(\d+)", shown.parameters or "", re.MULTILINE)
    trained = [size for name, size in (shown.modelinfo or {}).items() if name.partition(".")[2] == "context_length"]
    return int(min([asked or (int(own[1]) if own else _OLLAMA_CONTEXT), *trained]))


def _openai(spec: ModelSpec, out: Outgoing) -> dict[str, Any]:
    # Through `extra_body` a cut-off reply still reports its usage, and no parameter is dropped on the way.
    body = dict(spec.extra_body if spec.chat else spec.parameters)
    if spec.provider == "openrouter" and (effort := body.pop("reasoning_effort", None)):
        body["reasoning"] = {**body.get("reasoning", {}), "effort": effort}
    if not (spec.chat and spec.max_tokens):
        body = {name: value for name, value in body.items() if name not in LIMIT_NAMES} | {out.limit_name: out.room}
    if out.schema:
        wanted = {"name": out.schema["title"], "strict": True, "schema": out.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": wanted}
    return {"extra_body": body}


def _google(spec: ModelSpec, out: Outgoing) -> dict[str, Any]:
    wanted = {"response_mime_type": "application/json", "response_json_schema": out.schema} if out.schema else {}
    return {**wanted, "max_output_tokens": out.room}


def _anthropic(spec: ModelSpec, out: Outgoing) -> dict[str, Any]:
    wanted = {"output_config": {"format": {"type": "json_schema", "schema": out.schema}}} if out.schema else {}
    return {**wanted, "max_tokens": out.room}


def _ollama(spec: ModelSpec, out: Outgoing) -> dict[str, Any]:
    given = spec.parameters
    options = {name: value for name, value in given.items() if name not in _OLLAMA_FIELDS}
    think = given.get("reasoning_effort", given.get("think"))
    return {
        "options": options | {"num_predict": out.room, "num_ctx": out.context},
        "format": out.schema,
        "reasoning": False if think == "none" else think,
        "keep_alive": given.get("keep_alive"),
        "stream": False,
    }


def _in_process(spec: ModelSpec, out: Outgoing) -> dict[str, Any]:
    return {"json_schema": out.schema, "max_tokens": out.room}


def _any_other(spec: ModelSpec, client: Any, out: Outgoing) -> dict[str, Any]:
    """A user's own chat model keeps its own limit."""
    return {"max_tokens": out.room} if spec.chat is None and "max_tokens" in type(client).model_fields else {}


_OPTIONS = {
    "openai": _openai,
    "openrouter": _openai,
    "google": _google,
    "anthropic": _anthropic,
    "ollama": _ollama,
    "local": _in_process,
    "scripted": _in_process,
}
