"""Our shortcut through LangChain's OpenAI model sends and returns what the stock one does."""

import pytest
from langchain_openai import ChatOpenAI

from delphic.models import ModelSpec
from delphic.models.faults import interpret
from delphic.models.providers import client_of
from delphic.models.roles import named_model
from delphic.models.wire import Outgoing, send
from delphic.system import eventloop
from tests.support.provider import Raw

SCHEMA = {"title": "guess", "type": "object", "properties": {"p": {"type": "number"}}}


async def outcome(spec):
    try:
        reply = await send(spec, await client_of(spec), Outgoing("Guess.", "Will the café open?", SCHEMA, 99))
    except Exception as error:
        return interpret(error).kind, interpret(error).wait
    # Of the rest, the stock client spells what the server left out as None.
    return reply.text, reply.usage_metadata, [reply.response_metadata[key] for key in ("model_name", "finish_reason")]


@pytest.mark.parametrize("name", ["gpt-5.4-mini", "o4-mini", "my/own"])
@pytest.mark.parametrize(
    "reply",
    [
        None,
        Raw('{"p', finish="length"),
        Raw(status=429, headers={"Retry-After": "3"}),
        Raw(status=401),
        Raw(status=503),
        Raw("maximum context length", status=400),
    ],
)
def test_it_matches_the_stock_model(provider, name, reply):
    provider.script = lambda seen: reply
    stock = ModelSpec.of(ChatOpenAI(model=name, max_retries=0, use_responses_api=False))
    assert eventloop.run(outcome(named_model(f"openai:{name}"))) == eventloop.run(outcome(stock))
    ours, theirs = provider.seen
    assert ours.body == theirs.body
