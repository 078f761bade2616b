"""A scripted model on loopback, as OpenAI, Gemini, Anthropic or Ollama. It shows behaviour, never skill."""

import asyncio
import json
import re
import threading
from dataclasses import dataclass, field

from aiohttp import web

from delphic.models.schemas import BOUNDS
from delphic.testing import LESSON, ScriptedCall, fill, noise, usual_reply

__all__ = ["LESSON", "Provider", "Raw", "Seen", "fill", "noise", "usual_reply"]
_PROSE = {"title": "prose", "type": "string"}
_IN_WORDS = re.compile(r"fits this schema:\n(.+)")
_STATED = {
    key: re.compile(" ?" + re.escape(words).replace(r"\{\}", r"(-?[\d.e+-]*\d)") + r"(?!\d)")
    for key, words in BOUNDS.items()
}


@dataclass
class Seen:
    """`schema` is as a model understands it, from the request or the prompt. `enforced` is the one that was sent."""

    purpose: str
    model: str
    system: str
    prompt: str
    schema: dict
    body: dict
    began: float
    ended: float = 0.0
    enforced: dict | None = None
    key: str = ""

    documents = ScriptedCall.documents

    @property
    def is_revising(self):
        return "The panel's last answers" in self.prompt


@dataclass
class Raw:
    """A reply that is not simply the JSON that was asked for. `body` stands for all of it, and `usage` for parts."""

    text: str = ""
    status: int = 200
    finish: str = "stop"
    headers: dict = field(default_factory=dict)
    hang: float = 0
    code: str = "error"
    body: dict | None = None
    read: int | None = None
    usage: dict = field(default_factory=dict)


def understood(schema):
    """With the bounds that its descriptions state."""
    if not isinstance(schema, dict):
        return [understood(part) for part in schema] if isinstance(schema, list) else schema
    whole = {key: understood(part) for key, part in schema.items()}
    if isinstance(words := whole.get("description"), str):
        for key, pattern in _STATED.items():
            if found := pattern.search(words):
                whole[key], words = json.loads(found[1]), pattern.sub("", words)
        whole["description"] = words
        if not words:
            del whole["description"]
    return whole


class Provider:
    """`script(seen)` may give a reply, a `Raw`, or None for the usual one."""

    def __init__(self, latency=0.0, keep=True):
        self.seen, self.script, self.latency, self.keep = [], lambda seen: None, latency, keep
        self.in_flight, self._schemas = 0, {}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.url = asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()

    def asked(self, purpose):
        return [seen for seen in self.seen if seen.purpose == purpose]

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        routes = {"/v1/chat/completions": self._openai, "/v1beta/models/{call}": self._gemini}
        routes |= {"/v1/messages": self._anthropic, "/api/chat": self._ollama, "/api/show": self._show}
        routes["/openai/deployments/{name}/chat/completions"] = self._openai  # Azure's path.
        app.add_routes([web.post(path, handler) for path, handler in routes.items()])
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _answer(self, request, body, model, system, prompt, enforced):
        told = None if enforced else _IN_WORDS.search(prompt)
        spelled = told[1] if told else json.dumps(enforced or _PROSE)
        if spelled not in self._schemas:
            self._schemas[spelled] = understood(json.loads(spelled))
        schema = self._schemas[spelled]
        key = " ".join(request.headers.get(name, "") for name in ("Authorization", "x-api-key", "x-goog-api-key"))
        seen = Seen(schema["title"], model, system, prompt, schema, body, self._loop.time(), 0, enforced, key.strip())
        if self.keep:
            self.seen.append(seen)
        reply = self.script(seen)
        reply = reply if isinstance(reply, Raw) else Raw(json.dumps(usual_reply(seen) if reply is None else reply))
        self.in_flight += reply.status == 200
        try:
            await asyncio.sleep(reply.hang + (self.latency if reply.status == 200 else 0))
        finally:
            self.in_flight -= reply.status == 200
        seen.ended = self._loop.time()
        return reply, reply.read or (len(system) + len(prompt)) // 4, len(reply.text) // 4

    async def _openai(self, request):
        body = await request.json()
        schema = body["response_format"]["json_schema"]["schema"] if "response_format" in body else None
        reply, read, written = await self._answer(request, body, body["model"], *_texts(body), schema)
        choice = {"index": 0, "message": {"role": "assistant", "content": reply.text}, "finish_reason": reply.finish}
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written} | reply.usage
        served = {"id": "1", "object": "chat.completion", "created": 0, "model": f"{body['model']}-2026-03-17"}
        error = {"message": reply.text, "type": reply.code, "code": reply.code}
        return _respond(reply, served | {"choices": [choice], "usage": usage}, {"error": error})

    async def _gemini(self, request):
        body, model = await request.json(), request.match_info["call"].partition(":")[0]
        system, prompt = body["systemInstruction"]["parts"][0]["text"], body["contents"][0]["parts"][0]["text"]
        schema = body["generationConfig"].get("responseJsonSchema")
        reply, read, written = await self._answer(request, body, model, system, prompt, schema)
        finish = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}[reply.finish]
        candidate = {"content": {"role": "model", "parts": [{"text": reply.text}]}, "finishReason": finish}
        usage = {"promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written}
        error = {"code": reply.status, "message": reply.text, "status": reply.code}
        served = {"candidates": [candidate], "usageMetadata": usage | reply.usage, "modelVersion": model}
        return _respond(reply, served, {"error": error})

    async def _anthropic(self, request):
        body = await request.json()
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        system, prompt = body.get("system", ""), body["messages"][0]["content"]
        reply, read, written = await self._answer(request, body, body["model"], system, prompt, schema)
        served = {"id": "1", "type": "message", "role": "assistant", "model": body["model"]}
        served["content"] = [{"type": "text", "text": reply.text}]
        served["stop_reason"] = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[reply.finish]
        served["usage"] = {"input_tokens": read, "output_tokens": written} | reply.usage
        return _respond(reply, served, {"type": "error", "error": {"type": reply.code, "message": reply.text}})

    async def _ollama(self, request):
        """Like the real one, it cuts a prompt to its context and says nothing."""
        body = await request.json()
        reply, read, written = await self._answer(request, body, body["model"], *_texts(body), body.get("format"))
        served = {"model": body["model"], "message": {"role": "assistant", "content": reply.text}, "done": True}
        read = min(read, body.get("options", {}).get("num_ctx", 4096))
        served |= {"done_reason": reply.finish, "prompt_eval_count": read, "eval_count": written}
        return _respond(reply, served, {"error": reply.text})

    async def _show(self, request):
        """A model named "tiny-2048" was trained on that many tokens."""
        size = (await request.json())["model"].rpartition("-")[2]
        return web.json_response({"model_info": {"llama.context_length": int(size) if size.isdigit() else 131_072}})


def _texts(body):
    *before, prompt = (message["content"] for message in body["messages"])
    return "".join(before), prompt


def _respond(reply, served, error):
    body = reply.body or (served if reply.status == 200 else error)
    return web.json_response(body, status=reply.status, headers=reply.headers)


KEY = "sk-secret-0123456789"
