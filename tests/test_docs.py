"""The docs' examples run, on the scripted model and loopback services."""

import json
import re

import pytest

from delphic import Settings
from delphic.domain.presets import PRESETS
from tests.support.clock import Clock
from tests.support.metaculus_server import Tournament
from tests.support.programs import blocks, commands, example_runner, run_page, working_beside
from tests.support.servers import REPOSITORY, langgraph_server
from tests.support.web_server import set_environment

REFERENCE = REPOSITORY / "docs" / "reference"
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


@pytest.fixture
def clone(provider, tmp_path, monkeypatch):
    with working_beside(REPOSITORY / "examples", tmp_path, monkeypatch) as folder, Tournament(Clock()) as site:
        set_environment(monkeypatch, site.environment())
        yield folder


@pytest.fixture
def example(clone, monkeypatch, capsys):
    return example_runner(clone, monkeypatch, capsys)


# tests/test_guides.py and tests/live/test_bot_guide.py run the guides.
RUNNABLE = [page for page in PAGES if page.parent.name != "guides" and (commands(page) or blocks(page, "python"))]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_a_pages_commands_and_code_run(clone, cli, page):
    run_page(page, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)(.+?)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_setting_and_preset_is_documented():
    settings, presets = ((REFERENCE / name).read_text() for name in ("forecasting.md", "experiments.md"))
    for name, field in Settings.model_fields.items():
        default = field.default if isinstance(field.default, str) else json.dumps(field.default)
        assert f"| `{name}` | `{default}` |" in settings
    assert all(f"`{name}`" in presets for name in PRESETS)


def test_the_hand_written_memory_can_be_imported(clone, cli):
    [written] = blocks(REFERENCE / "memory.md", "json")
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
