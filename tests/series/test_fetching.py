import json
from datetime import date, timedelta

import pytest

from delphic import Arm, ForecastError, Settings, build_forecast_graph, run_backtest
from delphic.domain.series import Series
from delphic.series import services
from tests.support.questions import write_lines
from tests.support.series_servers import SeriesServer, days_until, months_until, pairs, prices, temperatures
from tests.support.web_server import HANG_UP, SILENCE, Answer, set_environment, too_many

DAYS = days_until("2026-06-30", 2200)
TRADING = days_until("2026-06-30", 1500, weekdays=range(5))
STATION = "meteofrance/TEMPERATURE/celsius.07117.D"


@pytest.fixture
def server(monkeypatch):
    with SeriesServer() as server:
        set_environment(monkeypatch, server.environment())
        server.dbnomics[STATION] = pairs(DAYS, temperatures(DAYS))
        server.yahoo["ACME"] = pairs(TRADING, prices(TRADING))
        server.fred["RATE"] = [(str(day), 4.25, str(day + timedelta(days=1))) for day in TRADING]
        # Published 40 days after its date, and revised after 100.
        server.fred["JOBS"] = [
            (str(day), number + revision, str(day + timedelta(days=lag)))
            for number, day in enumerate(months_until(2025, 36), 1)
            for revision, lag in ((0, 40), (0.5, 100))
        ]
        yield server


def known(history, as_of=None, **context):
    """The history that the nodes get, and the forecast's notes."""
    question = {"question": "Higher?", "history": history, "as_of": as_of, "above": 1, "target_date": "2035-01-01"}
    updates = list(build_forecast_graph().stream(question, context={"preset": "prior", **context}))
    packed = updates[0]["prepare"]["history"]
    return packed and Series.unpacked(packed).pairs(), " ".join(updates[-1]["record"]["forecast"]["notes"])


@pytest.mark.parametrize("key", ["", SeriesServer.KEY])
def test_fred_is_read_as_it_stood(server, monkeypatch, key):
    monkeypatch.setenv("FRED_API_KEY", key)
    server.fred["JOBS"].append(("2022-12-01", None, "2023-01-01"))
    assert known("fred:JOBS", "2025-07-11")[0][-3:] == [["2025-03-01", 27.5], ["2025-04-01", 28.5], ["2025-05-01", 29]]
    assert known("fred:JOBS", "2025-07-12")[0][-1] == ["2025-06-01", 30]
    assert known("fred:JOBS")[0][-1] == ["2025-12-01", 36.5]
    assert all(("observations" in request.path) == bool(key) for request in server.requests)


def test_a_later_vintage_is_refused(server):
    history, notes = known("fred:JOBS", "2023-01-20")
    assert history is None
    assert "look-ahead" in notes


def test_a_refused_key_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("FRED_API_KEY", "wrongkey0123456789")
    _, notes = known("fred:JOBS")
    assert "HTTP 400" in notes
    assert "wrongkey" not in notes


def test_yahoo_gives_closes_as_they_were_quoted(server):
    server.splits["ACME"] = [("2025-01-06", 2), ("2026-03-02", 10)]
    server.yahoo["ACME"][5][1] = None
    closes = [pair for pair in server.yahoo["ACME"] if pair[1]]
    assert known("yahoo:acme")[0] == closes
    then = [[day, round(close * 10, 1)] for day, close in closes if day < "2026-03-02"]
    assert known("yahoo:acme", "2026-03-02")[0] == then
    assert len(server.requests) == 1


def test_a_month_at_dbnomics_is_known_once_it_has_ended(server):
    server.dbnomics["a/b/c"] = [*pairs(months_until(2025, 24), range(24)), ["2023-12-01", None]]
    assert known("dbnomics:a/b/c", "2025-07-20")[0][-1][0] == "2025-06-01"
    assert known("dbnomics:a/b/c", "2025-08-01")[0][-1][0] == "2025-07-01"
    assert known(f"dbnomics:{STATION}", "2025-07-20")[0][-1][0] == "2025-07-19"


@pytest.mark.parametrize("name", ["fred:RATE", "yahoo:ACME", f"dbnomics:{STATION}"])
@pytest.mark.parametrize(
    "fault", [HANG_UP, SILENCE, Answer(b"<html>Hello</html>"), Answer(b""), Answer([1]), too_many(99)]
)
def test_a_failed_fetch_is_a_note_and_is_tried_again(server, monkeypatch, name, fault):
    with monkeypatch.context() as patch:
        patch.setattr(services, "SECONDS", 0.2 if fault == SILENCE else 30)
        server.script.append(fault)
        history, notes = known(name)
    assert history is None
    assert f"{name} could not be fetched" in notes
    assert known(name)[0]


@pytest.mark.parametrize("name", ["fred:NONE", "yahoo:NONE", "dbnomics:a/b/none", "dbnomics:a/../b", "dbnomics:a"])
def test_an_unknown_series_is_named_in_the_error_when_nothing_else_can_answer(server, name):
    question = {"question": "How high?", "kind": "numeric", "history": name, "target_date": "2035-01-01"}
    with pytest.raises(ForecastError, match=f"{name} could not be fetched"):
        build_forecast_graph().invoke(question, context={"preset": "prior"})


def test_fetching_can_be_turned_off(server):
    assert known("fred:RATE", fetch_history=False)[0] is None
    assert not server.requests


def test_a_backtest_fetches_only_when_asked_and_once_for_all_arms(server, tmp_path):
    rows = [
        {"id": day, "question": "Warmer?", "history": f"dbnomics:{STATION}", "above": day, "as_of": day}
        | {"target_date": "2026-06-20", "outcome": True, "resolved_on": "2026-06-20"}
        for day in ("2026-01-10", "2026-02-10")
    ]
    data = write_lines(tmp_path / "data.jsonl", rows)
    assert run_backtest(data, tmp_path / "off", ["prior"]).summary["arms"]["prior"]["brier"] > 0.2
    assert not server.requests
    fetching = [Arm(str(seed), Settings(preset="prior", fetch_history=True, seed=seed)) for seed in (0, 1)]
    arms = run_backtest(data, tmp_path / "on", fetching)
    assert [arm["brier"] < 0.01 for arm in arms.summary["arms"].values()] == [True, True]
    assert len(server.requests) == 1


def test_a_forecastbench_round(server, cli, tmp_path):
    due = date(2026, 1, 4)
    server.dbnomics[STATION][DAYS.index(due) - 1][1] = 2.1  # Usual for the time of year.
    dates = [str(due + timedelta(days=days)) for days in (7, 30, 90, 180, 365, 1095, 1825, 3650)]
    names = {"dbnomics": STATION.replace("/", "_"), "fred": "RATE", "yfinance": "ACME", "acled": "abc"}
    rows = [
        {"id": name, "source": source, "question": f"Will {name} be higher on {{resolution_date}}?"}
        | {"resolution_dates": dates, "freeze_datetime": "2025-12-25T00:00:00+00:00", "freeze_datetime_value": "4.25"}
        for source, name in names.items()
    ]
    path = tmp_path / "2026-01-04-llm.json"
    path.write_text(json.dumps({"forecast_due_date": str(due), "question_set": path.name, "questions": rows}))

    forecasts = cli("forecast", path, "--preset", "prior", "--json").lines
    said = {one["id"].split("/")[1]: list(one["probabilities"].values()) for one in forecasts}
    assert 0.3 < said["dbnomics"][0] < 0.7
    assert min(said["dbnomics"][2:4]) > 0.9
    assert 0.3 < said["dbnomics"][4] < 0.7
    assert max(said["fred"][:3]) < 0.1, "a rate that stands still ties, and a tie is No"
    assert all(0.25 < chance < 0.75 for chance in said["yfinance"])
    assert len(server.requests) == 3
