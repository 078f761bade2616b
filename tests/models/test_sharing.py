"""Two arms share a call if, and only if, nothing that could change its answer differs."""

from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from delphic import Arm, Settings, Workspace, build_forecast_graph, run_backtest
from delphic.models import ModelSpec
from delphic.models.calls import Request
from delphic.models.roles import named_model
from delphic.testing import ScriptedModel
from tests.support.provider import KEY, Provider
from tests.support.questions import ferry, match, write_lines

runs = count()
CHOICES = {
    "name": ["gpt-4.1", "gpt-4.1-mini"],
    "temperature": [None, 0.0, 1.0],
    "effort": [None, "low"],
    "server": [0, 1],
    "top_p": [None, 0.5],
    "extra": [None, 1, 2],
    "template": [None, "Be bold.", "Be careful."],
    "seed": [0, 1],
    "style": ["cot", "factors"],
}
# These change how a model is reached, and not what it says.
HARMLESS = st.fixed_dictionaries({"retry": st.booleans(), "key": st.sampled_from("ab"), "timeout": st.integers(5, 9)})


@pytest.fixture
def servers(provider):
    other = Provider()
    yield provider, other
    other.close()


def calls_of(graph, run, **context):
    with replace(Workspace.current(), run=run).active():
        forecast = graph.invoke(ferry(), context={"preset": "cot"} | context)["forecast"]
    return {receipt["key"] for receipt in forecast["receipts"]}


def calls_under(arm, servers, run):
    chat = ChatOpenAI(
        model=arm["name"],
        temperature=arm["temperature"],
        reasoning_effort=arm["effort"],
        base_url=f"{servers[arm['server']].url}/v1",
        api_key=arm["key"],
        timeout=arm["timeout"],
        extra_body=arm["extra"] and {"top_k": arm["extra"]},
    )
    chat = chat.bind(top_p=arm["top_p"]) if arm["top_p"] else chat
    prompts = arm["template"] and {"agent": '{% include "stock/agent" %}' + arm["template"]}
    graph = build_forecast_graph(model=chat.with_retry() if arm["retry"] else chat, prompts=prompts)
    return calls_of(graph, run, seed=arm["seed"], style=arm["style"])


@pytest.mark.parametrize("changed", CHOICES)
@settings(max_examples=3)
@given(st.fixed_dictionaries({name: st.sampled_from(some) for name, some in CHOICES.items()}), HARMLESS, HARMLESS)
def test_arms_share_calls_exactly_when_they_agree(servers, changed, arm, one_way, another_way):
    run, before = f"run {next(runs)}", sum(len(server.seen) for server in servers)
    others = [arm | {changed: value} for value in CHOICES[changed] if value != arm[changed]]
    first = calls_under(arm | one_way, servers, run)
    assert calls_under(arm | another_way, servers, run) == first
    assert not any(calls_under(other | one_way, servers, run) & first for other in others)
    assert sum(len(server.seen) for server in servers) - before == 1 + len(others)


def test_a_named_model_is_another_at_another_address_and_keeps_its_record(servers, monkeypatch):
    graph, here = build_forecast_graph(), named_model("openai:m")
    first = calls_of(graph, "run", model="openai:m")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{servers[1].url}/v1")
    assert calls_of(graph, "run", model="openai:m") != first
    assert named_model("openai:m").lasting_key == here.lasting_key == "openai:m"


def test_a_plain_model_has_the_key_of_its_name():
    assert named_model("openai:m").fingerprint == "openai:m"
    assert ModelSpec.of(ChatOpenAI(model="m", api_key=KEY).with_retry()).fingerprint == "openai:m"


def test_gemini_models_are_told_apart(provider):
    options = [{}, {}, {"temperature": 0.1}, {"thinking_budget": 0}, {"base_url": f"{provider.url}/other"}]
    specs = [ModelSpec.of(ChatGoogleGenerativeAI(model="gemini-3.5-flash", **some)) for some in options]
    assert specs[0].fingerprint == specs[1].fingerprint
    assert len({spec.fingerprint for spec in specs}) == 4


def test_what_cannot_be_read_is_never_shared():
    def always(reply):
        return ScriptedModel(script=lambda call: reply)

    models = [always({"probability": 0.2}), always({"probability": 0.8})]
    first, second = (calls_of(build_forecast_graph(model=model), "run") for model in models)
    assert first != second
    assert [len(model.calls) for model in models] == [1, 1]


def test_what_was_bound_to_a_model_reaches_the_server(provider):
    chat = ChatOpenAI(model="a", max_tokens=77).bind(model="b", extra_body={"top_k": 3}).with_retry()
    calls_of(build_forecast_graph(model=chat), "run")
    body = provider.seen[0].body
    assert (body["model"], body["top_k"], body["max_completion_tokens"]) == ("b", 3, 77)


def test_a_forecast_records_its_model_and_no_secret():
    chat = ChatOpenAI(
        model="m",
        temperature=0.3,
        api_key=KEY,
        base_url=f"http://me:{KEY}@127.0.0.1:9/{KEY}/v1",
        default_headers={"X-Pass": KEY},
    )
    spec = ModelSpec.of(chat)
    assert (spec.as_data()["address"], spec.as_data()["parameters"]) == ("127.0.0.1:9", {"temperature": 0.3})
    assert KEY not in f"{spec} {spec.as_data()} {spec.fingerprint} {spec.lasting_key}"


class Guess(BaseModel):
    p: float


@pytest.mark.parametrize(("agents", "each"), [(6, 1), (1, 6), (2, 3)])
@pytest.mark.parametrize(
    "schema", [Guess, {"title": "guess", "type": "object", "properties": {"p": {"type": "number"}}}]
)
def test_a_custom_agents_samples_stay_distinct_and_are_shared_between_arms(provider, tmp_path, schema, agents, each):
    numbers, got = count(1), []
    provider.script = lambda seen: {"p": next(numbers) / 10}

    async def agent(state, step):
        for _ in range(each):
            got.append(dict(await step.send(Request("Guess.", "Will it?", schema)))["p"])
        turn = {"round": 1, "agent": state["agent"], "probabilities": {"Yes": got[-1], "No": 1 - got[-1]}}
        return {"panel": [turn | {"rationale": "", "evidence": [], "cited": []}]}

    graph, chosen = build_forecast_graph(nodes={"agent": agent}), Settings(preset="cot", agents=agents)
    arms = [Arm("mean", chosen.replace(pool="mean"), graph), Arm("median", chosen.replace(pool="median"), graph)]
    run_backtest(write_lines(tmp_path / "q.jsonl", [match(1)]), tmp_path / "out", arms)
    assert sorted(got) == sorted([0.1, 0.2, 0.3, 0.4, 0.5, 0.6] * 2)
