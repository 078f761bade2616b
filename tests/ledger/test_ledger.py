import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import delphic
from delphic import Question, Resolution, Workspace, forecast_graph
from delphic.domain.resolution import Case
from delphic.domain.utc import end_of
from delphic.ledger import Ledger, tables
from tests.support.memory_writer import add_version
from tests.support.questions import ferry, match, write_lines
from tests.support.servers import postgres_database


@pytest.fixture(params=["sqlite", "postgres"])
def ledger(request, monkeypatch):
    if request.param == "sqlite":
        yield Workspace.current().ledger
    else:
        with postgres_database() as url:
            monkeypatch.setenv("DELPHIC_DATABASE_URL", url)
            yield Workspace.current().ledger


def test_the_migrations_build_the_tables_that_the_code_uses(ledger):
    with ledger.database.transaction() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.SCHEMA_REVISION


def test_a_forecast_comes_back_whole(provider, ledger):
    question = ferry(question="Fähre\x00 '); DROP TABLE forecasts; -- 渡轮?", as_of="2026-03-01T12:00+02:00")
    forecast = forecast_graph.invoke(question, context={"preset": "infodelphi"})["forecast"]
    [entry] = ledger.entries()
    assert (entry.forecast, entry.as_of.isoformat()) == (forecast, "2026-03-01T10:00:00+00:00")
    assert tuple(ledger.evidence(entry.evidence_key)) == Question(**question).evidence
    calls = ledger.calls([receipt["key"] for receipt in forecast["receipts"]])
    assert {call.prompt for call in calls.values()} == {seen.prompt for seen in provider.seen}
    assert list(ledger.spend().values()) == [pytest.approx(forecast["usage"])]


def test_outcomes_accumulate_and_are_corrected(ledger):
    ladder, day = Question(question="?", outcomes=["a", "b"], exclusive=False), end_of("2026-01-01")
    steps = [({"a": True}, 1), ({"a": True}, 0), ({"b": False}, 1), ({"a": False}, 1)]
    assert [ledger.resolve([Case(ladder, Resolution.of(ladder, outcome, day))]) for outcome, _ in steps] == [
        n for _, n in steps
    ]
    assert ledger.resolutions([ladder.key])[ladder.key].known() == {"a": False, "b": False}
    assert ledger.revision() == 3


def test_concurrent_writers_each_get_a_revision_of_their_own(ledger):
    questions = [Question(question=f"{number}?") for number in range(40)]
    with ThreadPoolExecutor(40) as pool:
        list(pool.map(lambda one: ledger.resolve([Case(one, Resolution(void=True))]), questions))
    assert ledger.revision() == 40


def test_two_questions_with_one_id_do_not_share_an_outcome(cli, ledger):
    for text in "Rain?", "Snow?":
        cli("forecast", text, "--id", "q1", "--preset", "prior")
    rain = Question(question="Rain?", id="q1")
    assert rain.key in cli("resolve", "q1", "yes", status=2).err
    delphic.resolve(rain.key, True)
    delphic.resolve("q1", False)
    assert {line["question"]: line["outcome"] for line in cli("history", "--json").lines} == {
        "Rain?": "Yes",
        "Snow?": "No",
    }


def test_a_ledger_from_a_newer_version_is_refused_untouched(cli, home):
    Ledger(home)
    with sqlite3.connect(home / "ledger.sqlite") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Delphic" in cli("history", status=1).err
    assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("9999",)]


@pytest.mark.parametrize("name", ["ledger.sqlite", "memory/chroma/chroma.sqlite3"])
def test_a_damaged_folder_gives_a_message_and_is_left_as_it_is(spawn, home, name):
    if name != "ledger.sqlite":
        add_version(Workspace.current().memory, "mark")
    (home / name).write_bytes(b"not a database" * 1000)
    process = spawn("memory", "list")
    _, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors, "Error: Cannot use" in errors) == (1, False, True)
    assert (home / name).read_bytes() == b"not a database" * 1000


def test_a_folder_that_cannot_be_written_gives_a_message(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("DELPHIC_HOME", str(tmp_path / "file" / "below"))
    assert "Cannot use the ledger" in cli("forecast", "Rain?", "--preset", "prior", status=1).err


def test_a_full_disk_stops_a_batch_and_a_rerun_finishes_it(spawn, cli, tmp_path):
    command = "forecast", write_lines(tmp_path / "many.jsonl", map(match, range(400))), "--preset", "prior", "--json"
    full = spawn(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000)))
    printed, errors = full.communicate()
    assert (full.returncode, errors.count("Error"), "Traceback" in errors) == (1, 1, False)
    assert 0 < len(printed.splitlines()) < 400
    assert set(printed.splitlines()) < set(cli(*command).out.splitlines())
    assert len(list(Workspace.current().ledger.entries())) == 400
