from statistics import fmean, stdev

import pytest

from delphic import Arm, InputError, Results, Settings, run_backtest
from delphic.domain.tables import Table
from tests.support.questions import match, read_lines, write_lines

SEASON = [match(number) for number in range(10)]


class Noisy:
    """Off by `0.1 * seed * swing` on every question, so that only seeds can show its spread."""

    def __init__(self, swing):
        self.swing = swing

    async def ainvoke(self, question, context):
        happened = next(row["outcome"] for row in SEASON if row["id"] == question["id"])
        yes = abs(happened - (0.3 + 0.1 * context.seed * self.swing))
        return {"forecast": {"probabilities": {"Yes": yes, "No": 1 - yes}}}


def noisy(name, swing):
    return Arm(name, Settings(memory="none"), Noisy(swing))


def test_seeds_give_one_row_with_a_mean_a_spread_and_a_paired_comparison(provider, tmp_path):
    results = run_backtest(SEASON, tmp_path, [noisy("steady", 0), noisy("wild", 1), noisy("twin", 1)], seeds=3)
    briers = [0.3**2, 0.4**2, 0.5**2]
    _, wild, _ = results.arms.rows
    assert (wild["n"], wild["seeds"]) == (10, 3)
    assert (wild["brier"], wild["brier_sd"]) == pytest.approx((fmean(briers), stdev(briers)))
    gap, _, twins = results.summary["comparisons"]
    assert gap["difference"] == pytest.approx(fmean(briers) - 0.09)
    assert gap["high"] - gap["low"] > 0.1  # Every question agrees, so this width is the seeds'.
    assert (twins["low"], twins["high"]) == (0, 0)
    assert r"wild & 3 & 10 & 0.1667 $\pm$ 0.0802 &" in results.to_latex() and "+0.0767 {[}" in results.to_latex()
    assert Results.open(tmp_path).summary == results.summary and results.summary["complete"]
    lines = read_lines(tmp_path / "forecasts.jsonl")
    assert len({(line["arm"], line["seed"], line["id"]) for line in lines}) == len(lines) == 90


def test_seeds_and_a_sweep_of_seed_are_the_same_run(provider, cli, tmp_path):
    data = write_lines(tmp_path / "data.jsonl", SEASON[:5])
    command = "backtest", data, "--out", tmp_path / "run", "--preset", "cot", "--sweep", "agents=1,2"
    assert cli(*command, "--seeds", 2, "--dry-run", "--json").lines[0]["arms"]["cot,agents=2"]["calls"] == 20
    [summary] = cli(*command, "--seeds", 2, "--json").lines
    assert list(summary["arms"]) == ["cot,agents=1", "cot,agents=2"] and len(provider.seen) == 20
    assert cli(*command, "--sweep", "seed=0,1", "--json").lines == [summary] and len(provider.seen) == 20
    assert "not both" in cli(*command, "--sweep", "seed=0,1", "--seeds", 2, status=2).err
    assert "±" in cli(*command, "--seeds", 2).out
    cli("report", tmp_path / "run", "--out", tmp_path / "arms.tex")
    assert (tmp_path / "arms.tex").read_text() == Results.open(tmp_path / "run").to_latex()
    cli("report", tmp_path / "run", "--out", tmp_path / "run.html")

    [again] = cli("rescore", tmp_path / "run", "--preset", "debate", "--out", tmp_path / "again", "--json").lines
    assert [len(arm["seeds"]) for arm in again["arms"].values()] == [2, 2]


def test_seeds_can_be_added_to_a_run_and_only_the_new_ones_are_paid_for(provider, tmp_path):
    for seeds in 1, 2, 3:
        results = run_backtest(SEASON[:4], tmp_path, ["cot"], seeds=seeds)
        assert len(provider.seen) == len(results.rows) == 4 * seeds
    with pytest.raises(InputError, match="other arms"):
        run_backtest(SEASON[:4], tmp_path, ["cot"], seeds=2)
    with pytest.raises(InputError, match="how many"):
        run_backtest(SEASON[:4], tmp_path, ["cot"], seeds=[1, 2])


def test_text_stays_text_in_latex():
    latex = Table([{"a_b": "[x] \\input{/etc} 5% & $1 ^^M ~\n\n#--", "n": 1}]).to_latex()
    assert latex.splitlines()[2:5] == [
        r"a\_b & n \\",
        r"\midrule",
        r"{[}x{]} \textbackslash{}input\{/etc\} 5\% \& \$1 \textasciicircum{}\textasciicircum{}M \textasciitilde{}  "
        r"\#-{}- & 1 \\",
    ]
