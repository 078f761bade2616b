import json
import subprocess
import sys

import pytest

from delphic import Workspace
from tests.support.questions import ferry, match, write_lines


def test_help_imports_nothing_heavy():
    code = "import sys, delphic.cli.main; print({'langgraph', 'pydantic', 'numpy', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_forecast_is_shown_with_its_sources_panel_weights_and_cost(provider, cli, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "harbour.md").write_text("The harbour is open.")
    ran = cli("forecast", "Will [bold]it\x1b[2J sail?", "--evidence", tmp_path / "notes", "--market", "62%")
    for part in "Will [bold]it[2J sail?", "[harbour]", "Round 1", "price", "Yes 62.0%", "cost $0.":
        assert part in ran.out
    assert "agent 3 says" in ran.err


def test_json_has_the_documented_fields(provider, cli):
    labels = "--outcome", "0", "--outcome", "1", "--outcome", "2 or more"
    [line] = cli("forecast", "How many?", *labels, "--set", "search=none", "--as-of", "2026-03-01", "--json").lines
    assert line.keys() >= {"id", "as_of", "pooled", "rationale", "subcategory", "memory_version", "panel", "usage"}
    assert list(line["probabilities"]) == ["0", "1", "2 or more"]
    assert line["panel"][0].keys() == {"round", "agent", "probabilities", "rationale", "evidence", "cited", "heard"}
    assert line["usage"].keys() == {"calls", "input_tokens", "output_tokens", "cost_usd"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["forecast", " "], "the question is empty"),
        (["forecast", "Rain?", "--outcome", "a", "--outcome", "a"], "duplicate label"),
        (["forecast", "Rain?", "--as-of", "01/02/2026"], "could be 2026-01-02 or 2026-02-01"),
        (["forecast", "Rain?", "--set", "round=1"], "Did you mean 'rounds'"),
        (["forecast", "Rain?", "--set", "agents"], "KEY=VALUE"),
        (["forecast", "Rain?", "--model", "google:gemini"], "Set GOOGLE_API_KEY"),
        (["forecast", "Rain?", "--set", "search=tavily"], "TAVILY_API_KEY"),
        (["forecast", "Rain?", "--evidence", "missing"], "no such file"),
        (["forecast", "Rain? " * 9000], "at most 20000 characters"),
        (["forecast", "questions.jsonl"], "There is no file"),
        (["forecast", "https://example.com/market"], "not a market that Delphic reads"),
        (["resolve", "nobody", "yes"], "No question has the id"),
        (["resolve", "nobody"], "give its outcome"),
        (["learn", "--as-of", "someday"], "is not a date"),
        (["memory", "show", "nothing"], "no subcategory"),
        (["memory", "list", "--run", "."], "not the folder of a backtest"),
        (["submit", "nobody"], "No live forecast has the id"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    ran = cli(*arguments, status=2)
    assert message in ran.err and ran.err.count("Error") == 1 and not ran.out


def test_a_bad_row_is_reported_and_the_rest_are_kept_in_order(provider, cli, tmp_path):
    rows = [match(0), match(1, as_of="whenever"), *map(match, range(2, 20))]
    ran = cli("forecast", write_lines(tmp_path / "many.jsonl", rows), "--json", status=2)
    assert "line 2" in ran.err and "'whenever' is not a date" in ran.err
    assert [line["id"] for line in ran.lines] == [row["id"] for row in rows if row["id"] != "m1"]


def test_a_file_is_forecast_again_only_when_something_has_changed(provider, cli, tmp_path):
    command = "forecast", write_lines(tmp_path / "one.jsonl", [ferry()]), "--preset", "cot", "--json"
    assert cli(*command).out == cli(*command).out and len(provider.seen) == 1
    cli(*command, "--fresh")
    assert len(provider.seen) == 2
    cli("resolve", write_lines(tmp_path / "history.jsonl", [match(0)]))
    cli(*command)
    assert len(provider.seen) == len(list(Workspace.current().ledger.entries())) == 3


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_closed_pipe_ends_the_command(provider, spawn, tmp_path, options):
    process = spawn("forecast", write_lines(tmp_path / "q.jsonl", map(match, range(3))), *options)
    process.stdout.close()
    assert process.wait(60) == 1
    assert "Traceback" not in process.stderr.read()


def test_an_earlier_as_of_drops_a_later_price(cli, tmp_path):
    command = "forecast", write_lines(tmp_path / "one.jsonl", [match(30, market=0.9)]), "--preset", "prior", "--json"
    assert cli(*command).lines[0]["probabilities"]["Yes"] == pytest.approx(0.9, abs=0.02)
    assert cli(*command, "--as-of", "2026-01-01").lines[0]["probabilities"]["Yes"] == 0.5


def test_history_scores_the_last_forecast_before_the_outcome(cli, tmp_path):
    for as_of, price in ("2026-01-01", 0.5), ("2026-01-02", 0.6), ("2026-02-01", 0.99):
        cli("forecast", "Rain?", "--id", "rain", "--as-of", as_of, "--market", price, "--preset", "prior")
    for name in "late", "open", "void":
        cli("forecast", f"{name}?", "--id", name, "--preset", "prior")
    (tmp_path / "outcomes.csv").write_text(
        "id,outcome,resolved_on\nrain,yes,2026-01-10\nlate,no,2026-01-10\nvoid,annulled,\nx,no,\n"
    )
    assert "No question has the id 'x'" in cli("resolve", tmp_path / "outcomes.csv", status=2).err
    assert cli("resolve", "rain", "yes", "--json").lines[0]["changed"] == 0

    lines = {line["id"]: line for line in cli("history", "--json").lines}
    assert (lines["rain"]["market_brier"], lines["late"]["late"]) == (pytest.approx(0.16), True)
    shown = cli("history").out
    assert "1 open, 2 resolved, 1 void" in shown and "the market scored 0.1600" in shown and "scored apart" in shown


def test_loaded_history_gives_a_base_rate_that_agents_see(provider, cli, tmp_path):
    cli("resolve", write_lines(tmp_path / "history.jsonl", [match(number, outcome=False) for number in range(40)]))
    [line] = cli("forecast", write_lines(tmp_path / "one.jsonl", [match(50)]), "--json").lines
    assert line["base_rate"]["probabilities"]["Yes"] < 0.2
    assert "Base rate of similar resolved questions" in provider.seen[-1].prompt
    assert line["base_rate"]["nearest"][0]["question"] in provider.seen[-1].prompt


def test_a_forecastbench_round_becomes_a_complete_submission(cli, shared_data, tmp_path):
    questions, out = shared_data / "forecastbench" / "question_sets" / "2026-03-15-llm.json", tmp_path / "set.json"
    export = "export", "forecastbench", questions, "--out", out, "--organization", "Test"
    assert "500" in cli(*export, status=2).err and not out.exists()
    cli("forecast", questions, "--preset", "prior")
    cli(*export)
    dates = [one["resolution_dates"] for one in json.loads(questions.read_text())["questions"]]
    assert len(json.loads(out.read_text())["forecasts"]) == sum(
        len(one) if isinstance(one, list) else 1 for one in dates
    )
