"""The quick ways to fill a template give what Jinja's own would."""

import re

import pytest
from jinja2 import Environment

import delphic
from delphic.prompts import Prompts, rendering
from tests.support.questions import ferry


def test_prompts_are_those_of_plain_jinja(provider, monkeypatch):
    filled, render = [], Prompts.render
    with monkeypatch.context() as patch:
        patch.setattr(Prompts, "render", lambda self, *given: filled.append(given) or render(self, *given))
        forecast = delphic.forecast_graph.invoke(ferry(), context={"pool": "model", "agreement": None})["forecast"]
        delphic.resolve(forecast.id, forecast.probabilities["Yes"] < 0.5)
        delphic.revision_graph.invoke({}, context={"validation": 0})
        delphic.forecast_graph.invoke(ferry())
    assert {"agent", "merge", "diagnose"} <= {name for name, *_ in filled}
    quick = [Prompts().render(*given) for given in filled]
    monkeypatch.setattr(rendering, "_INCLUDE", re.compile("(?!)"))
    monkeypatch.setattr(rendering, "_Environment", Environment)
    assert [Prompts().render(*given) for given in filled] == quick


@pytest.mark.parametrize("name", [name for name in rendering._USUAL if name.startswith("_")])
def test_a_stock_part_means_the_same_when_written_into_its_template(name):
    source = rendering._USUAL[name]
    assert not source[0].isspace()
    assert not re.search(r"\{%-? *(set|macro|extends)\b", source)
