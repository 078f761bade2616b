"""Numbers and dates in backtests, beside lists of outcomes and never averaged with them."""

import pytest

from delphic import Arm, InputError, Results, Settings, rescore, run_backtest
from tests.support.questions import LEVELS, level, match, read_lines, write_lines

MATCHES = [match(number) for number in range(6)]


class Sure:
    def __init__(self, value, yes):
        self.value, self.yes = value, yes

    async def ainvoke(self, question, context):
        if question["kind"]:
            return {"forecast": {"quantiles": {"0.1": self.value - 1e-6, "0.9": self.value + 1e-6}}}
        return {"forecast": {"probabilities": {"Yes": self.yes, "No": 1 - self.yes}}}


def test_crps_and_brier_are_scored_and_compared_apart(cli, tmp_path):
    arms = [Arm(name, Settings(memory="none"), Sure(value, 0.5)) for name, value in (("near", 55), ("far", 75))]
    results = run_backtest([*MATCHES, *map(level, range(5))], tmp_path, arms, seeds=2)
    near, far = results.arms.rows
    assert (near["n"], near["brier"], near["n_numeric"], near["cover_80"]) == (6, 0.25, 5, 0)
    # A sure forecast's CRPS is its error, here in quarters of the range.
    assert (near["crps"], far["crps"]) == pytest.approx((5 / 25, 25 / 25), rel=1e-3)
    gaps = {one["score"]: (one["n"], one["difference"]) for one in results.summary["comparisons"]}
    assert gaps == {"brier": (6, 0), "crps": (5, pytest.approx(0.8, rel=1e-3))}
    assert "CRPS minus near" in results.to_latex() and "Brier minus near" in results.to_latex()
    [row, _] = [row for row in results.questions.rows if (row["arm"], row["id"]) == ("far", "level0")]
    assert (row["median"], row["value"], row["brier"]) == (pytest.approx(75), 50, None)
    assert Results.open(tmp_path).summary == results.summary


def test_a_numeric_run_resumes_on_a_longer_series_and_rescoring_reproduces_it(provider, cli, tmp_path):
    opening = level(9, kind="date", range=None, history=None, outcome="2026-03-01", resolved_on="2026-03-01")
    data = write_lines(tmp_path / "data.jsonl", [*map(level, range(4)), opening])
    command = "backtest", data, "--out", tmp_path / "run", "--set", "memory=none", "--period", 1
    assert "crps" in cli(*command).out
    provider.seen.clear()
    write_lines(data, [*(level(n, history=[*LEVELS, ["2026-09-01", 3]]) for n in range(4)), opening])
    [summary] = cli(*command, "--json").lines
    assert summary["arms"]["default"]["numeric"]["n"] == 5 and summary["arms"]["default"]["brier"] is None

    rescore(tmp_path / "run", tmp_path / "again")
    before, after = (read_lines(tmp_path / name / "forecasts.jsonl") for name in ("run", "again"))
    assert [line["quantiles"] for line in after] == [line["quantiles"] for line in before] and not provider.seen
    assert after[0]["history"] == before[0]["history"]

    write_lines(data, [*(level(n, history=LEVELS[1:]) for n in range(4)), opening])
    assert "other data" in cli(*command, status=2).err


def test_a_bots_recorded_quantiles_are_rescored(tmp_path):
    rows = [{"id": f"level{n}", "quantiles": {"0.05": 40, "0.5": 50, "0.95": 60}} for n in range(3)]
    file, raw = write_lines(tmp_path / "bot.jsonl", rows), [Arm("raw", Settings(calibrate=False))]
    results = rescore(file, tmp_path / "run", raw, questions=map(level, range(3)))
    assert [row["rank"] for row in results.questions.rows] == pytest.approx([0.5] * 3, abs=0.01)
    with pytest.raises(InputError, match="must give quantiles"):
        rescore(write_lines(file, [{"id": "level0", "probability": 0.5}]), tmp_path / "bad", questions=[level(0)])
