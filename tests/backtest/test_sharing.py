"""Arms share a call or a search exactly where their differences cannot change it."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from langchain_openai import ChatOpenAI

from delphic import Arm, Settings, build_forecast_graph, run_backtest
from delphic.testing import fill
from tests.support.provider import Provider
from tests.support.questions import match, read_lines
from tests.support.retrievers import SEARCHED, Archive

QUESTIONS = [match(0, 5, evidence=[], market=0.4)]
# The first value of each is the usual one.
SETTINGS = {
    "agents": [2, 1],
    "rounds": [1, 2],
    "public_ratio": [0.5, 1],
    "routing": ["bm25", "random"],
    "share": ["rationales", "numbers"],
    "pool": ["mean", "model"],
    "style": ["panel", "cot"],
    "max_documents": [40, 2],
    "show_market": [False, True],
    "hits": [5, 2],
    "queries": [4, 1],
    "seed": [0, 1],
}
PARTS = {
    "name": ["gpt-4o-mini", "gpt-4o"],
    "temperature": [0, 1],
    "top_p": [None, 0.5],
    "server": [0, 1],
    "wrapping": [None, "retry", "bind"],
    "archive": ["north", "south"],
    "template": [None, "agent", "queries"],
}
CHOICES = SETTINGS | PARTS
USUAL = {name: values[0] for name, values in CHOICES.items()}
VARIANTS = st.fixed_dictionaries({name: st.sampled_from(values) for name, values in CHOICES.items()})
CHANGES = [{name: value} for name, values in CHOICES.items() for value in values[1:]]


@pytest.fixture(scope="module")
def servers():
    """Each reply depends on the server and on the whole request."""
    both = [Provider(), Provider()]
    for number, server in enumerate(both):
        server.script = lambda seen, number=number: fill(seen.schema, f"{number} {json.dumps(seen.body)}")
    yield both
    for server in both:
        server.close()


def arm_of(name, chosen, servers):
    address = f"{servers[chosen['server']].url}/v1"
    parameters = {name: chosen[name] for name in ("temperature", "top_p")}
    model = ChatOpenAI(model=chosen["name"], base_url=address, api_key="key", max_retries=0, **parameters)
    model = {None: model, "retry": model.with_retry(), "bind": model.bind(presence_penalty=1)}[chosen["wrapping"]]
    template = chosen["template"]
    prompts = template and {template: f'{{% include "stock/{template}" %}} Be bold.'}
    graph = build_forecast_graph(model=model, search=Archive(shelf=chosen["archive"]), prompts=prompts)
    return Arm(name, Settings(preset="infodelphi", **{name: chosen[name] for name in SETTINGS}), graph)


def run(folder, servers, **variants):
    SEARCHED.clear()
    for server in servers:
        server.seen.clear()
    run_backtest(QUESTIONS, folder, [arm_of(name, chosen, servers) for name, chosen in variants.items()])
    lines = read_lines(folder / "forecasts.jsonl")
    assert len(lines) == len(variants) and SEARCHED
    return SimpleNamespace(
        answers={line["arm"]: [line[name] for name in ("probabilities", "panel", "sources")] for line in lines},
        calls=Counter((server.url, json.dumps(seen.body)) for server in servers for seen in server.seen),
        searches=Counter(SEARCHED),
    )


def with_every_single_change(test):
    for change in CHANGES:
        test = example(first=USUAL, change=change)(test)
    return test


@settings(max_examples=10)
@given(first=VARIANTS, change=st.sampled_from(CHANGES) | VARIANTS)
@with_every_single_change
def test_an_arm_gets_beside_others_what_it_gets_alone(servers, tmp_path_factory, first, change):
    second = first | change
    a, b = (run(tmp_path_factory.mktemp("run"), servers, arm=chosen) for chosen in (first, second))
    together = run(tmp_path_factory.mktemp("run"), servers, a=first, b=second, twin=first)

    assert together.answers == {"a": a.answers["arm"], "b": b.answers["arm"], "twin": a.answers["arm"]}
    # Whatever either arm would ask is really asked, and the twin adds nothing.
    assert a.calls | b.calls <= together.calls <= a.calls + b.calls
    assert a.searches | b.searches <= together.searches <= a.searches + b.searches
    if first["seed"] != second["seed"]:
        assert together.calls == a.calls + b.calls
    if all(first[name] == second[name] for name in CHOICES.keys() - {"rounds", "share", "pool"}):
        assert together.calls == a.calls | b.calls and together.searches == a.searches
