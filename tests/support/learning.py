"""Forecasting, resolving and learning in a few words."""

import json

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

import delphic
from delphic import (
    Workspace,
    forecast_graph,
    revision_graph,
)
from delphic.models.embedded import ChatEmbedded
from tests.support.provider import Seen, usual_reply
from tests.support.questions import LEAF, match

FOCO = {"preset": "foco"}


def resolved(*rows):
    forecast_graph.batch(list(rows), context=FOCO)
    for row in rows:
        delphic.resolve(row["id"], row["outcome"], row["resolved_on"])


def learn(as_of="2026-03-01", graph=revision_graph, **settings):
    return graph.invoke({"as_of": as_of}, context=settings)["revision"]


def entries(leaf=LEAF):
    versions = Workspace.current().memory.versions()
    return versions.entries(leaf, versions.head)


def price(number):
    return match(number, question=f"Will the price of Bitcoin be above ${number + 90},000 on January {number + 2}?")


def is_repair(seen):
    return "<rejected>" in seen.prompt


def editing(**changes):
    return lambda seen: {"edits": [usual_reply(seen)["edits"][0] | changes]} if seen.purpose == "revise" else None


def small_model(provider):
    """The scripted model, passing for the embedded one."""

    class Relay(ChatEmbedded):
        def _generate(self, messages, stop=None, run_manager=None, json_schema=None, **_):
            system, prompt = (message.text for message in messages)
            seen = Seen(json_schema["title"], "small", system, prompt, json_schema, {}, 0)
            provider.seen.append(seen)
            return ChatResult(generations=[ChatGeneration(message=AIMessage(json.dumps(usual_reply(seen))))])

    return Relay(model="scripted")
