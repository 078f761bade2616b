"""A question, an occasion on which it is asked, and a forecast are three things."""

from datetime import timedelta

import pytest

import delphic
from delphic import Question, Workspace, forecast_graph
from delphic.domain import utc
from delphic.ledger.sameness import same_question
from delphic.live import whole_score
from delphic.live.history import LiveHistory, running_score
from tests.support.provider import Raw
from tests.support.questions import ferry, match, write_lines

SNOW = "Will it snow in Oslo next week?"


def ask(text=SNOW, **fields):
    return forecast_graph.invoke({"question": text, "id": "snow"} | fields, context={"preset": "prior"})["forecast"]


def outcomes(cli):
    return [line["outcome"] or line["status"] for line in reversed(cli("history", "--json").lines)]


@pytest.fixture
def resolve_rows(cli, tmp_path):
    return lambda *rows, status=0: cli("resolve", write_lines(tmp_path / "o.jsonl", rows), status=status)


@pytest.mark.parametrize("name", ["snow", ""])
def test_asking_again_after_the_outcome_opens_a_new_occasion(cli, name):
    for outcome in "no", "yes", "void", "no":
        ask(id=name)
        cli("resolve", ask(id=name)["id"], outcome)
    assert outcomes(cli) == ["No", "Yes", "void", "No"]
    assert not any(line["late"] or line["replaced"] for line in cli("history", "--json").lines)


@pytest.mark.parametrize("dates", ["as_of", "as_of closes", "as_of resolved_on", "closes resolved_on"])
@pytest.mark.parametrize("order", ["f0 r0 f1 r1 r0", "f0 f1 r0 r1 r1", "f1 f0 r1 r0", "f1 r1 f0 r0", "r0 r1 f0 f1"])
def test_files_with_other_dates_are_other_occasions(cli, resolve_rows, dates, order):
    weeks = [("2026-03-01", "2026-03-08", "No"), ("2026-03-08", "2026-03-15", "Yes")]
    for action, week in order.split():
        start, end, outcome = weeks[int(week)]
        row = {name: start if name == "as_of" else end for name in dates.split()}
        if action == "f":
            ask(**{name: day for name, day in row.items() if name != "resolved_on"})
        else:
            resolve_rows(row | {"id": "snow", "question": SNOW, "outcome": outcome})
    ledger = Workspace.current().ledger
    results = {case.question.key: case.resolution.known()["Yes"] for case in ledger.resolved()}
    assert (len(results), ledger.replaced()) == (2, {})
    for entry in ledger.entries():
        assert results[entry.question.key] == ((entry.question.closes or entry.as_of + timedelta(7)).day == 15)


@pytest.mark.parametrize("date", [{}, {"resolved_on": "2026-01-05"}])
@pytest.mark.parametrize("later", [SNOW, "Will the ferry sail?"])
def test_an_old_file_does_not_resolve_a_later_question(cli, resolve_rows, date, later):
    ask(as_of="2026-01-01")
    row = {"id": "snow", "outcome": "no"} | date
    resolve_rows(row)
    ask(later)
    assert "1 were already on record" in resolve_rows(row).out
    assert outcomes(cli) == ["No", "open"]


def test_an_outcome_finds_its_occasion_by_date_or_says_which_match(cli, resolve_rows):
    ask(as_of="2026-03-01", closes="2026-03-08")
    ask(as_of="2026-03-02", closes="2026-03-15")
    message = cli("resolve", "snow", "yes", status=2).err
    assert all(line["question_key"] in message for line in cli("history", "--json").lines)
    days = ("2026-03-16", "yes"), ("2026-03-08", "no")
    resolve_rows(*({"id": "snow", "outcome": outcome, "resolved_on": day} for day, outcome in days))
    assert outcomes(cli) == ["No", "Yes"]


def test_outcomes_recorded_late_still_tell_two_weeks_apart(cli):
    ask(as_of="2026-03-01"), ask(as_of="2026-03-09")
    cli("resolve", "snow", "no", "--on", "2026-03-08"), cli("resolve", "snow", "yes", "--on", "2026-03-16")
    assert outcomes(cli) == ["No", "Yes"]


def test_a_correction_keeps_what_it_replaced_and_the_first_date(cli):
    ask()
    cli("resolve", "snow", "no")
    [first] = Workspace.current().ledger.resolved()
    assert "corrected from No to void" in cli("resolve", "snow", "void").err
    cli("resolve", "snow", "yes")
    [line], [last] = cli("history", "--json").lines, Workspace.current().ledger.resolved()
    assert (line["outcome"], [one["outcome"] for one in line["replaced"]]) == ("Yes", ["No", "void"])
    assert last.resolution.first_known == first.resolution.first_known


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Will it snow in Olso?", "Will it snow in Oslo", True),
        ("Wil teh ferry sale on 3 May?", "Will the ferry sale on 3 May?", True),
        ("Will the the goverment fall?", "will the government fall?", True),
        ("Will it snow tommorow?", "Will it snow tomorrow?", True),
        ("Will it rain Leeds?", "Will it rain in Leeds?", True),
        ("Will it fall 5%?", "Will it fall to 5%?", False),
        ("Will Iran sign?", "Will Iraq sign?", False),
        ("Will it be above 3.5?", "Will it be above 35?", False),
        ("Will it be above -5?", "Will it be above 5?", False),
        ("Will it be > 5?", "Will it be < 5?", False),
        ("Will it rain in June?", "Will it rain in July?", False),
        ("Will team A win?", "Will team B win?", False),
        ("Will it rain?", "Will it not rain?", False),
        ("Will prices increase?", "Will prices decrease?", False),
    ],
)
def test_a_slip_of_the_keys_makes_no_other_question(cli, resolve_rows, one, other, same):
    assert same_question(Question(question=other), Question(question=one)) == same
    ask(one)
    ran = resolve_rows({"id": "snow", "question": other, "outcome": True})
    assert (outcomes(cli), "Still open" in ran.err) == (["Yes" if same else "open"], not same)


def test_a_market_that_loses_a_contender_is_scored_once(cli):
    ask("Who wins?", outcomes=["A", "B", "C"]), ask("Who wins?", outcomes=["A", "B"])
    cli("resolve", "snow", "B")
    [line] = cli("history", "--json").lines
    assert line["brier"] == pytest.approx(0.25)
    cli("resolve", "snow", "C")
    assert outcomes(cli) == ["C"]


@pytest.mark.parametrize(
    ("asked", "on", "late"),
    [
        ({}, None, False),
        ({"as_of": "2026-01-01"}, "2026-01-05", True),
        ({"as_of": "2026-01-01"}, None, True),
        ({"closes": "2026-01-05"}, None, True),
        ({"as_of": "2026-01-01", "closes": "2999-01-01"}, None, False),
    ],
)
def test_only_a_forecast_really_made_before_the_outcome_counts(cli, asked, on, late):
    ask(**asked)
    delphic.resolve("snow", True, on)
    assert cli("history", "--json").lines[0]["late"] == late
    assert ("scored apart" in cli("history").out) == late


@pytest.mark.parametrize("dated", [{}, {"resolved_on": "2999-01-01"}])
def test_saying_an_outcome_again_does_not_make_a_late_forecast_count(cli, resolve_rows, dated):
    row = {"id": "snow", "question": SNOW, "closes": "2999-01-01", "outcome": True} | dated
    resolve_rows(row)
    ask(closes="2999-01-01")
    assert "1 were already on record" in resolve_rows(row).out
    assert [line["late"] for line in cli("history", "--json").lines] == [True]


@pytest.mark.parametrize("dated", [True, False])
def test_old_questions_earn_no_live_weight(provider, cli, resolve_rows, tmp_path, dated):
    rows = [match(number, **({} if dated else {"resolved_on": None})) for number in range(12)]
    cli("forecast", write_lines(tmp_path / "old.jsonl", rows), "--preset", "cot")
    resolve_rows(*rows)
    [line] = cli(
        "forecast", "Snow?", "--preset", "cot", "--set", "search=none", "--set", "calibrate=true", "--json"
    ).lines
    assert line["blend"]["record_size"] == 0


def test_numbers_are_scored_apart_from_lists_and_both_get_a_baseline_score(cli, tmp_path):
    chance = ask(market=0.8)["probabilities"]["Yes"]
    ask("How cold?", id="cold", kind="numeric", range={"min": -20, "max": 0, "open_min": False, "open_max": False})
    cli("resolve", "snow", "yes"), cli("resolve", "cold", "-4.5")
    cold, snow = cli("history", "--json").lines
    Workspace.current().ledger.save_peer_scores({snow["question_key"]: 12.5})
    assert 2 * chance == pytest.approx(2 ** (snow["baseline_score"] / 100))
    assert (cold["brier"], cold["crps"] > 0, cold["baseline_score"]) == (None, True, pytest.approx(0, abs=3))
    shown = cli("history").out
    assert f"Brier {snow['brier']:.4f} over 1 " in shown and "over 1 numeric" in shown and "peer score +12.5" in shown
    cli("report", "--out", tmp_path / "live.html")
    assert "on 1 numeric question" in (tmp_path / "live.html").read_text()


def test_only_what_is_left_to_resolve_is_open():
    ledger, soon = Workspace.current().ledger, utc.now() + timedelta(1)
    ask(), ask("Which?", id="list", outcomes=["a", "b"], exclusive=False, closes=soon)
    delphic.resolve("snow", True), delphic.resolve("list", {"a": True})
    assert [one.id for one in ledger.open_questions()] == ["list"]
    assert ledger.latest_forecasts([Question(question=SNOW, id="snow")]) == [None]
    again = ask()
    assert ledger.latest_forecasts([Question(question=SNOW, id="snow")])[0].key == again["key"]


def test_a_batch_shows_what_its_failed_questions_cost(provider, cli, tmp_path):
    provider.script = lambda seen: None if "match 0:" in seen.prompt else Raw("not JSON")
    ran = cli("forecast", write_lines(tmp_path / "q.jsonl", map(match, range(4))), "--preset", "cot", status=1)
    assert f"1 forecast, 3 failed. {len(provider.seen)} calls" in ran.err


def test_a_failed_collection_leaves_its_calls_and_no_forecast(provider, cli, tmp_path):
    questions = write_lines(tmp_path / "q.jsonl", [ferry(evidence=[])])
    cli("evidence", "collect", questions, "--out", tmp_path / "out.jsonl", status=1)
    ledger = Workspace.current().ledger
    assert (list(ledger.entries()), sum(one["calls"] for one in ledger.spend().values())) == ([], len(provider.seen))


def test_kept_scores_follow_every_change(monkeypatch):
    monkeypatch.setattr(whole_score, "_BLOCK", 2)
    workspace = Workspace.current()
    key = Question(question=SNOW, id="snow").key
    for change in (
        lambda: (ask(market=0.7), ask("How cold?", id="cold", kind="numeric", range={"min": -20, "max": 0})),
        lambda: ask(market=0.9),
        lambda: (delphic.resolve("snow", True), delphic.resolve("cold", -4)),
        lambda: delphic.resolve("snow", False),
        lambda: workspace.ledger.save_peer_scores({key: 3.0}),
        ask,
    ):
        change()
        for _ in range(2):
            assert whole_score.whole_score(LiveHistory(workspace)) == running_score(LiveHistory(workspace).latest())
    assert workspace.ledger.count_notes("history scores", workspace.arm) == 1


@pytest.mark.parametrize(
    ("mended", "expected"),
    [({}, ["Yes"]), ({"closes": "2098-02-01"}, ["open"]), ({"question": "Will it snow in Bergen?"}, ["open"])],
)
def test_a_typo_may_be_mended_in_a_question_with_no_id(cli, resolve_rows, mended, expected):
    ask("Will it snwo in Oslo?", id="", closes="2098-01-01")
    for _ in range(2):
        resolve_rows({"question": "Will it snow in Oslo?", "closes": "2098-01-01", "outcome": True} | mended)
    assert outcomes(cli) == expected
    assert len(list(Workspace.current().ledger.resolved())) == 1


@pytest.mark.parametrize("name", ["height", ""])
@pytest.mark.parametrize("other", [{"unit": "cm"}, {"history": "fred:OTHER"}])
def test_another_unit_or_series_is_another_question(cli, name, other):
    asked = {"id": name, "kind": "numeric", "range": [0, 300], "unit": "m", "history": "fred:ONE"}
    ask("How high?", **asked)
    ask("How high?", **asked | other)
    assert outcomes(cli) == ["open", "open"]


@pytest.mark.parametrize(("days_ago", "late"), [(1, True), (0, False), (-3, False)])
def test_a_forecast_of_a_day_that_had_passed_is_late(cli, days_ago, late):
    ask("When does it open?", kind="date", range=["2020-01-01", "2098-01-01"])
    cli("resolve", "snow", (utc.now() - timedelta(days=days_ago)).date())
    assert cli("history", "--json").lines[0]["late"] == late
