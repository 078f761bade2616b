"""What a reader does with a report: search, follow an outcome, reload, and read numbers."""

import math
import re
import shutil

import pytest

from delphic import Settings, build_forecast_graph, rescore, resolve
from delphic.report import write_report
from delphic.report.backtest import BacktestView
from tests.support.provider import usual_reply
from tests.support.questions import level
from tests.support.report_browser import apart, column, unfold
from tests.support.report_runs import backtest, question, scripted, settings

expect = pytest.importorskip("playwright.sync_api").expect

GOLFERS = ["Rory McIlroy", *(f"Golfer {number}" for number in range(1, 40))]
DATES = [f"2026-03-{day}" for day in range(11, 19)]
LONG_NAME = "infodelphi,public_ratio=0.25,model=openai:gpt-5.4-mini,share=rationales,routing=random"


def rows():
    prices = {name: round(0.5 / (1 + number), 4) for number, name in enumerate(GOLFERS)}
    golf = question(40, "Who wins the Open?") | {"outcomes": GOLFERS, "market": prices, "outcome": "Golfer 37"}
    dates = {"outcomes": DATES, "exclusive": False, "market": None, "outcome": dict.fromkeys(DATES[:4], True)}
    opening = {"kind": "date", "range": None, "history": None, "outcome": "2026-03-01", "resolved_on": "2026-03-01"}
    lakes = [level(number, outcome=value, unit="cm") for number, value in enumerate((9, 52, 100, 53, 51))]
    return [*map(question, range(30)), golf, question(41, "Will it rise?") | dates, *lakes, level(6, **opening)]


def three_citations(seen):
    if seen.purpose != "forecast":
        return None
    words = "The form of the last five meetings points one way, while the injuries point the other. " * 14
    return usual_reply(seen) | {"rationale": f"{words}[{seen.documents[0]}]", "cited": seen.documents[:3]}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")
    with scripted(folder / "home") as provider:
        provider.script = three_citations
        arms = {LONG_NAME: settings(calibrate=True, rounds=1), "prior": Settings(preset="prior")}
        results = apart(lambda: backtest(rows()[:-1], folder / "run", **arms))
    return results, write_report(results, folder / "run.html").path


def open_forecast(visit, run, question_id, arm=LONG_NAME):
    [row] = [row for row in run[0].rows if (row.question.id, row.arm) == (question_id, arm)]
    page = visit(run[1], f"forecast/{row.question.key}/{row.key}")
    expect(page.locator("#forecast h1")).to_have_text(row.question.question)
    return page, row


def datasets(page, title):
    canvas = page.locator(f".card:has(h2:text-is('{title}')) canvas").first
    return canvas.evaluate("one => Chart.getChart(one).data.datasets.map(set => [set.label, set.data])")


def test_a_search_finds_an_outcome(visit, run):
    page = visit(run[1], "questions")
    page.fill("#search", "mcilroy")
    expect(page.locator("#rows a")).to_have_text(["Who wins the Open?"])


def test_a_search_of_the_live_ledger_finds_a_resolved_question(visit, tmp_path):
    with scripted(tmp_path):
        for name in "rain", "snow":
            asked = {"id": name, "question": f"Will it {name}?"}
            apart(lambda asked=asked: build_forecast_graph().invoke(asked, context={"preset": "prior"}))
        resolve("snow", True)
        page = visit(write_report(None, tmp_path / "live.html").path)
    expect(page.locator("#rows a")).to_have_text(["Will it rain?"])
    page.fill("#search", "snow")
    expect(page.locator("#rows a")).to_have_text(["Will it snow?"])


def test_the_live_ledger_plots_the_calibration_of_numbers(visit, tmp_path):
    with scripted(tmp_path):
        asked = {"id": "lake", "question": "How deep is the lake?", "kind": "numeric", "range": {"min": 0, "max": 100}}
        apart(lambda: build_forecast_graph().invoke(asked, context={"preset": "prior"}))
        resolve("lake", 35)
        page = visit(write_report(None, tmp_path / "live.html").path)
    expect(page.locator("#rows a")).to_have_count(1)
    assert [point["y"] for point in datasets(page, "Calibration of numbers")[0][1]] == [0] * 3 + [1] * 6


def test_the_steps_give_the_answer_and_the_winner_and_score_are_in_view(visit, run):
    page, row = open_forecast(visit, run, "m40", "prior")
    steps = page.locator(".blend tbody tr").evaluate_all("rows => rows.map(row => row.innerText)")
    names = [step.split("\t")[0] for step in steps]
    assert "Weighted sum" in names and names[-1] == "Answer"
    assert re.findall(r"[\d.]+%", steps[-2]) == re.findall(r"[\d.]+%", steps[-1])
    expect(page.locator("button.outcome", has_text="Golfer 37 ✓")).to_be_in_viewport()
    expect(page.locator(".score").first).to_have_text(f"Brier {row.score.brier:.3f}")


@pytest.mark.parametrize("by", ["mouse", "keys", "picker"])
def test_picking_an_outcome_keeps_the_list_the_place_and_the_focus(visit, run, by):
    page, _ = open_forecast(visit, run, "m40")
    page.click(".more summary")
    control = page.locator("#forecast select" if by == "picker" else ".more button >> nth=20")
    control.focus()
    top = control.bounding_box()["y"]
    control.click() if by == "mouse" else page.keyboard.press("Enter" if by == "keys" else "ArrowDown")
    label = page.locator(".figure span").inner_text()
    assert label != GOLFERS[0] and control.bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(control).to_be_focused()
    expect(page.locator(".more")).to_have_attribute("open", "")
    page.reload()
    expect(page.locator(".figure span")).to_have_text(label)


def test_a_reload_keeps_the_table_and_the_tabs_stay_in_view(visit, run):
    page = visit(run[1], "questions")
    page.select_option("#arm", "")
    page.fill("#search", "football")
    page.click("[data-sort=chance]")
    page.click("#next")
    before = page.locator("#rows").inner_text()
    pasted = visit(run[1], page.url.partition("#")[2])
    page.reload()
    for one in page, pasted:
        expect(one.locator("#count")).to_have_text("26–50 of 60")
        assert one.locator("#rows").inner_text() == before
    page.click(".masthead >> text=Results")
    page.click(".masthead >> text=Questions")
    expect(page.locator("#count")).to_have_text("26–50 of 60")
    expect(visit(run[1], "results").locator(".masthead")).to_be_in_viewport()


def test_every_cited_document_is_shown(visit, run):
    page, _ = open_forecast(visit, run, "m3")
    expect(page.locator(".turn").first.locator(".cite")).to_have_count(3)


def test_a_long_arm_name_leaves_its_score_in_view_on_a_phone(visit, run):
    page = visit(run[1], width=360)
    name, score = (page.locator(f"#arms tbody tr >> nth=0 >> {cell} >> nth=0").bounding_box() for cell in ("th", "td"))
    assert score["x"] < name["x"] and name["x"] + name["width"] <= 360
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_outcomes_sort_by_value_and_open_dates_are_counted(visit, run):
    page = visit(run[1], "questions?search=lake&sort=outcome&order=up")
    expect(page.locator("#rows a")).to_have_count(5)
    assert column(page, 4) == ["9 cm", "51 cm", "52 cm", "53 cm", "100 cm"]
    page.fill("#search", "rise")
    assert column(page, 4) == ["4 happened, 0 did not, 4 still open"]


def test_the_page_keeps_first_what_its_table_lists_first(run):
    page = BacktestView(run[0]).page()
    leader = page.variables["verdict"].leader
    briers = {row.question.key: row.score.brier for row in run[0].rows if row.arm == leader and row.score}
    in_order = [briers[one.question.key] for one in page.subjects if one.question.key in briers]
    assert len(in_order) == 32 and in_order == sorted(in_order, reverse=True)


def test_a_periods_score_is_drawn_at_its_last_day(run):
    [lists, _] = BacktestView(run[0]).page().variables["sections"]
    last = max(row.as_of for row in run[0].rows)
    assert lists["over_time"]["series"][0]["points"][-1]["x"] == last.timestamp() * 1000
    assert f"{last:%Y-%m-%d}" not in run[0].summary["periods"]


def test_a_number_shows_its_history_fan_agents_and_outcome(visit, run):
    page, row = open_forecast(visit, run, "level1")
    expect(page.locator(".result")).to_contain_text(f"Resolved: 52 cmCRPS {row.scale_score.crps:.3f}")
    history, median, *bands, outcome = datasets(page, "History")
    assert max(point["x"] for point in history[1]) < row.as_of.timestamp() * 1000
    ends = [points[-1]["y"] for _, points in (median, *bands, outcome)]
    assert ends == [*(row.answer[level] for level in ("0.5", "0.05", "0.95", "0.25", "0.75")), 52]
    assert [name for name, _ in datasets(page, "Distributions")] == [
        "Answer",
        "Agent 1",
        "Agent 2",
        "Series",
        "Outcome",
    ]
    page.click(".masthead >> text=Results")
    expect(page.locator("h2.part")).to_contain_text("Numbers and dates, scored apart")
    assert all(math.isfinite(point["y"]) for point in datasets(page, "Calibration of numbers")[0][1])


def test_a_run_of_only_a_date(visit, tmp_path):
    with scripted(tmp_path):
        results = apart(lambda: backtest(rows()[-1:], tmp_path / "run", panel=settings()))
    page = visit(write_report(results, tmp_path / "run.html").path)
    expect(page.locator("#results h1")).to_contain_text("scored a CRPS of")
    page.click(".masthead >> text=Questions")
    page.click("#rows a")
    expect(page.locator(".result")).to_contain_text("Resolved: 2026-03-01")
    assert "80%" in write_report(results, tmp_path / "one.html", question="level6").path.read_text("utf-8")


def test_a_rescored_run_shows_the_originals_evidence_or_says_why_not(visit, run, tmp_path):
    shutil.copytree(run[0].folder.path, tmp_path / "first")
    again = apart(lambda: rescore(tmp_path / "first", tmp_path / "again", sample=40))
    page = visit(write_report(again, tmp_path / "found.html", question="m3").path)
    expect(page.locator(".map tbody tr")).to_have_count(4)
    unfold(page)
    expect(page.locator(".turn pre >> nth=1")).to_contain_text("Dynamo form")
    shutil.rmtree(tmp_path / "first")
    page = visit(write_report(again, tmp_path / "lost.html", question="m3").path)
    expect(page.locator("#forecast > .notice")).to_contain_text("It has moved or changed")


def test_support_leads_to_the_forecast_that_taught_it(visit, tmp_path):
    with scripted(tmp_path):
        arms = {"plain": settings(), "learner": settings("foco")}
        results = apart(lambda: backtest(map(question, range(20)), tmp_path / "run", **arms))
    page = visit(write_report(results, tmp_path / "run.html").path, "memory")
    expect(page.locator(".use").first).to_contain_text("Recalled for")
    page.locator(".support summary").first.click()
    page.locator(".support a").first.click()
    expect(page.locator(".attempts [aria-current]")).to_contain_text("learner")
