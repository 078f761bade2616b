"""What a released Delphic stored must open whole.

7b9a092.tar.xz was made by that commit on the scripted model, from invented questions. It holds a data folder, a memory
export, a backtest, the files of questions and, in printed.json, what that commit printed of them.
"""

import json

from delphic import Results, Workspace


def printed(released, name):
    return json.loads((released / "printed.json").read_text())[name]


def holds(now, then):
    """Later versions may add fields, but keep each old one."""
    if isinstance(then, dict):
        return all(holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_the_data_folder_keeps_its_forecasts(released):
    stored = {entry.key: entry.forecast for entry in Workspace.open(released / "home").ledger.entries()}
    forecasts = printed(released, "forecasts")
    assert len(stored) == len(forecasts) + 1  # One question failed.
    assert all(holds(stored[forecast["key"]], forecast) for forecast in forecasts)


def test_the_data_folder_keeps_its_outcomes_and_memory(released, cli, monkeypatch):
    monkeypatch.setenv("DELPHIC_HOME", str(released / "home"))

    def outcomes(lines):
        return {line["id"]: [line[name] for name in ("status", "outcome", "probabilities", "brier")] for line in lines}

    assert outcomes(cli("history", "--json").lines) == outcomes(printed(released, "history"))
    assert holds(cli("memory", "show", "--json").lines, printed(released, "memory"))


def test_the_memory_export_imports(released, cli):
    cli("memory", "import", released / "memory-export.json")
    assert holds(cli("memory", "show", "--json").lines, printed(released, "memory"))


def test_the_backtest_keeps_its_scores_and_memory(released, cli):
    run = released / "backtest"
    then, now = json.loads((run / "summary.json").read_text()), Results.open(run).summary
    assert all(holds(now[name], then[name]) for name in ("arms", "comparisons", "spend", "periods"))
    shown = cli("memory", "show", "--json", "--run", run, "--arm", "default").lines
    assert holds(shown, printed(released, "backtest_memory"))
    cli("report", run, "--out", released / "report.html")
