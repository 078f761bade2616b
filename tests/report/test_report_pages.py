"""Reports, opened from disk in real Chromium."""

import re
from datetime import UTC, datetime

import pytest

from delphic import Settings, Workspace, build_forecast_graph, resolve
from delphic.memory.foco.entries import Change, Edit, MemoryEntry, Validation, Version
from delphic.report import write_report
from tests.support.report_browser import apart, column, unfold
from tests.support.report_runs import BROKEN, LATE_TEXT, MARKUP, backtest, question, questions, scripted, settings

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with scripted(folder / "home"):
        arms = {"learner": settings("default", agreement=None), "panel": settings(), MARKUP: settings(share="numbers")}
        results = backtest(questions(), folder / "run", **arms)
    return results, write_report(folder / "run", folder / "run.html").path


def open_forecast(visit, run, question_id, arm="panel", width=1200):
    results, path = run
    [row] = [row for row in results.rows if (row.question.id, row.arm) == (question_id, arm)]
    page = visit(path, f"forecast/{row.question.key}/{row.key}", width)
    expect(page.locator("#forecast h1")).to_have_text(row.question.question)
    return page, results.folder.ledger.entries_by_key([row.key])[row.key].forecast


def test_the_overview_gives_the_stored_scores_and_draws_every_chart(visit, run):
    results, path = run
    page = visit(path)
    briers = [f"{arm['brier']:.4f}" for arm in results.summary["arms"].values()]
    expect(page.locator("#arms tbody tr > :nth-child(2)")).to_have_text(briers)
    expect(page.locator("#intervals .whisker")).to_have_count(2)
    expect(page.locator("#failures .entry")).to_have_count(3)
    page.wait_for_function("() => Object.keys(Chart.instances).length === 4")
    page.emulate_media(color_scheme="dark")
    page.wait_for_function("() => Object.values(Chart.instances)[0].data.datasets[0].borderColor === '#7ba4ff'")


def test_sorting_searching_paging_and_opening(visit, run):
    results, path = run
    page = visit(path, "questions")
    page.select_option("#arm", "")
    expect(page.locator("#count")).to_have_text("1–25 of 90")
    briers = sorted(f"{row.score.brier:.3f}" for row in results.rows if row.score)
    assert [float(one) for one in column(page, 5)] == pytest.approx(list(map(float, briers[::-1][:25])), abs=0.0011)
    page.click("[data-sort=brier]")
    page.click("#next")
    assert [float(one) for one in column(page, 5)] == pytest.approx(list(map(float, briers[25:50])), abs=0.0011)

    page.select_option("#arm", "panel")
    page.fill("#search", "match CELTIC")
    page.click("[data-sort=question]")
    expect(page.locator("#rows a")).to_have_text([question(number)["question"] for number in (2, 12, 22)])
    page.locator("#rows a").first.click()
    expect(page.locator("#forecast h1")).to_have_text(question(2)["question"])
    expect(page.locator(".attempts [aria-current]")).to_contain_text("panel")
    page.go_back()
    expect(page.locator("#count")).to_have_text("1–3 of 3")


def test_a_forecast_shows_its_answer_and_its_exact_calls(visit, run):
    page, forecast = open_forecast(visit, run, "m22", "learner")
    expect(page.locator(".figure b")).to_have_text(f"{forecast['probabilities']['Yes']:.0%}")
    weights = [f"{one['weight']:.2f}" for one in forecast["blend"]["ingredients"]]
    expect(page.locator(".blend tbody td:last-child")).to_have_text(
        [*weights, *[""] * len(forecast["blend"].get("steps", [])), ""]
    )
    unfold(page)
    calls = run[0].folder.ledger.calls([receipt["key"] for receipt in forecast["receipts"]])
    in_order = [calls[receipt["key"]] for receipt in forecast["receipts"]]
    texts = [text for call in in_order for text in (call.system, call.prompt, *call.replies)]
    assert len(texts) >= 12
    assert page.locator("details.row pre").all_text_contents() == texts


def test_the_evidence_map_shows_who_read_and_cited_but_nothing_late(visit, run):
    page, forecast = open_forecast(visit, run, "m3")
    unfold(page)
    expect(page.locator(".map .badge")).to_have_text(["public", "public", "private", "private"])
    marks = [
        [one.get_attribute("title") for one in row.locator(".mark").all()]
        for row in page.locator(".map tbody tr").all()
    ]
    assert marks == [["Agent 1 read it", "Agent 2 read it"]] * 2 + [["Agent 1 cited it"], ["Agent 2 cited it"]]
    assert LATE_TEXT in str(
        run[0].folder.ledger.evidence(run[0].folder.ledger.entries_by_key([forecast.key])[forecast.key].evidence_key)
    )
    assert LATE_TEXT not in page.locator("main").text_content()


@pytest.mark.parametrize(("arm", "passed_on"), [("panel", 2), (MARKUP, 0)])
def test_private_evidence_is_passed_on_only_where_rationales_are_shared(visit, run, arm, passed_on):
    page, _ = open_forecast(visit, run, "m3", arm)
    expect(page.locator(".handoff")).to_have_count(passed_on)


@pytest.mark.parametrize("question_id", ["m27", "m28", "m29"])
def test_markup_and_script_links_stay_text_on_a_phone(visit, run, question_id):
    page, _ = open_forecast(visit, run, question_id, width=360)
    for view in ("forecast", "questions", "memory", "results"):
        if view != "forecast":
            page.click(f".masthead a[href='#{view}']")
        expect(page.locator(f"#{view} h1")).to_be_visible()
        unfold(page)
        assert view == "memory" or MARKUP in page.locator(f"#{view}").text_content()
        assert page.locator("img, #planted").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    outward = page.locator("a:not([href^='#'])").all_text_contents()
    assert outward == ([] if question_id == "m29" else ["https://example.org/a"])
    assert "javascript:2" in page.locator("#forecast").text_content()


def test_the_explanation_follows_the_chosen_outcome(visit, run):
    page, forecast = open_forecast(visit, run, "m28", "learner")
    for label, probability in forecast["probabilities"].items():
        page.select_option("#forecast select", label)
        expect(page.locator(".figure span")).to_have_text(label)
        assert float(page.locator(".figure b").inner_text()[:-1]) == pytest.approx(100 * probability, abs=0.5)
    expect(page.locator(".price")).to_have_count(1)


def test_the_policy_blocks_requests(browser, run):
    page = browser.new_page(offline=True)
    page.goto(run[1].as_uri())
    blocked = """new Promise(done => {
        document.addEventListener("securitypolicyviolation", event => done(event.effectiveDirective));
        fetch("data:,").then(() => done("allowed"), () => {});
    })"""
    assert page.evaluate(blocked) == "connect-src"
    page.close()


def test_memory_leads_from_an_entry_to_the_questions_behind_it(visit, run):
    results, path = run
    history = results.folder.workspace("learner").memory.versions()
    [entry, *_], *_ = history.contents(history.head).values()
    page = visit(path, "memory")
    expect(page.locator("#memory .entry").first).to_contain_text(entry.text)
    page.locator(".support summary").first.click()
    page.locator(".support a").first.click()
    [supporter] = [one for one in questions() if one["id"] == entry.support[0]]
    expect(page.locator("#forecast h1")).to_have_text(supporter["question"])


def test_memory_shows_what_was_replaced_and_what_was_turned_down(visit, tmp_path):
    leaf, when = "sports/match_winner", datetime(2026, 3, 1, tzinfo=UTC)
    old, new = (MemoryEntry(id="f1", kind="factor", name="Form", text=text) for text in ("Old words", MARKUP))
    revised = Edit(action="revise", targets=("f1",), entry=new, support=("gone",))
    passed = Validation(verdict="passed", questions=6, before=0.3, after=0.2)
    refused = {
        "subcategory": leaf,
        "status": "refused",
        "edits": [revised.model_dump(mode="json")],
        "rejected": [{"edit": Edit(action="retire", targets=("f9",)).model_dump(mode="json"), "why": "no such entry"}],
        "validation": {"verdict": "refused", "questions": 6, "before": 0.2, "after": 0.4},
        "error": None,
    }
    with scripted(tmp_path):
        workspace = Workspace.current()
        changes = Change(edits=(Edit(action="add", entry=old),)), Change(edits=(revised,), validation=passed)
        for number, change in enumerate(changes, 1):
            version = Version(number=number, as_of=when, cause="learn", changes={leaf: change})
            workspace.memory.commit(lambda _, version=version: version)
        log = {"as_of": "2026-04-01T00:00:00+00:00", "version": None, "subcategories": [refused]}
        workspace.ledger.save_notes("revision", {"1": log}, "live")
        page = visit(write_report(None, tmp_path / "live.html").path, "memory")
    verdicts = [r"refused\s+Brier 0.200 → 0.400", r"passed\s+Brier 0.300 → 0.200", "not validated"]
    expect(page.locator(".change > summary")).to_have_text(list(map(re.compile, verdicts)))
    expect(page.locator("del")).to_have_text("Form: Old words")
    expect(page.locator(".change").first).to_contain_text("Not made: no such entry")
    expect(page.locator(".columns .text")).to_have_text(MARKUP)


def test_the_live_ledger_and_one_of_its_questions(visit, tmp_path, monkeypatch):
    asked = [
        {key: value for key, value in question(n).items() if key not in ("outcome", "resolved_on")} for n in range(4)
    ]
    with scripted(tmp_path) as provider:
        graph = build_forecast_graph()
        again = asked[0] | {"as_of": "2026-03-02"}
        with monkeypatch.context() as then:
            then.setattr("delphic.domain.utc.now", lambda: datetime(2026, 3, 3, tzinfo=UTC))
            first, *_ = apart(lambda: [graph.invoke(one, context=settings())["forecast"] for one in (*asked, again)])
        resolve("m1", True, "2026-03-20")
        resolve("m2", False, "2026-03-20")
        resolve("m3", False, "2026-02-01")
        calls = len(provider.seen)
        page = visit(write_report(None, tmp_path / "live.html").path)
        latest, named = (visit(write_report(name, tmp_path / f"{name}.html").path) for name in ("m0", first.key))
        assert len(provider.seen) == calls
    expect(page.locator("#ledger h1")).to_have_text("1 forecast is open, and 3 have resolved.")
    expect(page.locator(".lede")).to_contain_text("the market's is 0.2600")
    expect(page.locator(".caveats")).to_contain_text("1 forecast was made after the outcome was known")
    expect(page.locator("#spend td").first).to_have_text(str(calls))
    page.get_by_role("link", name=asked[0]["question"]).click()
    for one, day in ((page, "2026-03-02"), (latest, "2026-03-02"), (named, "2026-03-01")):
        expect(one.locator(".attempts [aria-current]")).to_contain_text(day)


def test_an_empty_ledger(visit, tmp_path):
    with scripted(tmp_path):
        page = visit(write_report(None, tmp_path / "live.html").path)
    expect(page.locator("#ledger h1")).to_have_text("There are no forecasts yet.")
    page.click("text=Memory")
    expect(page.locator("#memory")).to_contain_text("nothing learned yet")


def test_a_run_with_only_failures(visit, tmp_path):
    with scripted(tmp_path):
        results = apart(
            lambda: backtest([question(1, BROKEN)], tmp_path / "run", one=settings(), two=settings(rounds=1))
        )
    page = visit(write_report(results, tmp_path / "run.html").path)
    expect(page.locator("#results h1")).to_have_text("Every forecast failed.")
    expect(page.locator("#failures")).to_contain_text("0 of 2 agents answered")
    page.click(".masthead >> text=Questions")
    page.locator("#rows a").first.click()
    expect(page.locator("#forecast .notice")).to_contain_text("This forecast failed.")


def test_a_single_arm_past_the_size_limit_keeps_every_row_and_the_worst_misses(visit, tmp_path):
    with scripted(tmp_path):
        results = apart(lambda: backtest(map(question, range(140)), tmp_path / "run", prior=Settings(preset="prior")))
    whole = write_report(results, tmp_path / "whole.html")
    trimmed = write_report(results, tmp_path / "trimmed.html", max_mb=(whole.size - 1) / 1e6)
    assert whole.left_out == 0 < trimmed.left_out
    assert trimmed.size < whole.size
    page = visit(trimmed.path)
    expect(page.locator("#results h1")).to_contain_text("“prior” scored a Brier of")
    page.click(".masthead >> text=Questions")
    expect(page.locator("#left-out")).to_contain_text(f"{trimmed.left_out} questions are listed")
    expect(page.locator("#count")).to_have_text("1–25 of 140")
    expect(page.locator("#rows a")).to_have_count(25)
    page.click("[data-sort=brier]")
    assert page.locator("#rows a").count() < 25
