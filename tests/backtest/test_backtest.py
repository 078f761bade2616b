import json
import random
import shutil
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphic import Arm, InputError, Results, Settings, Workspace, build_forecast_graph, rescore, run_backtest
from delphic.backtest.arms import arms_of
from delphic.domain.pooling import sigmoid
from delphic.domain.presets import PRESETS
from tests.support.provider import LESSON, Raw
from tests.support.questions import match, read_lines, write_lines

SEASON = [match(number, market=0.3 + number / 100) for number in range(22)]
LEARNERS = ["default", "foco", "foco-static", "reflexion", "episodic", "prior"]


def forecasts(folder):
    return {(line["arm"], line["id"]): line for line in read_lines(folder / "forecasts.jsonl")}


@pytest.mark.parametrize("preset", LEARNERS)
@settings(max_examples=3)
@given(day=st.integers(5, 14), period_days=st.sampled_from([3, 4]))
def test_changing_later_outcomes_changes_no_earlier_forecast(provider, tmp_path_factory, preset, day, period_days):
    # Some questions take days to resolve, so that they are forecast before the date and resolve after it.
    rows = [row | {"resolved_on": match(number + number % 3)["resolved_on"]} for number, row in enumerate(SEASON)]
    date = rows[day]["as_of"]
    flipped = [row | {"outcome": not row["outcome"]} if row["resolved_on"] >= date else row for row in rows]
    runs = [
        forecasts(run_backtest(data, tmp_path_factory.mktemp("run"), [preset], period_days=period_days).folder.path)
        for data in (rows, flipped)
    ]
    earlier = [key for key, line in runs[0].items() if line["as_of"][:10] <= date]
    assert len(earlier) == day + 1
    assert [runs[0][key] for key in earlier] == [runs[1][key] for key in earlier]
    if preset != "foco-static":
        assert runs[0] != runs[1]


def test_results_depend_on_neither_concurrency_nor_the_order_of_rows(provider, tmp_path):
    run_backtest(SEASON, tmp_path / "a", LEARNERS, concurrency=1)
    run_backtest(random.Random(0).sample(SEASON, len(SEASON)), tmp_path / "b", LEARNERS, concurrency=32)
    for name in "forecasts.jsonl", "summary.json":
        assert (tmp_path / "a" / name).read_text() == (tmp_path / "b" / name).read_text()


def test_every_preset_runs_at_its_published_cost_and_arms_share_calls(provider, cli, tmp_path, home):
    data = write_lines(tmp_path / "data.jsonl", [match(0)])
    presets = [part for preset in PRESETS for part in ("--preset", preset)]
    [summary] = cli("backtest", data, "--out", tmp_path / "run", *presets, "--json").lines
    calls = dict.fromkeys(PRESETS, 1) | dict.fromkeys(["default", "infodelphi", "debate", "self-consistency"], 6)
    assert {name: arm["calls"] for name, arm in summary["arms"].items()} == calls | {"moa": 4, "prior": 0}
    assert len(provider.seen) == summary["spend"]["calls"] == 6 + 6 + 6 + 1 + 1 + 1
    assert not list(home.iterdir())


def test_each_arm_has_its_own_memory_and_a_static_one_freezes(provider, tmp_path):
    results = run_backtest(SEASON, tmp_path, arms_of(["foco", "foco-static", "base"], {"validation": 0}), period_days=4)
    last = {arm: forecasts(tmp_path)[arm, "m21"]["memory_version"] for arm in results.summary["arms"]}
    assert last["foco"] > last["foco-static"] == 1 and last["base"] is None
    apart = results.summary["arms"]["foco-static"]["apart"]
    assert (apart["warm_up"]["n"], apart["frozen_memory"]["n"]) == (4, 18)
    assert Workspace.current().memory.versions().head == 0


def test_a_memory_transfers_forward_but_never_backward(provider, cli, tmp_path):
    again = match(30, question=SEASON[0]["question"])
    data, memory = write_lines(tmp_path / "data.jsonl", [*SEASON, again]), tmp_path / "memory.json"
    cli(
        "backtest",
        data,
        "--out",
        tmp_path / "train",
        "--preset",
        "foco",
        "--until",
        "2026-01-10",
        "--set",
        "validation=0",
    )
    cli("memory", "export", memory, "--run", tmp_path / "train")
    transfer = (
        "backtest",
        data,
        "--preset",
        "foco",
        "--memory",
        memory,
        "--set",
        "revisions=0",
        "--out",
        tmp_path / "test",
    )
    assert "look-ahead" in cli(*transfer, status=2).err
    provider.seen.clear()
    [summary] = cli(*transfer, "--since", "2026-01-11", "--model", "google:gemini-3.5-flash-lite", "--json").lines
    assert all(LESSON in call.prompt for call in provider.seen)
    assert {name: group["n"] for name, group in summary["arms"]["foco"]["apart"].items()} == {
        "met_before": 1,
        "new": 12,
        "frozen_memory": 13,
    }


def test_a_run_resumes_counts_failures_and_refuses_other_settings(provider, cli, tmp_path):
    data = write_lines(tmp_path / "data.jsonl", SEASON)
    command = "backtest", data, "--out", tmp_path / "run", "--preset", "cot", "--preset", "prior", "--json"
    provider.script = lambda seen: Raw("") if "match 3:" in seen.prompt else None
    [summary] = cli(*command, status=1).lines
    assert (summary["arms"]["cot"]["n"], summary["arms"]["cot"]["failed"]) == (21, 1)
    assert (summary["comparisons"][0]["n"], summary["comparisons"][0]["failed"]) == (21, {"cot": 1, "prior": 0})
    assert read_lines(tmp_path / "run" / "failures.jsonl")[0]["id"] == "m3"

    provider.script, provider.seen = lambda seen: None, []
    assert cli(*command, "--concurrency", 2, "--set", "timeout=9").lines[0]["arms"]["cot"]["failed"] == 0
    assert len(provider.seen) == 1 and len(forecasts(tmp_path / "run")) == 44
    assert "other settings (cot has seed=0)" in cli(*command, "--set", "seed=1", status=2).err
    assert "other filters" in cli(*command, "--sample", 5, status=2).err
    write_lines(data, [*SEASON[1:], SEASON[0] | {"outcome": not SEASON[0]["outcome"]}])
    assert "other data" in cli(*command, status=2).err


def test_a_dry_run_estimates_and_writes_nothing(provider, cli, tmp_path):
    data = write_lines(tmp_path / "data.jsonl", SEASON)
    command = (
        "backtest",
        data,
        "--out",
        tmp_path / "run",
        "--preset",
        "infodelphi",
        "--sweep",
        "agents=1,5",
        "--sample",
        10,
    )
    [plan] = cli(*command, "--dry-run", "--json").lines
    assert {name: arm["calls"] for name, arm in plan["arms"].items()} == {
        "infodelphi,agents=1": 20,
        "infodelphi,agents=5": 100,
    }
    assert not provider.seen and not (tmp_path / "run").exists()


def test_a_backtest_will_not_write_over_other_files_or_guess_a_date(provider, tmp_path):
    with pytest.raises(InputError, match="none has an as_of"):
        run_backtest([match(0, as_of=None)], tmp_path)
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(InputError, match="not from a backtest"):
        run_backtest(SEASON, tmp_path)


def test_scores_are_given_beside_the_market_and_apart_before_a_cutoff(provider, tmp_path):
    rows = [*SEASON, match(40, outcome="void"), match(41, outcome=None, resolved_on=None)]
    results = run_backtest(rows, tmp_path, ["cot"], knowledge_cutoff="2026-01-06")
    arm, made = results.summary["arms"]["cot"], forecasts(tmp_path)
    assert (arm["n"], arm["forecasts"]) == (22, 24)
    assert arm["brier"] == pytest.approx(
        fmean((made["cot", row["id"]]["probabilities"]["Yes"] - row["outcome"]) ** 2 for row in SEASON)
    )
    assert arm["market"]["brier"] == pytest.approx(fmean((row["market"] - row["outcome"]) ** 2 for row in SEASON))
    rates = [(1 + sum(row["outcome"] for row in SEASON[: max(n - 1, 0)])) / (2 + max(n - 1, 0)) for n in range(22)]
    assert arm["base_rate"]["brier"] == pytest.approx(
        fmean((p - row["outcome"]) ** 2 for p, row in zip(rates, SEASON, strict=True))
    )
    assert arm["apart"]["before_knowledge_cutoff"]["n"] == 5 and "5 question(s)" in results.summary["notes"][0]
    assert [group["n"] for group in arm["by_period"].values()] == [7, 7, 7, 1, 0]
    assert Results.open(tmp_path).summary == json.loads((tmp_path / "summary.json").read_text())
    assert len(results.to_frame()) == 24 and "<td>cot</td>" in results._repr_html_()


def test_an_arm_can_be_any_graph(provider, tmp_path, home):
    class Constant:
        async def ainvoke(self, question, context):
            assert "outcome" not in question
            return {"forecast": {"probabilities": {"Yes": 0.25, "No": 0.75}}}

    swapped = build_forecast_graph(nodes={"aggregate": lambda state: {"pooled": {"Yes": 0.25, "No": 0.75}}})
    arms = [Arm("own", Settings(memory="none"), Constant()), Arm("swapped", Settings(preset="cot"), swapped)]
    [comparison] = run_backtest(SEASON, tmp_path, arms).summary["comparisons"]
    assert (comparison["n"], comparison["difference"], comparison["low"], comparison["high"]) == (22, 0, 0, 0)
    assert not list(home.iterdir())


def test_copies_of_a_question_do_not_narrow_an_interval(provider, tmp_path):
    def width(rows, name):
        [comparison] = run_backtest(rows, tmp_path / name, ["cot", "superforecaster"]).summary["comparisons"]
        return comparison["high"] - comparison["low"]

    copies = [row | {"id": f"{row['id']}-{copy}"} for row in SEASON for copy in range(4)]
    assert width(copies, "copies") == pytest.approx(width(SEASON, "once"), rel=0.15)


def test_error_correlation_falls_with_the_public_ratio(provider, tmp_path):
    """Each document shifts whoever reads it by its own error, as the paper's theory assumes."""

    def reader(seen):
        question = seen.prompt.split("<question>\n")[1].split()[0]
        shifts = [random.Random(f"{question} {name}").gauss(0, 1) for name in seen.documents]
        lean = 1 if question.endswith("y") else -1
        return {"rationale": "", "cited": [], "probability": sigmoid(2 * lean + sum(shifts) / len(shifts) ** 0.5)}

    provider.script = reader
    evidence = [f"fact {number}" for number in range(12)]
    rows = [match(n, 0, question=f"{n}{'ny'[n % 2]} ?", outcome=bool(n % 2), evidence=evidence) for n in range(80)]
    arms = arms_of(["infodelphi"], {"rounds": 1}, {"public_ratio": [1, 0.75, 0.25, 0]})
    summary = run_backtest(rows, tmp_path, arms).summary
    correlations = [arm["diversity"][0]["error_correlation"] for arm in summary["arms"].values()]
    assert correlations[0] == pytest.approx(1)
    assert correlations == sorted(correlations, reverse=True) and correlations[-1] < 0.7


def test_rescoring_a_run_makes_no_call_and_reproduces_it(provider, cli, tmp_path):
    run_backtest(SEASON, tmp_path / "run", ["infodelphi"])
    provider.seen.clear()
    cli(
        "rescore",
        tmp_path / "run",
        "--out",
        tmp_path / "again",
        "--preset",
        "infodelphi",
        "--sweep",
        "pool=confidence,mean",
    )
    before, after = forecasts(tmp_path / "run"), forecasts(tmp_path / "again")
    for row in SEASON:
        made = before["infodelphi", row["id"]]
        assert after["infodelphi,pool=confidence", row["id"]]["probabilities"] == made["probabilities"]
        mean = fmean(turn["probabilities"]["Yes"] for turn in made["panel"][3:])
        assert after["infodelphi,pool=mean", row["id"]]["probabilities"]["Yes"] == pytest.approx(mean)
    assert not provider.seen
    shutil.move(tmp_path / "again", tmp_path / "moved")
    assert Results.open(tmp_path / "moved").summary["complete"]


def test_variance_removed_compares_a_round_with_the_first(tmp_path):
    panels = [match(n, evidence=[], model="m", rounds=[[0.1, 0.5, 0.9], [0.3, 0.5, 0.7]]) for n in range(4)]
    summary = rescore(write_lines(tmp_path / "panels.jsonl", panels), tmp_path / "run", ["debate"]).summary
    assert [one["variance_removed"] for one in summary["arms"]["debate"]["diversity"]] == pytest.approx([0, 0.75])


@pytest.mark.parametrize(
    ("name", "confidence", "mean"),
    [
        ("polygym-gpt-5.4-mini", 0.1632, 0.1623),
        ("polygym-gpt-5.4-mini-debate", 0.1845, 0.1815),
        ("futurex-gpt-5.4-mini", 0.2219, 0.2212),
        ("futurex-gpt-4o-mini", 0.2383, 0.2370),
    ],
)
def test_recorded_panels_give_the_reference_scores(shared_data, tmp_path, name, confidence, mean):
    arms = rescore(shared_data / "panels" / f"{name}.jsonl", tmp_path, ["infodelphi", "debate"]).summary["arms"]
    assert [round(arm["brier"], 4) for arm in arms.values()] == [confidence, mean]
