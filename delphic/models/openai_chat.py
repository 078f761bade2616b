"""LangChain's OpenAI chat model, without the work that a JSON reply does not need."""

from typing import Any, Self, cast
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
import orjson
from langchain_core.globals import get_llm_cache
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_openai import ChatOpenAI
from pydantic import PrivateAttr, model_validator

from delphic.models.faults import GarbledReplyError, ServerError

_CONNECT_SECONDS = 10
_UNSTATED_ERROR = 502


class ChatCompletions(ChatOpenAI):
    """LangChain still builds the request and reads the reply, and OpenAI's client gives the address and headers.

    Left out are that client's work on each request, a hop to a thread and, while nothing listens, callbacks.
    """

    _endpoint: "_Endpoint" = PrivateAttr()

    @model_validator(mode="after")
    def _locate(self) -> Self:
        self._endpoint = _Endpoint(self.root_async_client, self.openai_proxy)
        return self

    async def aclose(self) -> None:
        await self._endpoint.close()

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AIMessage:
        run = ensure_config(config).get("callbacks")
        if getattr(run, "handlers", True) or get_llm_cache():
            return await super().ainvoke(input, config, **options)
        result = await self._agenerate(input, **options)
        message = cast(AIMessage, result.generations[0].message)
        message.response_metadata = (result.llm_output or {}) | (result.generations[0].generation_info or {})
        return message

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        payload = self._get_request_payload(messages, stop=stop, **options)
        payload |= payload.pop("extra_body", None) or {}
        content = await self._endpoint.post(orjson.dumps(payload))
        try:
            reply = orjson.loads(content)
            # A gateway that has begun its reply can no longer change the status.
            if error := reply.get("error") or next((one.get("error") for one in reply.get("choices") or ()), None):
                code = str(error.get("code")) if isinstance(error, dict) else ""
                raise ServerError(int(code) if code.isdigit() else _UNSTATED_ERROR, error)
            if not reply.get("choices"):
                raise GarbledReplyError("the server's reply held no answer")
            return self._create_chat_result(reply)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise GarbledReplyError(f"the server's reply is not a chat completion: {error}") from None


class _Endpoint:
    """It follows no redirect, so a key goes only where it was meant to. Making one blocks."""

    def __init__(self, client: Any, proxy: str | None) -> None:
        parts = urlsplit(str(client.base_url))
        self._url = parts._replace(path=f"{parts.path.rstrip('/')}/chat/completions").geturl()
        headers = client.default_headers | client.auth_headers
        self._headers = {name: value for name, value in headers.items() if isinstance(value, str)}
        if parts.username:
            self._headers.pop("Authorization", None)
        proxies = {} if proxy_bypass(parts.netloc.rpartition("@")[2]) else getproxies()
        proxy = proxy or proxies.get(parts.scheme) or proxies.get("all")
        self._proxy = proxy and (proxy if "://" in proxy else f"http://{proxy}")
        self._ssl = httpx2.create_ssl_context() if parts.scheme == "https" else True
        self._session: aiohttp.ClientSession | None = None

    async def post(self, body: bytes) -> bytes:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, ssl=self._ssl),
                headers=self._headers,
                proxy=self._proxy,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            )
        try:
            async with self._session.post(self._url, data=body, allow_redirects=False) as response:
                content = await response.read()
        except aiohttp.ConnectionTimeoutError:
            raise ConnectionError("the server accepts no connection") from None
        if response.status < 300:
            return content
        try:
            error = orjson.loads(content)
        except ValueError:
            error = content.decode(errors="replace") or response.headers.get("Location")
        raise ServerError(response.status, error, response.headers)

    async def close(self) -> None:
        if self._session:
            await self._session.close()
