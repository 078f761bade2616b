"""The scripted model that users test with."""

import pytest

from delphic import ForecastError, Workspace, build_forecast_graph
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
