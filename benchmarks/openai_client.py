"""CPU for one call through our OpenAI model, beside LangChain's stock one and the client's default transport.

python -m benchmarks.openai_client
"""

import asyncio
import time
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.runnables.config import var_child_runnable_config
from langchain_openai import ChatOpenAI
from openai import DefaultAioHttpClient, DefaultAsyncHttpxClient

from delphic.domain.question import Question
from delphic.models import PROFILES, ModelSpec
from delphic.models.openai_chat import ChatCompletions
from delphic.models.replies import ReplyFormat
from delphic.models.wire import Outgoing, send
from delphic.prompts.answers import answer_reply
from tests.support.provider import Provider

CONCURRENCY, CALLS_EACH = 64, 5


async def milliseconds(kind: Any, transport: Any, url: str) -> float:
    """Of the calling thread alone, since the server shares the process."""
    schema = ReplyFormat.of(answer_reply(Question.parse({"question": "Rain?"}), [], PROFILES["standard"])).schema
    async with transport() as http:
        chat = kind(model="m", api_key="none", base_url=f"{url}/v1", http_async_client=http)
        spec = ModelSpec.of(chat)

        async def call(times: int) -> None:
            var_child_runnable_config.set({"callbacks": AsyncCallbackManager([])})  # As inside a graph.
            for _ in range(times):
                await send(spec, chat, Outgoing("Forecast.", "Some evidence. " * 600, schema, 4096))

        await call(3)
        began = time.thread_time()
        await asyncio.gather(*(call(CALLS_EACH) for _ in range(CONCURRENCY)))
        spent = time.thread_time() - began
        if kind is ChatCompletions:
            await chat.aclose()
        return 1000 * spent / (CONCURRENCY * CALLS_EACH)


def main() -> None:
    provider = Provider(latency=0.05, keep=False)
    for name, kind, transport in (
        ("ours", ChatCompletions, DefaultAioHttpClient),
        ("ChatOpenAI on aiohttp", ChatOpenAI, DefaultAioHttpClient),
        ("ChatOpenAI on httpx2", ChatOpenAI, DefaultAsyncHttpxClient),
    ):
        print(f"{name}: {asyncio.run(milliseconds(kind, transport, provider.url)):.2f} ms")
    provider.close()


if __name__ == "__main__":
    main()
