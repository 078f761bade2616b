"""1,000 questions while a fifth of all calls fail, and a bare question on a dead network.

python -m benchmarks.faults
"""

import json
import os
import random
import socket

from benchmarks.workload import DELPHIC, bench, question, timed
from tests.support.provider import Raw
from tests.support.questions import write_lines
from tests.support.search_servers import search_environment

QUESTIONS, ANSWER = 1000, 0.37
FAULTS = [
    Raw("slow down", status=429),
    Raw("oops", status=500),
    Raw(hang=30),
    Raw('{"rationale": "cut', finish="length"),
    Raw('{"rationale": "", "cited": [], "probability": 37}'),
]


def main() -> None:
    chance, sound = random.Random(0), {"rationale": "because", "cited": [], "probability": ANSWER}
    with bench() as (provider, folder):
        provider.script = lambda _: chance.choice(FAULTS) if chance.random() < 0.2 else sound
        file = write_lines(folder / "q.jsonl", map(question, range(QUESTIONS)))
        options = "--preset", "infodelphi", "--set", "timeout=3", "--concurrency", 64, "--json"
        run = timed(*DELPHIC, "forecast", file, *options, statuses=(0, 1))
    forecasts = [line for line in map(json.loads, run.output.splitlines()) if "probabilities" in line]
    invented = sum(abs(forecast["probabilities"]["Yes"] - ANSWER) > 1e-9 for forecast in forecasts)
    print(f"{len(forecasts)} of {QUESTIONS} completed in {run.seconds:.0f} s; {invented} differ from the true answer")

    with bench(), socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        os.environ.update(search_environment(f"http://127.0.0.1:{dead.getsockname()[1]}", None))
        for network in "refuses", "is silent":
            run = timed(*DELPHIC, "forecast", "Will it snow in Oslo next week?", statuses=(1,))
            print(f"A bare question when the network {network}: {run.seconds:.1f} s")
            dead.listen(64)


if __name__ == "__main__":
    main()
