"""The docs' examples run, on the scripted model and loopback services."""

import json
import re
import runpy
import shlex
import shutil
import sys

import pytest
import typer

from delphic import Settings
from delphic.cli.main import app
from delphic.domain.presets import PRESETS
from tests.support.search_servers import SearchServer
from tests.support.servers import REPOSITORY, langgraph_server
from tests.support.web_server import set_environment

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
# These name a live market or a benchmark that the reader supplies, so their commands are only parsed.
UNRUNNABLE = re.compile(r"https://|polymarket|open\.jsonl|metaculus:|QUESTION_SET|FORECASTBENCH")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").replace("&&", "\n").replace(".venv/bin/", "").splitlines()
    return [line.partition(" > ")[0].strip() for line in lines if line.strip().startswith("delphic ")]


def parse(arguments):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    command.make_context("delphic", arguments)


@pytest.fixture
def clone(provider, tmp_path, monkeypatch):
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    shutil.copy(REPOSITORY / "examples" / "resolved.jsonl", tmp_path / "DATA")
    monkeypatch.chdir(tmp_path)
    with SearchServer() as web:
        set_environment(monkeypatch, web.environment("searxng"))
        web.hits = [web.page("News", "a snippet", "2026-01-01T12:00:00Z")]
        yield tmp_path


@pytest.fixture
def example(clone, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(clone / "examples" / name))
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page) or blocks(page, "python")], ids=lambda page: page.name
)
def test_a_pages_commands_and_code_run(clone, cli, page):
    for command in commands(page):
        arguments = shlex.split(command, comments=True)[1:]
        parse(arguments) if UNRUNNABLE.search(command) else cli(*arguments)
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(.+?)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_setting_and_preset_is_documented():
    settings, presets = ((REPOSITORY / "docs" / name).read_text() for name in ("forecasting.md", "experiments.md"))
    for name, field in Settings.model_fields.items():
        default = field.default if isinstance(field.default, str) else json.dumps(field.default)
        assert f"| `{name}` | `{default}` |" in settings
    assert all(f"`{name}`" in presets for name in PRESETS)


def test_the_hand_written_memory_can_be_imported(clone, cli):
    [written] = blocks(REPOSITORY / "docs" / "memory.md", "json")
    (clone / "memory.json").write_text(written)
    cli("memory", "import", "memory.json")
    [forecast] = cli("forecast", "examples/question.json", "--json").lines
    assert [entry["name"] for entry in forecast["memory"]] == ["Approvals outstanding", "Silence"]


def test_invoking_the_graphs(example, provider, home):
    steady = {"rationale": "", "cited": [], "probability": 0.3}
    provider.script = lambda seen: steady if seen.purpose == "forecast" else None
    printed = example("invoke_graphs.py")
    assert "Learned from 8 questions" in printed and "Recalled factor" in printed
    assert not list(home.iterdir())


def test_swapping_a_node(example, provider, clone):
    assert "| boldest | paper | 8 |" in example("swap_node.py")
    assert len(provider.seen) == 8 * 6 and (clone / "runs" / "boldest.html").exists()


def test_running_on_the_server(example, clone):
    with langgraph_server(clone / "server") as url:
        printed = example("studio_client.py", url)
    assert printed.count("Finished agent") in (4, 8) and "'Yes'" in printed
