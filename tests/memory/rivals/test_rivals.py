"""Mem0, A-Mem and Graphiti, through the real libraries. The model is scripted, so this shows behaviour only."""

import json
import os
import random
import re
import signal
import subprocess
import sys
from collections import Counter

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from delphic import forecast_graph
from delphic.memory import kinds
from delphic.memory.embedder import embed
from delphic.memory.rivals import libraries
from tests.support.learning import resolved
from tests.support.provider import Raw
from tests.support.questions import write_lines
from tests.support.rival_writer import RIVALS, marked, marks, write

pytest.importorskip("kuzu")
TABLE = ["base", "reflexion", *RIVALS, "foco-static", "foco"]
NOTE = json.dumps({"keywords": ["match"], "context": "A match.", "tags": ["sport"]})
FIRST_CALL = {"mem0": "mem0_extract", "a-mem": "amem_note", "graphiti": "ExtractedEntities"}
LAST_CALL = {"mem0": "mem0_extract", "a-mem": "amem_evolve", "graphiti": "ExtractedEdges"}


@pytest.fixture(autouse=True)
def scripted(provider):
    provider.script = write


def recalled(rival, **changes):
    result = forecast_graph.invoke(marked(99, **({"as_of": None} | changes)), context={"preset": rival})["forecast"]
    return "\n".join(entry["text"] for entry in result["memory"])


def learn(cli, rival, status=0):
    return cli("learn", "--preset", rival, "--json", status=status)


def test_one_command_runs_the_whole_table_and_no_memory_looks_ahead(provider, cli, tmp_path):
    draw = random.Random(0)
    ends = {number: number + 1 + draw.choice([1, 1, 2, 5]) for number in range(9)}
    season = [marked(number, resolved_on=f"2026-01-{end:02}") for number, end in ends.items()]
    draw.shuffle(season)
    presets = [word for preset in TABLE for word in ("--preset", preset)]
    cli("backtest", write_lines(tmp_path / "q.jsonl", season), "--out", tmp_path / "run", "--period", 2, *presets)

    remembered = Counter()
    for call in provider.asked("forecast"):
        [number] = marks(call.prompt.partition("</question>")[0])
        earlier = marks(call.prompt.partition("</question>")[2])
        assert all(ends[one] < number + 1 for one in earlier)
        remembered["a-mem" if "Tags:" in call.prompt else "graphiti" if "(from " in call.prompt else ""] += len(earlier)
    assert len(+remembered) == 3
    stores = {store.parts[-3].rpartition("-")[0] for store in (tmp_path / "run").rglob("store-*")}
    assert stores == set(RIVALS)
    cli("report", tmp_path / "run", "--out", tmp_path / "report.html")


def test_the_whole_table_resumes_after_a_kill(provider, cli, spawn, tmp_path):
    presets = [word for preset in TABLE for word in ("--preset", preset)]
    questions = write_lines(tmp_path / "q.jsonl", [marked(number) for number in (0, 1, 2, 8)])
    command = "backtest", questions, *presets, "--json", "--out"
    whole = cli(*command, tmp_path / "whole").lines
    calls = len(provider.seen)
    provider.script = lambda seen: process.kill() if len(provider.seen) == calls + calls // 2 else write(seen)
    process = spawn(*command, tmp_path / "killed")
    assert process.wait(120) == -signal.SIGKILL
    provider.script = write

    def scores(lines):
        return re.findall(r'"brier": ([\d.]+)', json.dumps(lines))

    assert len(scores(whole)) >= len(TABLE) and scores(cli(*command, tmp_path / "killed").lines) == scores(whole)


@pytest.mark.parametrize("rival", RIVALS)
def test_its_calls_are_counted_and_it_is_withheld_from_an_earlier_date(provider, cli, rival):
    resolved(marked(0), marked(1))
    provider.seen.clear()
    [revision] = learn(cli, rival).lines
    assert revision["usage"]["calls"] == len(provider.seen) >= 2
    assert marks(recalled(rival)) == {0, 1}
    assert recalled(rival, as_of="2026-01-01") == ""


@pytest.mark.parametrize("rival", RIVALS)
def test_a_killed_backtest_resumes_to_the_same_forecasts(provider, cli, spawn, tmp_path, rival):
    questions = write_lines(tmp_path / "q.jsonl", [marked(number) for number in range(6)])
    command = "backtest", questions, "--preset", rival, "--period", 5, "--out"
    cli(*command, tmp_path / "whole")
    whole = Counter(call.prompt for call in provider.seen)
    provider.seen.clear()

    def kill_in_a_lesson(seen):
        if len(provider.asked(LAST_CALL[rival])) == 3:
            process.kill()
            return Raw(hang=5)
        return write(seen)

    provider.script = kill_in_a_lesson
    process = spawn(*command, tmp_path / "killed")
    assert process.wait(120) == -signal.SIGKILL
    provider.script, unanswered = write, provider.seen[-1].prompt
    cli(*command, tmp_path / "killed")
    assert Counter(call.prompt for call in provider.seen) == whole + Counter([unanswered])


@pytest.mark.parametrize("rival", RIVALS)
def test_a_spent_budget_stops_the_run_inside_the_library(provider, cli, tmp_path, rival):
    questions = write_lines(tmp_path / "q.jsonl", [marked(0), marked(1), marked(8)])
    command = "backtest", questions, "--preset", rival, "--out", tmp_path / "run"
    command += "--set", "input_price=1", "--set", "output_price=1000", "--set", "max_tokens=100"
    # Replies to the memory are long enough to spend the rest.
    provider.script = lambda seen: Raw(json.dumps(write(seen)) + " " * 40_000) if write(seen) else None
    if rival == "a-mem":
        provider.script = lambda seen: Raw(NOTE + " " * 40_000) if seen.purpose == "amem_note" else None
    assert "budget" in cli(*command, "--budget", 5, status=None).err.lower()
    assert (len(provider.asked(FIRST_CALL[rival])), len(provider.asked("forecast"))) == (1, 2)
    cli(*command)
    assert marks(provider.asked("forecast")[-1].prompt) == {0, 1, 8}


@pytest.mark.parametrize("rival", RIVALS)
def test_a_refused_lesson_holds_up_no_other_and_comes_again(provider, cli, rival):
    resolved(marked(0), marked(1))
    provider.script = lambda seen: Raw("no", status=400) if 0 in marks(seen.prompt) else write(seen)
    ran = learn(cli, rival, status=None)
    assert "1 of 2 lessons" in ran.out + ran.err
    provider.script = write
    assert marks(recalled(rival)) == {1}
    provider.seen.clear()
    learn(cli, rival)
    assert marks(recalled(rival)) == {0, 1} and len(provider.asked(FIRST_CALL[rival])) == 1


@pytest.mark.parametrize("rival", RIVALS)
def test_a_corrected_outcome_replaces_the_old_one_and_a_void_removes_it(provider, cli, rival):
    resolved(marked(0, outcome=True), marked(1, outcome=True))
    learn(cli, rival)
    cli("resolve", "m0", "No")
    cli("resolve", "m1", "void")
    learn(cli, rival)
    memory = recalled(rival)
    assert marks(memory) == {0} and "What happened: No" in memory and "What happened: Yes" not in memory


@pytest.mark.parametrize("rival", RIVALS)
def test_numbers_are_learned_too(provider, cli, tmp_path, rival):
    def goals(number):
        text = f"Will Arden FC beat Brill FC by how many goals? mark-{number}-"
        return marked(number) | {"question": text, "kind": "numeric", "range": {"min": 0, "max": 9}, "outcome": 3.25}

    questions = write_lines(tmp_path / "q.jsonl", [goals(0), goals(8)])
    cli("backtest", questions, "--preset", rival, "--out", tmp_path / "run")
    assert "What happened: 3.25" in provider.asked("forecast")[-1].prompt


def test_mem0_is_told_the_lessons_date_and_not_the_clocks(provider, cli, tmp_path):
    questions = write_lines(tmp_path / "q.jsonl", [marked(0), marked(8)])
    cli("backtest", questions, "--preset", "mem0", "--out", tmp_path / "run")
    [call] = provider.asked("mem0_extract")
    assert "## Observation Date\n2026-01-0" in call.prompt and "## Current Date\n2026-01-0" in call.prompt


def test_a_new_note_links_to_an_old_one_and_rewrites_it(provider, cli, home):
    update = {"note": "n1", "context": "Part of a PATTERN.", "tags": ["upsets"]}
    reply = {"links": ["n1"], "tags": ["new"], "updates": [update]}
    provider.script = lambda seen: reply if seen.purpose == "amem_evolve" else None
    resolved(marked(0), marked(1))
    learn(cli, "a-mem")
    old, new = json.loads(next(home.rglob("notes.json")).read_text())
    assert (old["links"], new["links"], old["tags"], new["tags"]) == ([new["key"]], [old["key"]], ["upsets"], ["new"])
    assert "PATTERN" in recalled("a-mem")


def test_a_missing_extra_is_named_before_anything_is_paid_for(provider, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(libraries, "find_spec", lambda module: None)
    kinds._pattern.cache_clear()
    questions = write_lines(tmp_path / "q.jsonl", [marked(0)])
    ran = cli("backtest", questions, "--preset", "base", "--preset", "mem0", "--out", tmp_path / "run", status=2)
    assert "delphic[mem0]" in ran.err and not provider.seen


def test_the_libraries_reach_only_the_model_and_write_only_in_the_run(provider, tmp_path, nowhere):
    """Any other connection is stopped before it is made, and fails the test."""
    program = f"""
import os, sys
def watch(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        os._exit(70)
sys.addaudithook(watch)
from delphic import run_backtest
run_backtest({str(write_lines(tmp_path / "q.jsonl", [marked(0), marked(8)]))!r}, "run", ["mem0", "graphiti"])
from graphiti_core.telemetry import is_telemetry_enabled
from mem0.memory.telemetry import client_telemetry
assert not is_telemetry_enabled() and client_telemetry.posthog is None
"""
    (user := tmp_path / "user").mkdir()
    asked_for = {"MEM0_TELEMETRY": "true", "GRAPHITI_TELEMETRY_ENABLED": "true"}
    environment = os.environ | asked_for | {"HOME": str(user), "HF_HUB_CACHE": HF_HUB_CACHE}
    environment |= {"https_proxy": nowhere, "http_proxy": nowhere, "no_proxy": "127.0.0.1"}
    embed(["so that the embedding model is at hand"])
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=tmp_path, check=True)
    assert provider.asked("mem0_extract") and provider.asked("ExtractedEdges")
    assert not [path for path in user.rglob("*") if "mem0" in path.name or "graphiti" in path.name]
