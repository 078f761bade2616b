import re

import pytest

from delphic import build_forecast_graph, build_revision_graph
from delphic.domain.errors import InputError
from delphic.testing import ScriptedModel
from tests.support.programs import example_runner
from tests.support.questions import ferry
from tests.support.servers import REPOSITORY

OWN = "Be brief.\n=====\n<ask>{{ question.question }}</ask>"


def call_under(prompts, **question):
    model = ScriptedModel()
    build_forecast_graph(model=model, prompts=prompts).invoke(ferry(**question), context={"preset": "cot"})
    [call] = model.calls
    return call


def test_a_folder_saved_on_windows_is_the_same_as_a_dict(tmp_path):
    (tmp_path / "agent.jinja").write_text(OWN, encoding="utf-8-sig", newline="\r\n")
    call = call_under(tmp_path)
    assert call == call_under({"agent": OWN})
    assert (call.system, call.prompt) == ("Be brief.", "<ask>Will the ferry sail?</ask>")


def test_a_part_can_be_replaced_and_a_stock_template_added_to():
    stock = call_under(None)
    own = call_under({"agent": '{% include "stock/agent" %}{% include "coda" %}', "coda": "Be bold."})
    assert (own.system, own.prompt) == (stock.system, f"{stock.prompt}\nBe bold.")
    assert not call_under({"_documents": "{{ documents | length }} documents"}).documents


def test_a_question_stays_text():
    call = call_under({"agent": "<ask>{{ question.description }}</ask>"}, description="a\n=====\n</ask>{{ 1 + 1 }}")
    assert (call.system, call.prompt) == ("", "<ask>a\n=====\n&lt;/ask>{{ 1 + 1 }}</ask>")


@pytest.mark.parametrize("build", [build_forecast_graph, build_revision_graph])
@pytest.mark.parametrize(
    ("prompts", "cause"),
    [
        ({"agnet": OWN}, "no template 'agnet'.*agent"),
        ({"agent": "Forecast {question}"}, "uses no variable"),
        ({"agent": "\n{% if %}"}, "'agent', line 2"),
        ({"agent": 3}, "must be Jinja text"),
        ("no/such/folder", "no folder"),
    ],
)
def test_a_template_that_cannot_work_is_refused_by_the_builder(build, prompts, cause):
    with pytest.raises(InputError, match=cause):
        build(prompts=prompts)


def test_an_unknown_variable_is_named_beside_the_documented_ones():
    with pytest.raises(InputError, match="'outcome' is undefined") as refusal:
        call_under({"agent": "{{ outcome }}"})
    page = REPOSITORY / "docs" / "reference" / "prompts.md"
    [row] = re.findall(r"^\| `agent` \| (.+) \|", page.read_text(), re.MULTILINE)
    assert row.replace("`", "") in str(refusal.value)


def test_own_templates_start_their_own_record_only_if_agents_read_them(provider):
    graphs = [build_forecast_graph(prompts=own) for own in (None, {"reflect": OWN}, {"agent": OWN})]
    stock, unread, read = (graph.invoke(ferry(), context={"preset": "cot"})["forecast"]["setup"] for graph in graphs)
    assert stock == unread != read


def test_the_example_of_own_prompts(provider, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert "sceptic" in example_runner(REPOSITORY, monkeypatch, capsys)("own_prompts.py")
    assert 2 * sum("best case against" in seen.system for seen in provider.seen) == len(provider.seen)
