"""Arms with graphs and parts of the user's own."""

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_openai import ChatOpenAI

from delphic import (
    Arm,
    InputError,
    Memory,
    Prediction,
    Settings,
    Signal,
    build_forecast_graph,
    build_revision_graph,
    rescore,
    run_backtest,
)
from delphic.testing import ScriptedModel
from tests.support.questions import match, read_lines
from tests.support.retrievers import Archive

SEASON = [match(number, number * 4) for number in range(5)]


class Constant:
    async def ainvoke(self, question, context):
        return {"forecast": {"probabilities": {"Yes": 0.25, "No": 0.75}}}


class Motto(Memory):
    def __init__(self, words):
        self.words = words

    def recall(self, question, as_of):
        return [self.words]


class Hunch(Signal):
    name = "hunch"

    def __init__(self, yes):
        self.yes = yes

    def predict(self, question, known):
        return Prediction({"Yes": self.yes, "No": 1 - self.yes}, 1)


def test_an_own_graph_runs_over_several_periods_and_costs_nothing(provider, tmp_path):
    summary = run_backtest(SEASON, tmp_path, [Arm("own", graph=Constant())]).summary
    assert len(summary["periods"]) == 3 and not provider.seen
    assert (summary["arms"]["own"]["n"], summary["arms"]["own"]["learning"]["failures"]) == (5, [])


def test_an_own_revision_graph_runs_in_each_period_under_a_preset_without_memory(provider, tmp_path):
    class Revising:
        async def ainvoke(self, request, context):
            called.append(request["as_of"][:10])

    called, collected = [], []
    ours = build_revision_graph(after={"collect": lambda state: collected.append(1)})
    arms = [Arm(name, Settings(preset="base"), None, graph) for name, graph in (("own", Revising()), ("ours", ours))]
    for _ in range(2):
        summary = run_backtest(SEASON, tmp_path, arms).summary
        assert called == summary["periods"] and len(collected) == 3


def test_a_backtests_parts_reach_every_arm_unless_it_has_its_own(tmp_path):
    shared, own, learned = ScriptedModel(), ScriptedModel(model="own"), []
    swapped = build_forecast_graph(nodes={"aggregate": lambda state: {"pooled": 0.25}}, memory=Motto("Go slow."))
    arms = ["default", Arm("swapped", graph=swapped), Arm("own", graph=build_forecast_graph(model=own))]
    after = {"commit": lambda state: learned.append(1)}
    run_backtest(SEASON[:1], tmp_path, arms, model=shared, memory=Motto("Be bold."), signals=[Hunch(0.9)], after=after)
    made = {line["arm"]: line for line in read_lines(tmp_path / "forecasts.jsonl")}
    assert [line["models"][0]["name"] for line in made.values()] == ["model", "model", "own"]
    assert [line["memory"][0]["text"] for line in made.values()] == ["Be bold.", "Go slow.", "Be bold."]
    assert all("hunch" in [one["name"] for one in line["blend"]["ingredients"]] for line in made.values())
    assert made["swapped"]["pooled"]["Yes"] == 0.25 and len(learned) == 3

    rescore(tmp_path, tmp_path / "again", signals=[Hunch(0.9)])
    line, *_ = read_lines(tmp_path / "again" / "forecasts.jsonl")
    assert "hunch" in [one["name"] for one in line["blend"]["ingredients"]]


@pytest.mark.parametrize(
    ("part", "make"),
    [
        ("model", lambda n: ChatOpenAI(model="gpt-4o-mini", temperature=n)),
        ("search", lambda n: Archive(shelf=str(n))),
        ("prompts", lambda n: {"agent": f"{{{{ question.question }}}} {n}"}),
        ("embeddings", lambda n: DeterministicFakeEmbedding(size=8 + n)),
        ("memory", lambda n: Motto(str(n))),
        ("signals", lambda n: [Hunch(0.4 + n / 10)]),
        ("nodes", lambda n: {"aggregate": [lambda state: {"pooled": 0.2}, lambda state: {"pooled": 0.3}][n]}),
    ],
)
def test_a_run_resumes_only_with_the_same_parts(provider, tmp_path, part, make):
    for _ in range(2):
        summary = run_backtest(SEASON[:1], tmp_path, ["cot"], **{part: make(0)}).summary
        assert len(provider.asked("forecast")) == 1 and summary["versions"]
    with pytest.raises(InputError, match=f"had another: {part}"):
        run_backtest(SEASON[:1], tmp_path, ["cot"], **{part: make(1)})


def test_an_arm_cannot_pass_for_the_live_one(tmp_path):
    with pytest.raises(InputError, match="cannot be named 'live'"):
        run_backtest(SEASON, tmp_path, [Arm("live", graph=Constant())])


def test_a_misspelt_option_is_named(tmp_path):
    with pytest.raises(InputError, match="'prompts'"):
        run_backtest(SEASON, tmp_path, prompt={})
