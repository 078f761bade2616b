"""Every command that reads questions says what it did not use, and takes the options that its errors advise."""

import pytest

from delphic import run_backtest
from delphic.domain.errors import InputError
from tests.support.benchmark_files import save, save_round
from tests.support.questions import read_lines

ROWS = [
    {"id": f"q{day}", "headline": f"Will ferry {day} sail?", "won": day % 2, "end_date": f"2026-03-0{day}", "tip": "x"}
    | {"created_at": "2026-01-05"}
    for day in (1, 2, 3)
]
NAMES = "--column", "question=headline"


@pytest.fixture
def theirs(tmp_path):
    return save(tmp_path / "theirs.csv", ROWS)


def test_following_the_advice_leads_to_a_scored_backtest(provider, cli, theirs, tmp_path):
    command = "backtest", theirs, "--out", tmp_path / "run", "--preset", "cot", "--json"
    assert "--column question=NAME" in cli(*command, status=2).err
    assert "--column as_of=created_at" in cli(*command, *NAMES, status=2).err
    assert "--column outcome=NAME" in cli(*command, *NAMES, "--lead-days", 7, status=2).err
    assert "--lead-days N" in cli(*command, *NAMES, "--column", "outcome=won", status=2).err
    assert not provider.seen
    ran = cli(*command, *NAMES, "--column", "outcome=won", "--lead-days", 7)
    assert "not used: 'tip', 'created_at'" in ran.err and "3 outcome(s) have no resolved_on" in ran.err
    assert ran.lines[0]["arms"]["cot"]["n"] == 3
    assert any("3 outcome(s) have no resolved_on" in note for note in ran.lines[0]["notes"])


def test_the_same_in_python(provider, theirs, tmp_path):
    columns = {"question": "headline", "outcome": "won"}
    for name, data in ("file", theirs), ("rows", ROWS):
        run_backtest(data, tmp_path / name, ["cot"], columns=columns, lead_days=1)
        days = sorted(line["as_of"][:10] for line in read_lines(tmp_path / name / "forecasts.jsonl"))
        assert days == ["2026-02-28", "2026-03-01", "2026-03-02"]


def test_a_backtest_whose_outcomes_were_all_known_does_not_start(provider, tmp_path):
    row = {"question": "Q?", "as_of": "2026-03-05", "outcome": True, "resolved_on": "2026-03-01"}
    with pytest.raises(InputError, match="nothing to score"):
        run_backtest([row], tmp_path / "run", ["cot"])
    assert not provider.seen


def test_forecast_resolve_and_collect(provider, cli, theirs, tmp_path):
    resolved = *NAMES, "--column", "outcome=won"
    quick = "--preset", "cot", "--json"
    assert "'created_at' holds a date" in cli("forecast", theirs, *resolved, *quick, status=2).err
    assert "as_of=created_at" in cli("evidence", "collect", theirs, *resolved, "--out", tmp_path / "o", status=2).err
    assert not provider.seen
    ran = cli("forecast", theirs, *resolved, "--column", "as_of=created_at", *quick)
    assert "not used: 'tip'." in ran.err and {line["as_of"][:10] for line in ran.lines} == {"2026-01-05"}
    assert "Recorded 3" in cli("resolve", theirs, *resolved, "--column", "as_of=created_at").out
    assert "for a file" in cli("forecast", "Will it?", "--lead-days", 3, status=2).err


def test_forecastbench_with_an_earlier_as_of(provider, cli, tmp_path):
    ran = cli("forecast", save_round(tmp_path), "--as-of", "2026-02-01", "--preset", "cot")
    assert "prices from after" in ran.err and not any("4.5" in call.prompt for call in provider.seen)
