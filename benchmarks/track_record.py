"""The figures of docs/reference/track-record.md. Scores come from runs of the CLI.

python benchmarks/track_record.py DATA [--runs DIR] [--only PART...]

DATA holds panels/, strong_panels/, forecastbench/, submissions/{blf,deepmind}/ and prophet_arena/.
"""

import argparse
import hashlib
import json
import math
import random
import subprocess
import sys
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from delphic.domain.forecast import bare_forecast
from delphic.domain.pooling import clipped
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.ledger import Entry, Ledger
from delphic.sources.files import read_questions
from delphic.sources.panels import read_panels
from delphic.track import Known, TrackRecord, stock_signals

THIRD_ROUND, LATE_ROUNDS = "2025-11-23", "2026-02-01"


def run(out, *command):
    """Forecasts by question id. A run that is already in `out` is not made again."""
    if not (out / "forecasts.jsonl").exists():
        subprocess.run([sys.executable, "-m", "delphic", *command, "--out", out], check=True, capture_output=True)
    lines = (out / "forecasts.jsonl").read_text(encoding="utf-8").splitlines()
    return {row["id"]: row for row in map(json.loads, lines)}


def losses(happened, *probabilities):
    """The Brier and log score of each forecaster."""
    return [[(p - happened) ** 2, -math.log(clipped(p if happened else 1 - p))] for p in probabilities]


def table(header, groups):
    """A line for each group of rows, with each forecaster's mean Brier / log score."""
    lines = [header, ["---"] * len(header)]
    for name, rows in groups.items():
        lines.append([name, f"{len(rows):,}", *(f"{brier:.4f} / {log:.4f}" for brier, log in np.mean(rows, axis=0))])
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n")


def results_of(case):
    known = case.resolution.known() if case.resolution else {}
    return [(label, known[label]) for label in case.question.space.scored if label in known]


def panels(data, runs):
    for folder in "panels", "strong_panels":
        groups, halves = defaultdict(list), []
        for file in sorted((data / folder).glob("*.jsonl")):
            forecasts, half = run(runs / file.stem, "rescore", file), []
            for panel in read_panels(file):
                question, [(label, happened)] = panel.case.question, results_of(panel.case)
                row = losses(happened, fmean(panel.rounds[-1]), forecasts[question.id]["probabilities"][label])
                groups[file.stem].append(row)
                if hashlib.md5(question.question.encode(), usedforsecurity=False).digest()[0] % 2:
                    half.append(row)
            halves.append(np.mean(half, axis=0))
        means = [np.mean(rows, axis=0) for rows in groups.values()]
        groups |= {"Mean of the runs": means, "The same, on the half set apart": halves}
        table([folder, "Count", "Plain mean", "`default`"], groups)
        for name, some in ("All questions", means), ("The half set apart", halves):
            ratios = [blended[0] / plain[0] for plain, blended in some]
            print(
                f"{name}: Brier is {fmean(ratios):.3f} of the plain mean's on average, and at worst {max(ratios):.3f}."
            )
        print()


@cache
def forecastbench_rows(data):
    cases = read_questions(data / "forecastbench").cases
    return [(case.question, f"{case.question.as_of:%Y-%m-%d}", *one) for case in cases for one in results_of(case)]


def prior(data, runs):
    forecasts, groups = run(runs / "fb", "backtest", data / "forecastbench", "--preset", "prior"), defaultdict(list)
    for question, asked, label, happened in forecastbench_rows(data):
        if asked >= THIRD_ROUND:
            price = (question.market or {}).get(label, 0.5)
            names = ["Market rows"] if question.exclusive else ["Dataset rows", question.source]
            for name in names + [f"{names[0]} from {LATE_ROUNDS}"] * (asked >= LATE_ROUNDS):
                groups[name].append(losses(happened, price, forecasts[question.id]["probabilities"][label]))
    table(["ForecastBench", "Rows", "The price, or 0.5", "`prior`"], dict(sorted(groups.items())))


def submissions(data, runs):
    questions, said = ["--questions", data / "forecastbench"], {}
    for name in "blf", "deepmind":
        forecasts, groups = run(runs / name, "rescore", data / "submissions" / name, *questions), defaultdict(list)
        said[name] = {}
        for question, asked, label, happened in forecastbench_rows(data):
            if label not in (forecast := forecasts.get(question.id, {})).get("probabilities", ()):
                continue
            row = losses(happened, forecast["pooled"][label], forecast["probabilities"][label])
            if question.exclusive:
                groups["Market rows"].append(row)
                groups["Market rows, the price alone"].append(losses(happened, *[question.market[label]] * 2))
                continue
            said[name][question.id, label] = row
            groups["Dataset rows, first two rounds" if asked < THIRD_ROUND else "Dataset rows, later"].append(row)
            if asked >= LATE_ROUNDS:
                groups[f"Of those, from {LATE_ROUNDS}"].append(row)
        table([name, "Rows", "As submitted", "Blended"], dict(sorted(groups.items())))
    both = {key: [row[1], said["deepmind"][key][0]] for key, row in said["blf"].items() if key in said["deepmind"]}
    table(["Both", "Rows", "BLF, blended", "DeepMind"], {"Dataset rows": list(both.values())})
    by_question = defaultdict(list)
    for (question, _), (ours, theirs) in both.items():
        by_question[question].append(ours[0] - theirs[0])
    sums, counts = np.array([(sum(some), len(some)) for some in by_question.values()]).T
    draws = np.random.default_rng(0).integers(len(sums), size=(10_000, len(sums)))
    low, high = np.quantile(sums[draws].sum(axis=1) / counts[draws].sum(axis=1), [0.025, 0.975])
    print(f"Difference in Brier {sums.sum() / counts.sum():.4f}, 95% interval {low:.4f} to {high:.4f}.\n")


def prophet_arena(data, runs):
    file = data / "prophet_arena" / "subset_data_100.csv"
    forecasts, events = run(runs / "pa", "backtest", file, "--preset", "prior"), []
    for case in read_questions(file).cases:
        prices, known = case.question.market or {}, case.resolution.known()
        ours = forecasts[case.question.id]["probabilities"]
        if rows := [losses(known[label], price, ours[label]) for label, price in prices.items() if label in known]:
            events.append(np.mean(rows, axis=0))
    table(["Prophet Arena", "Events", "Mid price", "`prior`"], {"Priced outcomes": events})


def speed(_data, _runs, count=20_000):
    """Time the track record on made-up questions, all forecast and resolved."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(5000)]

    def ask(number):
        text = f"Will the {words[number % 40]} index be higher than {' '.join(rng.choices(words, k=10))}?"
        return Question(question=text, as_of=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number % 700))

    def entry(record, question):
        fitted = record.at(None)
        pooled, rate = question.space.either(rng.random()), fitted.base_rate(question, None)
        answer = fitted.blend(
            question, Known(question.as_of, base_rate=rate, pooled=pooled), stock_signals(), "m"
        ).answer
        given = {"setup": "m", "base_rate": rate, "pooled": pooled}
        forecast = bare_forecast(question, question.key, question.as_of, answer, given)
        return Entry(question.key, "", "arm", question.as_of, question, forecast)

    def seconds(record, forecasts):
        started = time.process_time()
        for number in range(forecasts):
            entry(record, ask(number))
        return (time.process_time() - started) / forecasts

    with TemporaryDirectory() as folder:
        ledger, questions = Ledger(Path(folder)), list(map(ask, range(count)))
        empty = TrackRecord(ledger, "arm")
        ledger.save_entries([(entry(empty, one), []) for one in questions])
        ledger.resolve(Case(one, Resolution.of(one, rng.random() < 0.3, one.as_of + timedelta(9))) for one in questions)
        del questions
        fitting, record = seconds(TrackRecord(ledger, "arm"), 1), TrackRecord(ledger, "arm")
        loading, each = seconds(record, 1), seconds(record, 1000)
    print(
        f"With {count:,} resolved: {fitting:.1f} s of CPU to fit, {loading:.2f} s to load, {each * 1000:.1f} ms each."
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (panels, prior, submissions, prophet_arena, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=Path, help="keep the runs here")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for part in arguments.only:
            parts[part](arguments.data, arguments.runs or Path(scratch))
