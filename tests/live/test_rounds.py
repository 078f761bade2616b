"""Prices that were listed earlier, and a ForecastBench round on its due date."""

import json
from datetime import timedelta

import pytest

from delphic import Workspace
from tests.support.market_servers import MarketServer
from tests.support.provider import Raw
from tests.support.search_servers import SearchServer
from tests.support.web_server import set_environment

OWN_IDS = {"polymarket": "0x1000", "kalshi": "KX-2-2000", "manifold": "m3", "metaculus": "4"}


@pytest.fixture
def markets(monkeypatch, clock):
    with MarketServer() as server:
        set_environment(monkeypatch, server.environment())
        yield server


def asked():
    return {entry.question.source: entry.question for entry in Workspace.current().ledger.entries() if entry.forecast}


def write_round(folder, due):
    shared = {"freeze_datetime": (due - timedelta(days=9)).isoformat(), "freeze_datetime_value": "0.1"}
    rows = [
        {"id": name, "source": venue, "question": f"Will {venue} win?", "resolution_dates": "N/A", **shared}
        for venue, name in OWN_IDS.items()
    ]
    dates = [f"{due + timedelta(days=days):%Y-%m-%d}" for days in (7, 30)]
    rows += [
        {"id": "x", "source": "acled", "question": "More by {resolution_date}?", "resolution_dates": dates, **shared}
    ]
    path = folder / f"{due:%Y-%m-%d}-llm.json"
    path.write_text(json.dumps({"forecast_due_date": f"{due:%Y-%m-%d}", "question_set": path.name, "questions": rows}))
    return path


@pytest.mark.parametrize("venue", OWN_IDS)
def test_a_listed_price_is_refreshed_before_it_is_used(markets, clock, cli, tmp_path, venue):
    market = markets.add(venue, price=0.1)
    (tmp_path / "open.jsonl").write_text(cli("markets", venue, "--json").out)
    market.options["Yes"], listed_by = 0.95, clock.now()
    [forecast] = cli("forecast", tmp_path / "open.jsonl", "--preset", "prior", "--json").lines
    assert forecast["probabilities"]["Yes"] > 0.9
    assert asked()[venue].market_at > listed_by


def test_a_changed_list_pays_for_and_posts_only_its_new_question(site, provider, cli, tmp_path):
    first = site.add()
    for _ in range(3):
        (tmp_path / "open.jsonl").write_text(cli("markets", "metaculus", "--json").out)
        cli("forecast", tmp_path / "open.jsonl", "--preset", "base", "--set", "search=none")
        cli("submit", first.name)
        site.add()
    assert (len(provider.seen), len(first.forecasts)) == (3, 1)
    cli("forecast", tmp_path / "open.jsonl", "--preset", "base", "--set", "search=none", "--fresh")
    assert len(provider.seen) == 6


def test_a_price_that_cannot_be_refreshed_keeps_its_time(markets, clock, cli, tmp_path, monkeypatch, nowhere, caplog):
    markets.add("kalshi", price=0.1)
    (tmp_path / "open.jsonl").write_text(cli("markets", "kalshi", "--json").out)
    clock.skip(days=3)
    monkeypatch.setenv("DELPHIC_KALSHI_URL", nowhere)
    cli("forecast", tmp_path / "open.jsonl", "--preset", "prior")
    assert "keeps its price" in caplog.text and (clock.now() - asked()["kalshi"].market_at).days == 3


@pytest.mark.parametrize("days_ago", [0, 1])
def test_a_round_is_live_on_its_due_date_and_no_later(markets, clock, provider, cli, tmp_path, monkeypatch, days_ago):
    for venue in OWN_IDS:
        markets.add(venue, price=0.95)
    due = clock.now() - timedelta(days=days_ago)
    monkeypatch.chdir(tmp_path)
    with SearchServer() as web:
        set_environment(monkeypatch, web.environment("searxng"))
        web.hits = [web.page("News", "This morning's news", (clock.now() - timedelta(seconds=1)).isoformat())]
        ran = cli("run", "forecastbench", write_round(tmp_path, due), "--organization", "Team", "--set", "agents=1")
    submission = json.loads((tmp_path / f"{due:%Y-%m-%d}.Team.1.json").read_text())
    assert len(submission["forecasts"]) == 6 and submission["question_set"] == f"{due:%Y-%m-%d}-llm.json"
    is_live = not days_ago
    assert {asked()[venue].market["Yes"] for venue in OWN_IDS} == {0.95 if is_live else 0.1}
    assert ("This morning's news" in provider.asked("forecast")[0].prompt) == is_live
    assert ("not live" in ran.err) != is_live


def test_a_failed_question_is_left_out_and_added_by_a_second_run(markets, clock, provider, cli, tmp_path):
    out = tmp_path / "out.json"
    command = "run", "forecastbench", write_round(tmp_path, clock.now()), "--organization", "Team", "--out", out
    command += "--set", "search=none"
    provider.script = lambda seen: Raw("no JSON") if "Will kalshi" in seen.prompt else None
    assert "1 of 5 questions have no forecast" in cli(*command, "--preset", "base", status=1).err
    assert "kalshi" not in out.read_text()
    provider.script, provider.seen = lambda seen: None, []
    cli(*command, "--preset", "base")
    assert len(provider.seen) == 1 and len(json.loads(out.read_text())["forecasts"]) == 6


def test_futurex_gets_a_numbers_median(provider, cli, tmp_path):
    prompt = 'The event to be predicted: "What will the price be?"\nIMPORTANT: End with \\boxed{YOUR_PREDICTION}'
    (tmp_path / "week.json").write_text(json.dumps([{"id": "n", "prompt": prompt, "end_time": "2099-01-27"}]))
    [forecast] = cli("forecast", tmp_path / "week.json", "--preset", "base", "--set", "search=none", "--json").lines
    cli("export", "futurex", tmp_path / "week.json", "--out", tmp_path / "out.json")
    [row] = json.loads((tmp_path / "out.json").read_text())
    assert float(row["prediction"]) == pytest.approx(forecast["quantiles"]["0.5"])


def test_forecast_and_export_also_take_a_round_live(markets, clock, cli, tmp_path):
    markets.add("polymarket", price=0.95)
    path = write_round(tmp_path, clock.now())
    cli("forecast", path, "--preset", "prior")
    assert asked()["polymarket"].as_of is None
    cli("export", "forecastbench", path, "--organization", "Team", "--out", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["forecasts"][0]["forecast"] > 0.9


def test_a_backtests_forecasts_are_exported_by_arm(provider, cli, tmp_path):
    prompt = 'The event to be predicted: "What will the closing price of gold be on 2026-01-30?"'
    row = {"id": "gold", "prompt": prompt, "end_time": "2026-01-31 00:00:00", "level": 3, "ground_truth": "[2650.5]"}
    path, run, out = tmp_path / "past.json", tmp_path / "run", tmp_path / "out.json"
    path.write_text(json.dumps([row]))
    cli("backtest", path, "--out", run, "--preset", "cot", "--preset", "prior", status=1)
    assert (
        "no complete forecast"
        in cli("export", "futurex", path, "--run", run, "--arm", "prior", "--out", out, status=2).err
    )
    cli("export", "futurex", path, "--run", run, "--arm", "cot", "--out", out)
    assert [one["id"] for one in json.loads(out.read_text())] == ["gold"]
