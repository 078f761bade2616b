"""Questions a second beside Metaculus's template bot, the latency of a lone forecast, and the shared prefix.

    python -m benchmarks.throughput [--peer PYTHON] [--questions N] [--repeats N] [PART ...]

PYTHON is that of an environment with forecasting-tools. Rates run from the provider's first request to its last reply,
so neither side's start-up counts.
"""

import argparse
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.workload import DELPHIC, bench, first_request, live, question, timed
from tests.support.provider import Provider, Seen
from tests.support.questions import write_lines

LATENCY, CONCURRENCY = 0.2, 64
_PARTS = "cli", "abatch", "batch", "peer3", "peer5", "server", "latency"
_PRELUDE = "import asyncio, json, sys, time; from delphic import forecast_graph as graph\n"
_PRELUDE += "rows = [json.loads(line) for line in open(sys.argv[1])]\n"
_BATCH = _PRELUDE + f"graph.batch(rows, {{'max_concurrency': {CONCURRENCY}}})"
_ABATCH = _PRELUDE + f"asyncio.run(graph.abatch(rows, {{'max_concurrency': {CONCURRENCY}}}))"
_LONE = (
    _PRELUDE
    + f"""
for row in rows[:12]:
    began = time.perf_counter()
    receipts = graph.invoke(row)["forecast"]["receipts"]
    print((time.perf_counter() - began) / ({LATENCY} * (len(receipts) - 4)))
"""
)


def repeated_prefix(calls: list[Seen]) -> float:
    """The share of prompt characters that begin as some other prompt does, counting the first such prompt as new."""
    texts = sorted(call.system + call.prompt for call in calls)
    return sum(len(os.path.commonprefix(pair)) for pair in pairwise(texts)) / sum(map(len, texts))  # noqa: RUF071


def rate(provider: Provider, count: int, repeats: int, run: Callable[[], object]) -> tuple[float, float]:
    """Median questions a second, and calls a question."""
    rates = []
    for _ in range(repeats):
        provider.seen = []
        run()
        rates.append(count / (max(call.ended for call in provider.seen) - provider.seen[0].began))
    return median(rates), len(provider.seen) / count


def through_server(folder: Path, provider: Provider, rows: list[Any], repeats: int) -> tuple[float, float]:
    from langgraph_sdk import get_sync_client

    from tests.support.servers import langgraph_server

    with langgraph_server(folder / "server", CONCURRENCY) as url, ThreadPoolExecutor(CONCURRENCY) as pool:
        client = get_sync_client(url=url)

        def run() -> None:
            list(pool.map(lambda row: client.runs.wait(None, "forecast", input=row), rows))

        return rate(provider, len(rows), repeats, run)


def show(name: str, per_second: float, calls: float) -> None:
    print(f"{name}: {per_second:.1f} questions/s, {calls:.2f} calls each", flush=True)


def show_latencies(provider: Provider, file: Path, one: Path) -> None:
    ratios = timed(sys.executable, "-c", _LONE, file).output.split()[1:]
    print(f"Lone forecast over its chain of calls: {median(map(float, ratios)):.3f}")
    delays = [first_request(provider, *DELPHIC, "forecast", one, "--fresh") for _ in range(5)]
    print(f"CLI's first request: {median(delays):.2f} s")
    print(f"--help: {median(timed(*DELPHIC, '--help').seconds for _ in range(5)):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=_PARTS, help=f"Of {', '.join(_PARTS)}.")
    parser.add_argument("--peer")
    parser.add_argument("--questions", type=int, default=640)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(_PARTS):
        parser.error(f"there is no part {min(unknown)}")

    with bench() as (provider, folder):
        past = write_lines(folder / "past.jsonl", map(question, range(10_000, 10_200)))
        for command in ("forecast", past), ("resolve", past), ("learn", "--set", "validation=0"):
            timed(*DELPHIC, *command)
        provider.latency = LATENCY
        rows = [live(question(number)) for number in range(given.questions)]
        file, one = write_lines(folder / "questions.jsonl", rows), write_lines(folder / "one.jsonl", rows[:1])
        timed(*DELPHIC, "forecast", one)  # Fits the track record, which every later process finds stored.

        commands = {
            "cli": [*DELPHIC, "forecast", file, "--fresh", "--json", "--concurrency", CONCURRENCY],
            "abatch": [sys.executable, "-c", _ABATCH, file],
            "batch": [sys.executable, "-c", _BATCH, file],
        }
        for predictions in (3, 5) if given.peer else ():
            peer = Path(__file__).with_name("peer.py")
            commands[f"peer{predictions}"] = [given.peer, peer, file, predictions, CONCURRENCY]
        for name in filter(commands.__contains__, given.parts):
            show(name, *rate(provider, len(rows), given.repeats, partial(timed, *commands[name])))
            if name == "cli":
                print(f"Repeated prefix: {repeated_prefix(provider.seen):.0%}")
        if "server" in given.parts:
            show("langgraph dev", *through_server(folder, provider, rows, given.repeats))
        if "latency" in given.parts:
            show_latencies(provider, file, one)


if __name__ == "__main__":
    main()
