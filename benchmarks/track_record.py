"""The figures of docs/track-record.md. Scores come from runs of the CLI, in a folder that is then thrown away.

python benchmarks/track_record.py --panels FILE... --forecastbench DIR --prophet-arena FILE --scale 100000
"""

import argparse
import json
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.domain.spaces import Pair
from delphic.ledger import LIVE, Entry, Ledger
from delphic.sources.files import read_questions
from delphic.sources.panels import read_panels
from delphic.track import Known, TrackRecord, stock_signals


def run(command, data, preset):
    """Probabilities by question id."""
    program = shutil.which("delphic", path=Path(sys.executable).parent)
    with TemporaryDirectory() as out:
        subprocess.run([program, command, data, "--preset", preset, "--out", out], check=True, capture_output=True)
        lines = (Path(out) / "forecasts.jsonl").read_text(encoding="utf-8").splitlines()
    return {row["id"]: row["probabilities"] for row in map(json.loads, lines)}


def table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row), "|")
    print()


def means(rows):
    return [fmean(column) for column in zip(*rows, strict=True)]


def results_of(case):
    results = case.resolution.results if case.resolution else {}
    return [(label, results[label]) for label in case.question.space.scored if label in results]


def panels(files):
    scores = {}
    for file in files:
        paper, default = run("rescore", file, "infodelphi"), run("rescore", file, "default")
        errors = []
        for panel in read_panels(file):
            name = panel.case.question.id
            for label, result in results_of(panel.case):
                given = paper[name][label], fmean(panel.rounds[-1]), default[name][label]
                errors.append([(probability - result.happened) ** 2 for probability in given])
        scores[file.stem] = means(errors)
    scores["Mean"] = means(scores.values())
    table(["Panels", "`infodelphi`", "Plain mean", "`default`"], [[name, *row] for name, row in scores.items()])


def forecastbench(folder, since):
    started = time.perf_counter()
    forecasts = run("backtest", folder, "prior")
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    rows = [(case.question, *result) for case in read_questions(folder).cases for result in results_of(case)]

    @cache
    def source_rate(source, as_of):
        known = [one.happened for question, _, one in rows if question.source == source and one.known_at <= as_of]
        return fmean(known or [0.5])

    errors = defaultdict(list)
    for question, label, result in rows:
        if question.as_of.date().isoformat() >= since:
            baseline = (question.market or {}).get(label)
            if baseline is None:
                baseline = source_rate(question.source, question.as_of)
            pair = [(given - result.happened) ** 2 for given in (baseline, forecasts[question.id][label])]
            for name in ["Market rows"] if isinstance(question.space, Pair) else ["Dataset rows", question.source]:
                errors[name].append(pair)
    header = ["ForecastBench", "Rows", "Source's base rate, or the price", "`prior`"]
    table(header, [[name, len(pairs), *means(pairs)] for name, pairs in sorted(errors.items())])
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"The run took {seconds:.0f} s ({usage.ru_utime + usage.ru_stime:.0f} s of CPU) and {megabytes:.0f} MB.\n")


def prophet_arena(file):
    forecasts = run("backtest", file, "prior")
    errors = defaultdict(list)
    for case in read_questions(file).cases:
        question, known = case.question, case.resolution.known() if case.resolution else {}
        given = question.market or {}, forecasts[question.id]
        for name, labels in ("Every outcome", question.outcomes), ("One of each pair", question.space.scored):
            if priced := [label for label in labels if label in given[0] and label in known]:
                errors[name].append(means([(one[label] - known[label]) ** 2 for one in given] for label in priced))
    rows = [[name, len(events), *means(events)] for name, events in errors.items()]
    table(["Prophet Arena", "Events", "Mid price", "`prior`"], rows)


def scale(count):
    """Time the track record on `count` made-up questions, all forecast and resolved."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(5000)]

    def ask(number):
        text = f"Will the {words[number % 40]} index be higher than {' '.join(rng.choices(words, k=10))}?"
        return Question(question=text, as_of=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number % 700))

    def answer(record, question):
        fitted, yes = record.at(None), rng.random()
        pooled, rate = {"Yes": yes, "No": 1 - yes}, fitted.base_rate(question, None)
        fitted.blend(question, Known(question.as_of, base_rate=rate, pooled=pooled), stock_signals(), "model")
        return {"setup": "model", "subcategory": None, "base_rate": rate, "pooled": pooled, "panel": []}

    with TemporaryDirectory() as folder:
        ledger = Ledger(Path(folder))
        empty, questions = TrackRecord(ledger, LIVE), list(map(ask, range(count)))
        ledger.save_entries([(Entry(one.key, "", LIVE, one.as_of, one, answer(empty, one)), []) for one in questions])
        ledger.resolve(Case(one, Resolution.of(one, rng.random() < 0.3, one.as_of + timedelta(9))) for one in questions)
        record, new = TrackRecord(ledger, LIVE), list(map(ask, range(1001)))
        del questions
        started = time.process_time()
        answer(record, new.pop())
        fitted = time.process_time()
        for question in new:
            answer(record, question)
        each = (time.process_time() - fitted) / len(new)
    print(f"With {count:,} resolved: {fitted - started:.1f} s of CPU to fit, then {each * 1000:.2f} ms a forecast.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--forecastbench", type=Path, metavar="DIR")
    parser.add_argument("--since", default="2025-11-23", help="the first round that is scored")
    parser.add_argument("--panels", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--prophet-arena", type=Path, metavar="FILE")
    parser.add_argument("--scale", type=int, metavar="N")
    arguments = parser.parse_args()
    # First, since peak memory is that of the largest child process so far.
    if arguments.forecastbench:
        forecastbench(arguments.forecastbench, arguments.since)
    if arguments.panels:
        panels(arguments.panels)
    if arguments.prophet_arena:
        prophet_arena(arguments.prophet_arena)
    if arguments.scale:
        scale(arguments.scale)
