"""A scripted model behind the OpenAI and Gemini wire formats, on loopback. It shows behaviour, never skill."""

import asyncio
import json
import threading
from dataclasses import dataclass, field

from aiohttp import web

from delphic.testing import LESSON, ScriptedCall, fill, noise, usual_reply

__all__ = ["LESSON", "Provider", "Raw", "Seen", "fill", "noise", "usual_reply"]
_PROSE = {"title": "prose", "type": "string"}


@dataclass
class Seen:
    purpose: str
    model: str
    system: str
    prompt: str
    schema: dict
    body: dict
    began: float
    ended: float = 0.0

    documents = ScriptedCall.documents

    @property
    def is_revising(self):
        return "The panel's last answers" in self.prompt


@dataclass
class Raw:
    """A reply that is not simply the JSON that was asked for."""

    text: str = ""
    status: int = 200
    finish: str = "stop"
    headers: dict = field(default_factory=dict)
    hang: float = 0
    code: str = "error"


class Provider:
    """`script(seen)` may give a reply, a `Raw`, or None for the usual one."""

    def __init__(self, latency=0.0, keep=True):
        self.seen, self.script, self.latency, self.keep = [], lambda seen: None, latency, keep
        self.in_flight = 0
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
        app.add_routes(
            [web.post("/v1/chat/completions", self._openai), web.post("/v1beta/models/{call}", self._gemini)]
        )
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _answer(self, model, system, prompt, schema, body):
        seen = Seen(schema["title"], model, system, prompt, schema, body, self._loop.time())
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
        return reply, (len(system) + len(prompt)) // 4, len(reply.text) // 4

    async def _openai(self, request):
        body = await request.json()
        *before, prompt = (message["content"] for message in body["messages"])
        system = "".join(before)
        schema = body["response_format"]["json_schema"]["schema"] if "response_format" in body else _PROSE
        reply, read, written = await self._answer(body["model"], system, prompt, schema, body)
        if reply.status != 200:
            error = {"message": reply.text, "type": reply.code, "code": reply.code}
            return web.json_response({"error": error}, status=reply.status, headers=reply.headers)
        choice = {"index": 0, "message": {"role": "assistant", "content": reply.text}, "finish_reason": reply.finish}
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        served = {"id": "1", "object": "chat.completion", "created": 0, "model": f"{body['model']}-2026-03-17"}
        return web.json_response(served | {"choices": [choice], "usage": usage})

    async def _gemini(self, request):
        body, model = await request.json(), request.match_info["call"].partition(":")[0]
        system, prompt = body["systemInstruction"]["parts"][0]["text"], body["contents"][0]["parts"][0]["text"]
        schema = body["generationConfig"]["responseJsonSchema"]
        reply, read, written = await self._answer(model, system, prompt, schema, body)
        if reply.status != 200:
            error = {"code": reply.status, "message": reply.text, "status": reply.code}
            return web.json_response({"error": error}, status=reply.status, headers=reply.headers)
        finish = "STOP" if reply.finish == "stop" else "MAX_TOKENS"
        candidate = {"content": {"role": "model", "parts": [{"text": reply.text}]}, "finishReason": finish}
        usage = {"promptTokenCount": read, "candidatesTokenCount": written, "totalTokenCount": read + written}
        return web.json_response({"candidates": [candidate], "usageMetadata": usage, "modelVersion": model})
