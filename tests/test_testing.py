"""The scripted model that users test with."""

import pytest

from delphic import ForecastError, Workspace, build_forecast_graph
from delphic.domain.question import Question
from delphic.models.profiles import SMALL, STANDARD
from delphic.prompts.answers import answer_reply, shown
from delphic.testing import ScriptedModel
from tests.support.programs import example_runner
from tests.support.questions import ferry
from tests.support.servers import REPOSITORY


def test_the_example_needs_no_key_and_leaves_no_forecast_behind(monkeypatch, capsys):
    assert "was believed" in example_runner(REPOSITORY, monkeypatch, capsys)("scripted_model.py")
    assert not list(Workspace.current().ledger.entries())


def test_it_answers_a_whole_forecast_for_nothing_and_says_what_it_is():
    graph = build_forecast_graph(model=ScriptedModel())
    with Workspace.current().with_budget(0).active():
        first, second = (graph.invoke(ferry(outcomes=["a", "b", "c"], as_of="2026-01-01"))["forecast"] for _ in "12")
    assert first["probabilities"] == second["probabilities"]
    assert first["usage"]["calls"] > first["usage"]["cost_usd"] == 0
    assert any("scripted model" in note for note in first["notes"])


def test_a_script_can_make_it_misbehave():
    graph = build_forecast_graph(model=ScriptedModel(script=lambda call: "I would rather not."))
    with pytest.raises(ForecastError, match="no usable reply"):
        graph.invoke(ferry(), context={"preset": "cot"})


@pytest.mark.parametrize("profile", [STANDARD, SMALL])
@pytest.mark.parametrize(
    ("fields", "low", "high"),
    [
        ({"kind": "numeric", "unit": "USD", "range": {"min": 20_000, "max": 3e6}}, 20_000, 3e6),
        ({"kind": "numeric", "range": {"min": -0.002, "max": -0.001, "open_min": True}}, -0.002, -0.001),
        ({"kind": "numeric", "current_value": 65_000}, 50_000, 80_000),
        ({"kind": "numeric", "range": {"max": 0}}, -2, 0),
        ({"kind": "discrete", "range": {"min": 0, "max": 4}}, 0, 4),
        ({"kind": "date", "range": {"min": "2031-01-01", "max": "2031-03-01"}}, "2031-01-01", "2031-03-02"),
        ({"kind": "date"}, "2029", "2031"),
    ],
)
def test_a_scale_gets_a_valid_answer_within_its_range(fields, low, high, profile):
    question = Question(question="How much, or when?", **fields)
    facts = shown(question, profile)
    prompt = "\n- ".join([f"Latest value: {facts['current_value']}", facts["heading"], *facts["lines"]])
    reply = ScriptedModel().with_structured_output(answer_reply(question, [], profile)).invoke(prompt)
    assert low <= question.space.read(reply)["0.5"] <= high
