"""The ledger's commands and queries when it is large.

    python -m benchmarks.ledger [FORECASTS]

One real forecast of the scripted panel is stored under each of 20,000 questions, and all but 200 are resolved.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace

from benchmarks.workload import DELPHIC, bench, live, question, timed
from delphic import Question, Resolution, Workspace, forecast_graph
from delphic.domain import utc
from delphic.domain.resolution import Case
from delphic.ledger import LIVE, Ledger
from tests.support.questions import write_lines

_OPEN, _AT_ONCE = 200, 1000


def fill(ledger: Ledger, size: int) -> list[Question]:
    forecast_graph.invoke(live(question(-1)))
    [model] = ledger.entries()
    questions = [Question(**live(question(number, documents=0))) for number in range(size)]
    for start in range(0, size, _AT_ONCE):
        some = questions[start : start + _AT_ONCE]
        ledger.save_entries([(replace(model, key=one.id, question=one, made_at=None), []) for one in some])
    done = questions[:-_OPEN]
    ledger.resolve(Case(one, Resolution.of(one, at % 3 == 0, utc.now())) for at, one in enumerate(done))
    ledger.save_notes("learned", {one.key: {} for one in done}, LIVE)
    return questions


def show(name: str, work: Callable[[], object]) -> None:
    before = time.process_time()
    work()
    print(f"{name:45} {time.process_time() - before:6.2f} s of CPU", flush=True)


def main(size: int) -> None:
    with bench() as (provider, folder):
        ledger = Workspace.current().ledger
        questions, revision = fill(ledger, size), ledger.revision()
        outcomes = write_lines(folder / "o.jsonl", ({"id": one.id, "outcome": True} for one in questions[-100:]))
        job = write_lines(folder / "q.jsonl", [live(question(size))])
        for name, arguments in {
            "history, the first time": ["history"],
            "resolve ID, which makes the first fit": ["resolve", questions[-_OPEN].id, "yes"],
            "forecast FILE, which fits its weights": ["forecast", job],
            "forecast FILE, again": ["forecast", job, "--fresh"],
            "resolve ID": ["resolve", questions[1 - _OPEN].id, "yes"],
            "forecast FILE, after that outcome": ["forecast", job, "--fresh"],
            "resolve FILE, 100 rows, which refits": ["resolve", outcomes],
            "forecast FILE, after those": ["forecast", job, "--fresh"],
            "history, after those": ["history"],
        }.items():
            provider.seen = []
            run = timed(*DELPHIC, *arguments)
            asked = f", first request after {provider.seen[0].began - run.began:.2f} s" if provider.seen else ""
            print(f"{name:45} {run.cpu_seconds:6.2f} s of CPU{asked}", flush=True)
        show("open_questions, for sync", ledger.open_questions)
        show("latest_forecasts of 200, for a tick", lambda: ledger.latest_forecasts(questions[-_OPEN:]))
        show("unlearned, for learn", lambda: ledger.unlearned(LIVE, "learned", revision))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
