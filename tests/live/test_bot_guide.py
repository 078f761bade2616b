"""The guide's commands print what it shows, and its cron line and workflow run the same tick."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.support.programs import blocks
from tests.support.search_servers import SearchServer
from tests.support.servers import REPOSITORY
from tests.support.web_server import set_environment

GUIDE = REPOSITORY / "docs" / "guides" / "tournament-bot.md"
WORKFLOW = REPOSITORY / "examples" / "tournament-bot.yml"


def shape(output):
    """Figures follow the prompts' wording, and questions end in any order."""
    return sorted(re.sub(r"\d[\d,.]*", "N", output).splitlines())


def test_five_commands_lead_from_a_clone_to_posted_forecasts(site, provider, cli, monkeypatch):
    site.add("binary", "Will the ferry sail before July?")
    site.add("numeric", "How many passengers will it carry in July?", high=9000, unit="passengers")
    [commands] = (block.splitlines() for block in blocks(GUIDE, "sh"))
    *outputs, cron = blocks(GUIDE, "text")
    assert len(commands) <= 5
    with SearchServer() as web:
        set_environment(monkeypatch, web.environment("searxng"))
        web.hits = [web.page("News", "The charging pier is two months late.", "2026-01-01T12:00:00Z")]
        for command, output, posted in zip(commands[-2:], outputs, (0, 2), strict=True):
            printed = cli(*shlex.split(command)[1:]).out
            assert shape(printed) == shape(output), printed
            assert len(site.comments) == posted
    tick = commands[-1].removeprefix(".venv/bin/")
    assert tick in cron and tick in WORKFLOW.read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_is_valid():
    subprocess.run(["actionlint", WORKFLOW], check=True)
