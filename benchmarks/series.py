"""The statistical forecast of a series beside the naive one, through a backtest of the preset `prior`.

python benchmarks/series.py FOLDER

The folder holds questions.jsonl (numeric) and comparisons.jsonl (yes/no). docs/reference/series.md defines the score.
"""

import json
import sys
import tempfile
import time
from collections import defaultdict
from datetime import date
from pathlib import Path

import numpy as np

from delphic import Question, run_backtest
from delphic.domain.series import Series
from delphic.series.answers import series_answer
from delphic.sources.files import read_questions

DECILES = np.arange(1, 10) / 10
NAIVE_DAYS = 1826


def pinball(quantiles, outcome):
    return np.maximum(DECILES * (outcome - quantiles), (DECILES - 1) * (outcome - quantiles)).mean()


def naive(question):
    """The last value, plus the deciles of the changes over the same span in the last five years."""
    known = question.history.known(question.as_of)
    days, values = np.array(known.days), np.array(known.values)
    span = question.due.toordinal() - days[-1]
    ends = (days > days[-1] - NAIVE_DAYS) & (days >= days[0] + span)
    # Months differ in length, so the start is the value nearest to a span before.
    starts = np.searchsorted((days[1:] + days[:-1]) / 2, days[ends] - span)
    return values[-1] + np.quantile(values[ends] - values[starts], DECILES)


def score_numbers(path, out):
    run_backtest(path, out, ["prior"])
    rows = map(json.loads, (out / "forecasts.jsonl").read_text().splitlines())
    said = {row["id"]: np.array([row["quantiles"][f"{level:g}"] for level in DECILES]) for row in rows}
    by_series = defaultdict(list)
    for case in read_questions(path).cases:
        question, outcome = case.question, case.resolution.known()["value"]
        ours = said[question.id]
        covered = ours[0] <= outcome <= ours[-1]
        by_series[question.source].append((pinball(ours, outcome), pinball(naive(question), outcome), covered))
    means = {name: np.mean(scores, axis=0) for name, scores in by_series.items()}
    for name, (ours, theirs, cover) in sorted(means.items()):
        print(f"{name:24} {ours / theirs:.3f}  cover {cover:.2f}")
    ours, theirs, cover = np.array(list(means.values())).T
    print(f"Score {np.exp(np.log(ours / theirs).mean()):.3f}, cover of the 80% interval {cover.mean():.3f}")


def time_one(repeats=50):
    days = range(date(2006, 1, 1).toordinal(), date(2026, 1, 1).toordinal())
    history = Series(tuple(days), tuple(np.cumsum(np.random.default_rng(0).normal(size=len(days))).tolist()))
    for name, fields in {"a number": {"kind": "numeric"}, "a comparison": {"above": "2026-01-01"}}.items():
        question = Question(question="?", target_date="2026-04-01", **fields)
        began = time.process_time()
        for _ in range(repeats):
            series_answer(question, history)
        print(f"20 years of daily values, {name}: {(time.process_time() - began) / repeats * 1000:.1f} ms of CPU")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    time_one()
    with tempfile.TemporaryDirectory() as scratch:
        score_numbers(folder / "questions.jsonl", Path(scratch, "numbers"))
        results = run_backtest(folder / "comparisons.jsonl", Path(scratch, "comparisons"), ["prior"])
        print(f"Comparisons: Brier {results.summary['arms']['prior']['brier']:.4f}")
