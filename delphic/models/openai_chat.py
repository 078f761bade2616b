"""LangChain's OpenAI chat model, without the work that a JSON reply does not need."""

from typing import Any, cast

import httpx2
import orjson
from langchain_core.globals import get_llm_cache
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_openai import ChatOpenAI

from delphic.models.faults import GarbledReplyError


class ChatCompletions(ChatOpenAI):
    """LangChain still builds the request and reads the reply, and OpenAI's client still sends it.

    Left out are the client's type-by-type copy of both bodies, a hop to a thread and, while nothing listens, callbacks.
    """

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
        response = await self.root_async_client.post(
            "/chat/completions", content=orjson.dumps(payload), cast_to=httpx2.Response
        )
        try:
            return self._create_chat_result(orjson.loads(response.content))
        except (ValueError, KeyError, TypeError) as error:
            raise GarbledReplyError(f"the server's reply is not a chat completion: {error}") from None
