"""The main commands and Python entries, at a usual size and at ten times it.

    python -m benchmarks.scaling [--large | WORKLOAD ...]

Each figure is the CPU time of one whole process, start-up included. `--large` runs a backtest of 10,000 questions
instead.
"""

import json
import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.workload import DELPHIC, bench, live, prose, question, timed
from delphic.memory.foco.entries import Change, Edit, MemoryEntry, Version
from delphic.memory.foco.store import MemoryStore
from tests.support.clock import Clock
from tests.support.market_servers import MarketServer
from tests.support.metaculus_server import SLUG, Tournament
from tests.support.questions import LEAF, write_lines
from tests.support.search_servers import SearchServer
from tests.support.series_servers import days_until, pairs, prices, temperatures

Commands = Iterator[tuple[str, list[object]]]


def python(code: str, *arguments: object) -> list[object]:
    rows = "rows = lambda: [json.loads(line) for line in open(sys.argv[1])]"
    return [sys.executable, "-c", f"import json, sys, delphic; {rows}; {code}", *arguments]


def questions(folder: Path, scale: int) -> Commands:
    """100 questions"""
    file, run = write_lines(folder / "q.jsonl", map(question, range(100 * scale))), folder / "run"
    yield "forecast FILE", [*DELPHIC, "forecast", file]
    yield "resolve FILE", [*DELPHIC, "resolve", file]
    yield "learn", [*DELPHIC, "learn"]
    yield "forecast FILE, again", [*DELPHIC, "forecast", file]
    yield "backtest", [*DELPHIC, "backtest", file, "--out", run]
    yield "rescore", [*DELPHIC, "rescore", run, "--out", folder / "rescored"]
    said = write_lines(folder / "said.jsonl", ({"id": f"q{n}", "probability": 0.4} for n in range(100 * scale)))
    yield "rescore --questions", [*DELPHIC, "rescore", said, "--questions", file, "--out", folder / "theirs"]
    yield "report DIR", [*DELPHIC, "report", run, "--out", folder / "run.html"]
    yield "evidence collect", [*DELPHIC, "evidence", "collect", file, "--set", "search=searxng", "--out", folder / "e"]
    os.environ["DELPHIC_HOME"] = str(folder / "python")
    yield "forecast_graph.batch", python("delphic.forecast_graph.batch(rows())", file)
    yield "resolve()", python("[delphic.resolve(row['id'], row['outcome']) for row in rows()]", file)
    yield "revision_graph.invoke", python("delphic.revision_graph.invoke({})")
    yield "run_backtest()", python("delphic.run_backtest(*sys.argv[1:])", file, folder / "python-run")
    yield "rescore()", python("delphic.rescore(*sys.argv[1:])", folder / "python-run", folder / "python-rescored")
    yield "write_report()", python("delphic.write_report(*sys.argv[1:])", folder / "python-run", folder / "python.html")


def dates(folder: Path, scale: int) -> Commands:
    """100 questions of 28 dates, after 1,000 outcomes"""
    timed(*DELPHIC, "resolve", write_lines(folder / "past.jsonl", (question(-n, documents=0) for n in range(1, 1001))))
    rows = [question(number, documents=0) for number in range(100 * scale)]
    batch = "delphic.forecast_graph.batch(rows(), context={'preset': 'prior'})"
    for name, order in ("sorted", sorted(rows, key=lambda row: row["as_of"])), ("unsorted", rows):
        yield f"forecast_graph.batch, {name}", python(batch, write_lines(folder / "q.jsonl", order))


def numbers(folder: Path, scale: int) -> Commands:
    """50 numeric questions"""
    days = days_until("2026-02-01", 1000)
    rows = [
        question(number)
        | {"market": None, "kind": "numeric", "history": pairs(days, values), "outcome": values[-1]}
        | {"target_date": "2026-02-01", "resolved_on": "2026-02-02"}
        for number, values in enumerate(prices(days, seed) for seed in range(50 * scale))
    ]
    file = write_lines(folder / "q.jsonl", rows)
    yield "forecast FILE", [*DELPHIC, "forecast", file]
    yield "backtest", [*DELPHIC, "backtest", file, "--out", folder / "run"]
    yield "report DIR", [*DELPHIC, "report", folder / "run", "--out", folder / "run.html"]


def history(folder: Path, scale: int) -> Commands:
    """5,000 values"""
    days, file = days_until("2026-02-01", 5000 * scale), folder / "values.csv"
    file.write_text("date,value\n" + "".join(f"{day},{value}\n" for day, value in pairs(days, temperatures(days))))
    asked = "--kind", "numeric", "--as-of", "2026-02-02", "--target-date", "2026-03-01", "--set", "search=none"
    yield "forecast --history", [*DELPHIC, "forecast", "How warm will it be?", "--history", file, *asked]


def forecastbench(folder: Path, scale: int) -> Commands:
    """A round of 500"""
    today, file = datetime.now(UTC), folder / "round.json"
    fields = {"source": "acled", "freeze_datetime": (today - timedelta(days=9)).isoformat()}
    fields["resolution_dates"] = [f"{today + timedelta(days=days):%Y-%m-%d}" for days in (7, 30, 90, 180)]
    rows = [fields | {"id": f"q{n}", "question": question(n, documents=0)["question"]} for n in range(500 * scale)]
    file.write_text(json.dumps({"forecast_due_date": f"{today:%Y-%m-%d}", "question_set": "round", "questions": rows}))
    team = "--organization", "Team", "--out", folder / "submission.json"
    yield "run forecastbench --preset prior", [*DELPHIC, "run", "forecastbench", file, "--preset", "prior", *team]
    yield "export", [*DELPHIC, "export", "forecastbench", file, *team]


def tournament(folder: Path, scale: int) -> Commands:
    """20 Metaculus questions"""
    with Tournament(Clock()) as site:
        os.environ.update(site.environment(), DELPHIC_METACULUS_RATE="9999/1")
        site.meddle = lambda request: site.clock.sleep(2)  # Its own rate limit goes by this clock.
        tick = [*DELPHIC, "run", "metaculus", "--tournament", SLUG, "--set", "search=none"]
        names = [site.add().name for _ in range(20 * scale)]
        yield "run metaculus", tick
        yield "submit", [*DELPHIC, "submit", *names]
        for _ in names:
            site.add()
        yield "run metaculus --submit, as many new", [*tick, "--submit"]
        yield "run_tick(), none new", python(f"delphic.run_tick('metaculus', tournament={SLUG!r}, submit=True)")


def documents(folder: Path, scale: int) -> Commands:
    """500 documents"""
    yield "forecast", [*DELPHIC, "forecast", write_lines(folder / "q.jsonl", [question(0, documents=500 * scale)])]


def outcomes(folder: Path, scale: int) -> Commands:
    """100 outcomes"""
    labels = {"outcomes": [f"team {number}" for number in range(100 * scale)], "outcome": "team 0", "market": None}
    file = write_lines(folder / "q.jsonl", [question(number) | labels for number in range(10)])
    yield "backtest, 10 questions", [*DELPHIC, "backtest", file, "--out", folder / "run"]


def ledger_rows(folder: Path, scale: int) -> Commands:
    """1,000 ledger rows"""
    file = write_lines(folder / "q.jsonl", (question(number, documents=0) for number in range(1000 * scale)))
    timed(*DELPHIC, "forecast", file, "--preset", "prior")
    timed(*DELPHIC, "resolve", file)
    yield "forecast", [*DELPHIC, "forecast", write_lines(folder / "one.jsonl", [live(question(-1))])]
    yield "history", [*DELPHIC, "history"]
    yield "report", [*DELPHIC, "report", "--out", folder / "ledger.html"]


def markets(folder: Path, scale: int) -> Commands:
    """50 markets"""
    with MarketServer() as server:
        os.environ.update(server.environment())
        for number in range(50 * scale):
            server.add("manifold", question(number)["question"])
        listing = [*DELPHIC, "markets", "manifold", "--limit", 50 * scale]
        yield "markets", listing
        (folder / "q.jsonl").write_text(timed(*listing).output)
        timed(*DELPHIC, "forecast", folder / "q.jsonl", "--preset", "prior")
        yield "sync", [*DELPHIC, "sync"]


def memory_versions(folder: Path, scale: int) -> Commands:
    """50 memory versions"""
    store = MemoryStore(Path(os.environ["DELPHIC_HOME"]) / "memory")
    for number in range(1, 50 * scale + 1):
        store.commit(lambda _, number=number: rewriting(number, [LEAF]))
    yield "forecast", [*DELPHIC, "forecast", write_lines(folder / "one.jsonl", [live(question(0))])]
    file = folder / "memory.json"
    for command in ["list"], ["show"], ["search", "form"], ["diff"], ["judge"], ["export", file], ["rollback", 1]:
        yield f"memory {command[0]}", [*DELPHIC, "memory", *command]
    yield "memory import", [*DELPHIC, "memory", "import", file]


def rewriting(number: int, leaves: list[str]) -> Version:
    """A version that adds or rewrites one of eight factors in each of these subcategories."""
    entry = MemoryEntry(id=f"f{number % 8}", kind="factor", name=f"Factor {number}", text=prose(number, 2))
    edit = Edit(action="add", entry=entry) if number <= 8 else Edit(action="revise", targets=(entry.id,), entry=entry)
    as_of = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=number)
    return Version(number=number, as_of=as_of, cause="learn", changes=dict.fromkeys(leaves, Change(edits=(edit,))))


def write_large(file: Path, count: int) -> Path:
    """PolyGym's 31 KB of evidence a question. As in real text, a curly quote makes Python's strings twice as large."""
    with file.open("w") as lines:
        for number in range(count):
            row = question(number, documents=30, days=70)
            row["evidence"] = [one | {"text": f"“{number}” {one['text']}"} for one in row["evidence"]]
            print(json.dumps(row), file=lines)
    return file


def main() -> None:
    if "--large" in sys.argv:
        with bench(keep=False) as (_, folder):
            run = timed(*DELPHIC, "backtest", write_large(folder / "q.jsonl", 10_000), "--out", folder / "run")
        print(f"A backtest of 10,000 questions: {run.seconds:.0f} s, {run.megabytes:.0f} MB")
        return
    print("| Usual size | Command | Usual | Ten times |\n|---|---|---|---|")
    every = questions, dates, numbers, history, documents, outcomes, ledger_rows, memory_versions
    by_name = {workload.__name__: workload for workload in (*every, markets, tournament, forecastbench)}
    for workload in map(by_name.__getitem__, sys.argv[1:] or by_name):
        cells: dict[str, list[str]] = {}
        for scale in 1, 10:
            with bench(keep=False) as (_, folder), SearchServer() as web:
                os.environ.update(web.environment())
                web.hits = [web.page("News", prose(number, 3), "2025-12-01T12:00:00Z") for number in range(5)]
                for name, command in workload(folder, scale):
                    cells.setdefault(name, []).append(f"{timed(*command).cpu_seconds:.1f} s")
        for name, times in cells.items():
            print(f"| {workload.__doc__} | `{name}` | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
