"""The guides' commands print what the guides show. tests/live/test_bot_guide.py has the bot's."""

import re
import shlex
import shutil
from itertools import cycle

import pytest

from tests.support.programs import blocks, commands_in, working_beside
from tests.support.servers import REPOSITORY

GUIDES = REPOSITORY / "docs" / "guides"
OF_THE_EMBEDDED_MODEL = ("HuggingFaceTB/", "The blend moved")


@pytest.fixture(autouse=True)
def clone(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    with working_beside(REPOSITORY / "examples", tmp_path, monkeypatch) as folder:
        yield folder


def steps(guide):
    """Each block of commands, with the output that is shown after it, if any."""
    found = re.findall(r"^```(sh|text)\n(.*?)^```", guide.read_text(), re.DOTALL | re.MULTILINE)
    return [
        (script, shown if following == "text" else "")
        for (language, script), (following, shown) in zip(found, [*found[1:], ("", "")], strict=True)
        if language == "sh"
    ]


def run(cli, script):
    runs = [cli(*shlex.split(command, comments=True)[1:]) for command in commands_in(script)]
    return "".join(ran.out + ran.err for ran in runs)


def lines(output):
    return {" ".join(line.split()) for line in output.splitlines() if not line.startswith(OF_THE_EMBEDDED_MODEL)}


def wording(output):
    """Without the figures, which follow the model, and the bars and rules, which follow the figures."""
    return lines(re.sub(r"-?\d[\d,.]*", "N", re.sub("[#─]", "", output)))


def test_a_first_forecast(cli, provider, clone):
    ferry, number, outcome, researched = steps(GUIDES / "first-forecast.md")
    [rationale] = re.findall("^The documents .+", ferry[1], re.MULTILINE)
    first_answers = cycle([0.7, 0.95, 0.99])

    def as_shown(seen):
        if seen.purpose != "forecast":
            return None
        chance = 0.99 if seen.is_revising else next(first_answers)
        return {"rationale": rationale, "cited": ["timetable", "trials", "charger"], "probability": chance}

    provider.script = as_shown
    assert wording(ferry[1]) <= wording(run(cli, ferry[0]))
    calls = len(provider.seen)
    assert lines(number[1]) <= lines(run(cli, number[0])) and len(provider.seen) == calls
    assert "No (late)" in run(cli, outcome[0]) and (clone / "ferry.html").exists()
    assert "Searched searxng" in run(cli, researched[0])


def test_the_readme_shows_what_that_guide_does():
    shown = lines("".join(blocks(REPOSITORY / "README.md", "text")))
    assert len(shown) > 10 and shown <= lines("".join(blocks(GUIDES / "first-forecast.md", "text")))


def test_an_ablation(cli, provider, clone):
    *on_the_example, _ = steps(GUIDES / "ablation.md")
    for script, shown in on_the_example:
        assert wording(shown) <= wording(run(cli, script))
    assert len(provider.seen) == 14
    assert (clone / "memory.html").exists() and "episodic" in (clone / "memory.tex").read_text()


def test_an_ablation_of_recorded_panels(cli, shared_data, clone):
    shutil.copy(shared_data / "panels" / "polygym-gpt-5.4-mini.jsonl", clone / "PANELS")
    script, shown = steps(GUIDES / "ablation.md")[-1]
    assert lines(shown) <= lines(run(cli, script))
