"""What a released Delphic's docs showed must still run.

7b9a092-programs.tar.xz holds that commit's examples, its langgraph.json and the code blocks of its pages, unchanged.
"""

import json
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest

from delphic import build_forecast_graph
from tests.support.programs import blocks, commands, example_runner, run_page, working_beside
from tests.support.servers import langgraph_server

PAGES = [
    "README",
    "backtests",
    "data",
    "experiments",
    "forecasting",
    "markets",
    "memory",
    "python",
    "report",
    "search",
    "track-record",
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    shutil.unpack_archive(Path(__file__).with_name("7b9a092-programs.tar.xz"), folder)
    return folder


@pytest.fixture
def clone(release, provider, tmp_path, monkeypatch):
    with working_beside(release / "examples", tmp_path, monkeypatch) as folder:
        yield folder


@pytest.fixture
def example(clone, monkeypatch, capsys):
    return example_runner(clone, monkeypatch, capsys)


def test_every_page_with_a_program_is_run(release):
    assert {page.stem for page in (release / "docs").iterdir() if commands(page) or blocks(page, "python")} == {*PAGES}


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_and_code_run(release, clone, cli, page):
    run_page(release / "docs" / f"{page}.md", cli)


def test_the_hand_written_memory_imports(release, clone, cli):
    (clone / "memory.json").write_text(*blocks(release / "docs" / "memory.md", "json"))
    cli("memory", "import", "memory.json")
    [forecast] = cli("forecast", "examples/question.json", "--json").lines
    assert [entry["name"] for entry in forecast["memory"]] == ["Approvals outstanding", "Silence"]


def test_the_examples_run(example, provider):
    assert "| boldest | paper | 8 |" in example("swap_node.py")
    assert len(provider.seen) == 8 * 6
    assert "Learned from 8 questions" in example("invoke_graphs.py")


def test_the_server_example_runs(release, example, clone):
    graphs = json.loads((release / "langgraph.json").read_text())["graphs"]
    assert [resolve_name(path).name for path in graphs.values()] == list(graphs)
    with langgraph_server(clone / "server") as url:
        printed = example("studio_client.py", url)
    assert "Finished agent" in printed and "'Yes'" in printed


def test_a_node_can_send_a_request_with_a_json_schema(provider):
    from delphic.models.calls import Request

    async def aggregate(state, step):
        chance = {"type": "number", "minimum": 0, "maximum": 1}
        schema = {"title": "own", "type": "object", "properties": {"yes": chance}, "required": ["yes"]}
        yes = (await step.send(Request("Be brief.", "How likely?", schema)))["yes"]
        return {"pooled": {"Yes": yes, "No": 1 - yes}}

    provider.script = lambda seen: {"yes": 0.25} if seen.purpose == "own" else None
    graph = build_forecast_graph(nodes={"aggregate": aggregate})
    forecast = graph.invoke({"question": "Will it sail?"}, context={"preset": "cot"})["forecast"]
    assert forecast["probabilities"]["Yes"] == 0.25 and forecast["usage"]["calls"] == 2
