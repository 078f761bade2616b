"""Forecasts that others recorded: rescored, and beside the arms of a backtest."""

import json
from statistics import fmean

import pytest

from delphic import Arm, InputError, Settings, rescore, run_backtest
from tests.support.questions import match, read_lines, write_lines

SEASON = [match(number) for number in range(8)]
RAW = [Arm("raw", Settings(calibrate=False))]
DUES = ["2026-01-04", "2026-01-18", "2026-02-01"]


def dates(due):
    return [f"{due[:8]}{int(due[8:]) + days:02}" for days in (3, 6, 9)]


@pytest.fixture
def rounds(tmp_path):
    """Each round has a market, which resolves Yes, and a list of three dates, of which the first two happen."""
    folder = tmp_path / "rounds"
    folder.mkdir()
    for due in DUES:
        questions = [
            {"id": "7", "source": "infer", "question": f"Will the ferry sail in the week of {due}?"},
            {"id": "RATE", "source": "fred", "question": "Will the rate rise?", "resolution_dates": dates(due)},
        ]
        results = [("7", "infer", dates(due)[0], 1), *(("RATE", "fred", d, n < 2) for n, d in enumerate(dates(due)))]
        resolutions = [
            {"id": name, "source": source, "resolution_date": day, "resolved_to": float(value), "resolved": True}
            for name, source, day, value in results
        ]
        (folder / f"{due}-llm.json").write_text(
            json.dumps(
                {
                    "forecast_due_date": due,
                    "question_set": f"{due}-llm.json",
                    "questions": [one | {"freeze_datetime": due} for one in questions],
                }
            )
        )
        (folder / f"{due}_resolution_set.json").write_text(json.dumps({"resolutions": resolutions}))
    return folder


@pytest.fixture
def submissions(tmp_path):
    """The bot leaves out each list's first date, and the first round's market."""
    folder = tmp_path / "submissions"
    folder.mkdir()
    for due in DUES:
        _, second, third = dates(due)
        rows = [
            {"id": "7", "source": "infer", "forecast": None if due == DUES[0] else 0.9, "resolution_date": None},
            {"id": "RATE", "source": "fred", "forecast": 0.2, "resolution_date": third},
            {"id": "RATE", "source": "fred", "forecast": 0.6, "resolution_date": second},
            {"id": "gone", "source": "infer", "forecast": 0.5, "resolution_date": None},
        ]
        root = {"organization": "Acme", "model": "bot", "question_set": f"{due}-llm.json", "forecasts": rows}
        (folder / f"{due}.Acme.1.json").write_text(json.dumps(root))
    return folder


def detail(question, scenario, number, agent, yes, **more):
    seat = {"qid": question["id"], "scenario": scenario, "round_id": number, "agent_id": agent}
    return seat | {"p_yes": yes, "rationale": "Form.", "model": "m", "run_ts": "20260101_000000"} | more


def test_a_submission_is_scored_on_its_own_rows_and_nothing_is_made_up(cli, rounds, submissions, tmp_path):
    command = "rescore", submissions, "--questions", rounds, "--sweep", "calibrate=false,true"
    [summary] = cli(*command, "--out", tmp_path / "run", "--json").lines
    raw, blended = summary["arms"].values()
    assert summary["complete"] and (raw["n"], raw["rows"], raw["failed"]) == (5, 8, 0) and blended["rows"] == 8
    assert raw["row_brier"] == pytest.approx((2 * 0.1**2 + 3 * 0.4**2 + 3 * 0.2**2) / 8)
    assert sorted(summary["skipped"].values()) == [1, 3]
    lists = [line for line in read_lines(tmp_path / "run" / "forecasts.jsonl") if "fred" in line["id"]]
    assert all(list(line["probabilities"]) == dates(line["id"][:10])[1:] for line in lists)
    assert cli(*command, "--out", tmp_path / "run", "--json").lines == [summary]
    cli("report", tmp_path / "run", "--out", tmp_path / "run.html")
    again = rescore(tmp_path / "run", tmp_path / "again", RAW).summary["arms"]
    assert [arm["row_brier"] for arm in again.values()] == pytest.approx([raw["row_brier"]] * 2)


def test_a_recording_beside_arms_is_compared_on_the_rows_that_both_have(cli, rounds, submissions, tmp_path):
    class Steady:
        async def ainvoke(self, question, context):
            return {"forecast": {"probabilities": dict.fromkeys(question["outcomes"], 0.5) | {dates(DUES[0])[0]: 0}}}

    arms = [Arm("steady", Settings(memory="none"), Steady()), "prior"]
    summary = run_backtest(rounds, tmp_path / "run", arms, recordings=submissions).summary
    assert summary["complete"] and summary["arms"]["bot"]["unrecorded"] == 1
    pairs = {(one["arm"], one["against"]): one for one in summary["comparisons"]}
    assert [one["n"] for one in pairs.values()] == [6, 5, 5]
    # The row that `steady` gets badly wrong is one that the bot lacks.
    assert pairs["bot", "steady"]["difference"] == pytest.approx(fmean([0.01, 0.01, 0.1, 0.1, 0.1]) - 0.25)
    printed = cli("backtest", rounds, "--preset", "prior", "--recording", submissions, "--out", tmp_path / "two").out
    assert "bot has no recorded forecast of 1 question" in printed
    cli("report", tmp_path / "run", "--out", tmp_path / "run.html")


def test_a_file_of_details_gives_panels_without_its_failed_calls_or_earlier_runs(tmp_path):
    rows = [detail(one, "s2", r, a, 0.1 * (1 + a + 3 * r)) for one in SEASON for r in (0, 1) for a in (0, 1, 2)]
    rows[-1] |= {"p_yes": 0.5, "rationale": "[parse error]"}
    rows += [detail(SEASON[0], "s2", 0, 0, 0.99, run_ts="20250101_000000"), detail(SEASON[0], "s1", 0, 0, 0.3)]
    file = write_lines(tmp_path / "x_detail.jsonl", rows)
    results = rescore(file, tmp_path / "run", ["debate"], questions=SEASON)
    said = {(row["arm"], row["id"]): row["probability"] for row in results.questions.rows}
    assert said == pytest.approx(
        {("x_detail (s2)/debate", one["id"]): 0.5 for one in SEASON}
        | {("x_detail (s2)/debate", "m7"): 0.45, ("x_detail (s1)/debate", "m0"): 0.3}
    )
    assert results.summary["complete"] and sum(results.summary["skipped"].values()) == 2


def test_any_bots_spreadsheet_can_be_rescored(tmp_path):
    (tmp_path / "bot.csv").write_text("My bot\n\nID;Probability\nm0;25%\nm1;0,25\n;\nm2;\n")
    [arm] = rescore(tmp_path / "bot.csv", tmp_path / "run", RAW, questions=SEASON).summary["arms"].values()
    assert arm["brier"] == pytest.approx(fmean((0.25 - one["outcome"]) ** 2 for one in SEASON[:2]))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"id": "x9", "probability": 0.5}], "ids such as 'x9', and they have 'm0'"),
        ([{"id": "m0", "probability": 70}], "'70' is not a probability"),
        ([{"id": "m0", "probability": 0.2}, {"id": "m0", "probability": 0.3}], "line 2: a second, different"),
        ([{"id": "m0", "probabilities": {"Maybe": 1}}], "'Maybe' is not an outcome"),
        ([{"name": "m0", "probability": 0.5}], "one of the columns id"),
    ],
)
def test_a_bad_recording_is_refused_with_its_cause(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        rescore(write_lines(tmp_path / "bot.jsonl", rows), tmp_path / "run", questions=SEASON)
    assert not (tmp_path / "run").exists()


def test_a_recording_without_its_questions_is_told_what_to_add(cli, submissions, tmp_path):
    for source in submissions, next(submissions.iterdir()):
        assert "--questions" in cli("rescore", source, "--out", tmp_path / "run", status=2).err


def test_a_backtest_with_nothing_to_score_stops_before_any_call(provider, tmp_path):
    rows = [match(0), match(5, outcome=None, resolved_on=None), match(6, outcome="void")]
    with pytest.raises(InputError, match="nothing to score"):
        run_backtest(rows, tmp_path / "run", since="2026-01-03")
    assert not provider.seen and not (tmp_path / "run").exists()


def test_blfs_submissions_give_the_reference_score(shared_data, tmp_path):
    submitted, questions = shared_data / "submissions" / "blf", shared_data / "forecastbench"
    results = rescore(submitted, tmp_path, RAW, questions=questions, until="2025-11-09")
    pairs = [pair for row in results.rows if row.score and not row.question.exclusive for pair in row.score.pairs]
    assert (len(pairs), round(fmean((p - happened) ** 2 for p, happened in pairs), 4)) == (1421, 0.1568)
