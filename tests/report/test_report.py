"""The report command, its tables, and the sentences that it draws from a run."""

import csv
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import settings as trials
from hypothesis import strategies as st
from typer.testing import CliRunner

from delphic import InputError, Settings, build_forecast_graph, resolve
from delphic.cli.main import app
from delphic.report import write_report
from delphic.report.charts import running_brier_chart
from delphic.report.packing import Lines
from delphic.report.verdict import verdict_of
from tests.support.report_runs import MARKUP, backtest, question, scripted, settings


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with scripted(folder / "home"):
        rows = [question(0, f"=1+1 | {MARKUP}"), question(1)]
        backtest(rows, folder / "run", panel=settings(), prior=Settings(preset="prior"))
    return folder / "run"


@pytest.fixture
def live(tmp_path):
    with scripted(tmp_path / "home"):
        yield lambda **asked: build_forecast_graph().invoke(asked, context=Settings(preset="prior"))["forecast"]


def report(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False).stdout


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_backtest_exports_each_table(run, tmp_path):
    report(run, "--out", tmp_path / "arms.csv")
    stored = json.loads((run / "summary.json").read_text())["arms"]
    exported = {row["arm"]: float(row["brier"]) for row in read_csv(tmp_path / "arms.csv")}
    assert exported == {name: arm["brier"] for name, arm in stored.items()}
    report(run, "--table", "questions", "--out", tmp_path / "questions.CSV")
    assert read_csv(tmp_path / "questions.CSV")[0]["question"].startswith("'=1+1")
    report(run, "--table", "comparisons", "--out", tmp_path / "pairs.md")
    assert "| prior | panel | 2 |" in (tmp_path / "pairs.md").read_text()


def test_one_question_of_a_backtest_reads_without_scripts(run, tmp_path):
    out = tmp_path / "new" / "one.html"
    written = json.loads(report(run, "--question", "m0", "--out", out, "--json"))
    assert written == {"path": str(out), "size": out.stat().st_size, "left_out": 0}
    page = out.read_text("utf-8")
    assert "<h1>=1+1 | &lt;/script&gt;" in page
    assert MARKUP not in page
    assert "sk-report-test" not in page


def test_live_tables(live, tmp_path):
    long_id = "round/source/" + "x" * 300
    forecast = live(id=long_id, question="Will it rain?", market=0.3)
    report("--out", tmp_path / "live.csv")
    [row] = read_csv(tmp_path / "live.csv")
    assert json.loads(row["probabilities"]) == forecast.probabilities
    report(long_id, "--out", tmp_path / "one.csv")
    assert [(row["outcome"], row["price"]) for row in read_csv(tmp_path / "one.csv")] == [("Yes", "0.3"), ("No", "0.7")]


def test_a_question_that_was_asked_again_is_reported_on_its_latest_occasion(live, tmp_path):
    live(id="snow", question="Will it snow?")
    resolve("snow", False)
    again = live(id="snow", question="Will it snow?")
    assert again.key in write_report("snow", tmp_path / "one.html").path.read_text("utf-8")


def test_an_id_that_two_questions_share_is_refused(live, tmp_path):
    live(id="q1", question="Will it rain?")
    second = live(id="q1", question="Will it snow?")
    with pytest.raises(InputError, match="Several questions have the id"):
        write_report("q1", tmp_path / "one.html")
    assert "<h1>Will it snow?" in write_report(second.key, tmp_path / "one.html").path.read_text("utf-8")


@pytest.mark.parametrize(
    ("target", "out", "options", "message"),
    [
        ("RUN", "summary.json", {}, "not as .json"),
        ("RUN", "a.html", {"table": "arms"}, "--table needs"),
        ("RUN", "a.csv", {"table": "arm"}, "Did you mean 'arms'"),
        ("RUN", "a.html", {"question": "nope"}, "no forecast of 'nope'"),
        ("RUN", "a.html", {"max_mb": float("nan")}, "--max-mb must be"),
        ("nope", "a.html", {}, "neither a folder nor a question"),
        ("nope", "a.html", {"question": "m0"}, "not the folder"),
        (".", "a.html", {}, "not the folder of a backtest"),
    ],
)
def test_bad_input_is_named_and_overwrites_nothing(run, live, tmp_path, target, out, options, message):
    (tmp_path / out).write_text("mine")
    with pytest.raises(InputError, match=message):
        write_report(run if target == "RUN" else target, tmp_path / out, **options)
    assert (tmp_path / out).read_text() == "mine"


def summary(briers, *pairs):
    shared = {"n": 9, "failed": 0, "forecasts": 9, "seeds": [{}], "base_rate": {"brier": 0.25}, "market": {"n": 0}}
    comparisons = [
        dict(zip(("arm", "against", "difference", "low", "high"), pair, strict=True), n=8, score="brier")
        for pair in pairs
    ]
    arms = {name: shared | {"brier": brier} for name, brier in briers.items()}
    return {"arms": arms, "comparisons": comparisons, "complete": True, "notes": []}


@pytest.mark.parametrize(
    ("pairs", "headline"),
    [
        ([("b", "a", 0.1, 0.05, 0.2)], "“a” scored best."),
        ([("b", "a", -0.1, -0.2, -0.05)], "“b” scored best."),
        ([("b", "a", -0.1, -0.2, 0.01)], "No arm is clearly best."),
        ([("b", "a", 0.0, 0.0, 0.0)], "The best arms are tied."),
        ([("b", "a", -0.1, None, None)], "Too little data to rank the arms."),
        ([], "The arms cannot be compared."),
    ],
)
def test_the_headline_rests_on_the_paired_interval_and_not_on_each_arms_own_mean(pairs, headline):
    assert verdict_of(summary({"a": 0.1, "b": 0.2}, *pairs)).headline == headline


def test_arms_that_were_beaten_are_told_from_those_that_were_not():
    pairs = ("b", "a", -0.1, -0.2, -0.05), ("c", "a", -0.09, -0.2, 0.0), ("c", "b", 0.01, -0.02, 0.03)
    verdict = verdict_of(summary({"a": 0.3, "b": 0.2, "c": 0.21}, *pairs))
    assert [(gap["arm"], gap["low"], gap["high"]) for gap in verdict.gaps] == [("c", -0.02, 0.03), ("a", 0.05, 0.2)]
    assert "“b” beat “a”:" in verdict.findings[0]
    assert "not show that “b” is better than “c”," in verdict.findings[1]


@trials(derandomize=True, max_examples=50)
@given(st.lists(st.text("ab\n\r\u2028")))
def test_shared_lines_spell_each_text_exactly(texts):
    lines = Lines()
    kept = [lines.keep(text) for text in texts]
    stored = list(lines.numbers)
    assert ["\n".join(stored[number] for number in numbers) for numbers in kept] == texts


@trials(derandomize=True, max_examples=50)
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 9)), min_size=3, max_size=50))
def test_the_running_brier_ends_at_the_overall_mean(scores):
    steps = [(datetime(2026, 1, 1 + n // 2, tzinfo=UTC), brier, count) for n, (brier, count) in enumerate(scores)]
    [series] = running_brier_chart({"arm": steps})["series"]
    mean = sum(brier * count for brier, count in scores) / sum(count for _, count in scores)
    assert series["points"][-1]["y"] == pytest.approx(mean)
