"""What a released Delphic stored must open whole.

7b9a092.tar.xz was made by that commit on the scripted model, from invented questions. It holds a data folder, a memory
export, a backtest, the files of questions and, in printed.json, what that commit printed of them.
"""

import json
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sql
from alembic import command
from alembic.config import Config

from delphic import Results, Workspace
from delphic.ledger import migrations
from tests.support.servers import postgres_database


def printed(released, name):
    return json.loads((released / "printed.json").read_text())[name]


def holds(now, then):
    """Later versions may add fields, but keep each old one."""
    if isinstance(then, dict):
        return all(holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == (pytest.approx(then, rel=1e-9) if isinstance(then, float) else then)


@pytest.fixture(params=["sqlite", "postgres"])
def old_home(request, released, monkeypatch):
    """The data folder in force. On PostgreSQL, its rows are in that release's schema."""
    monkeypatch.setenv("DELPHIC_HOME", str(released / "home"))
    if request.param == "sqlite":
        yield
        return
    with postgres_database() as url:
        source = sql.create_engine(f"sqlite:///{released}/home/ledger.sqlite", poolclass=sql.NullPool)
        target = sql.create_engine(url.replace("://", "+psycopg://", 1), poolclass=sql.NullPool)
        with source.connect() as old, target.begin() as new:
            config, tables = Config(attributes={"connection": new}), sql.MetaData()
            config.set_main_option("script_location", next(iter(migrations.__path__)))
            command.upgrade(config, "0001")
            tables.reflect(old)
            for table in tables.sorted_tables:
                if table.name != "alembic_version":
                    new.execute(table.insert(), old.execute(table.select()).mappings().all())
        monkeypatch.setenv("DELPHIC_DATABASE_URL", url)
        yield


def test_the_data_folder_keeps_its_forecasts(released, old_home):
    stored = {entry.key: entry.forecast for entry in Workspace.current().ledger.entries()}
    forecasts = printed(released, "forecasts")
    assert len(stored) == len(forecasts) + 1  # One question failed.
    assert all(holds(stored[forecast["key"]], forecast) for forecast in forecasts)


def test_the_data_folder_keeps_its_outcomes_and_memory(released, cli, old_home):
    def outcomes(lines):
        return {line["id"]: [line[name] for name in ("status", "outcome", "probabilities", "brier")] for line in lines}

    assert outcomes(cli("history", "--json").lines) == outcomes(printed(released, "history"))
    assert holds(cli("memory", "show", "--json").lines, printed(released, "memory"))
    waiting = {line["id"] for line in printed(released, "history") if line["status"] == "open"}
    assert waiting <= {question.id for question in Workspace.current().ledger.open_questions()}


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


def test_the_backtest_resumes_with_its_own_command(released, cli, provider):
    run = released / "backtest"
    then = json.loads((run / "summary.json").read_text())
    with closing(sqlite3.connect(run / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("DELETE FROM forecasts WHERE question_id = 'm5'")
    arms = "--preset", "default", "--preset", "reflexion", "--preset", "prior"
    command = "backtest", released / "matches.jsonl", "--out", run, *arms, "--json"
    assert "other settings" in cli(*command, "--model", "openai:another", status=2).err
    [now] = cli(*command).lines
    assert now["complete"] and [arm["n"] for arm in now["arms"].values()] == [6, 6, 6]
    assert all("match 5:" in seen.prompt for seen in provider.asked("forecast"))
    for name, arm in then["arms"].items():
        assert holds(now["arms"][name]["by_period"]["2026-01-01"], arm["by_period"]["2026-01-01"])
    cli("rescore", run, "--out", released / "rescored")
