"""LangChain's OpenAI chat model, without the work that a JSON reply does not need."""

from typing import Any

import httpx2
import orjson
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI

from delphic.models.faults import GarbledReplyError


class ChatCompletions(ChatOpenAI):
    """LangChain still builds the request and reads the reply, and OpenAI's client still sends it.

    Left out are the client's type-by-type copy of both bodies and a hop to a thread, which cost a fifth of a forecast.
    """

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
