"""`delphic learn` on a small ledger and a large one. The provider answers at once.

python -m benchmarks.learning [SIZE ...] [--first]

The ledger is made of copies of a few real forecasts. `--first` learns from every one of them, which takes minutes.
"""

import multiprocessing
import os
import sys
from dataclasses import replace

from benchmarks.workload import DELPHIC, bench, question, timed
from tests.support.questions import write_lines

_ORIGINALS, _NEW = 24, 10


def copy_forecasts(size: int, learned: bool) -> None:
    from delphic import Workspace
    from delphic.domain.resolution import Case, Resolution
    from delphic.memory.drafts import find_due

    workspace = Workspace.current()
    ledger, lessons = workspace.ledger, workspace.lessons("foco")
    originals = list(ledger.entries())
    for start in range(0, size, 500):
        copies = []
        for number in range(start, min(start + 500, size)):
            entry = originals[number % _ORIGINALS]
            asked = entry.question.model_validate(entry.question.model_dump() | {"id": f"copy{number}"})
            copies.append(replace(entry, key=f"copy{number}", question=asked))
        ledger.save_entries([(entry, []) for entry in copies])
        ledger.resolve(
            Case(one.question, Resolution.of(one.question, "No", one.as_of.replace(month=3))) for one in copies
        )
    if learned:
        lessons.save(find_due(lessons, None, private=False).drafts)


def learn() -> str:
    before = os.times()
    run = timed(*DELPHIC, "learn")
    return f"{sum(os.times()[2:4]) - sum(before[2:4]):.1f} s, {run.megabytes:.0f} MB"


def main() -> None:
    first = "--first" in sys.argv
    print(f"| Resolved forecasts | {'All new | ' * first}Nothing new | {_NEW} new |\n|---|---|---|{'---|' * first}")
    for size in [int(size) for size in sys.argv[1:] if size.isdigit()] or [200, 20_000]:
        with bench(keep=False) as (_, folder):
            timed(*DELPHIC, "forecast", write_lines(folder / "old.jsonl", map(question, range(_ORIGINALS))))
            # In a process of its own, since a command's peak memory starts at its parent's.
            copying = multiprocessing.get_context("spawn").Process(target=copy_forecasts, args=(size, not first))
            copying.start()
            copying.join()
            cells = [learn(), learn()][not first :]
            new = write_lines(folder / "new.jsonl", map(question, range(_ORIGINALS, _ORIGINALS + _NEW)))
            timed(*DELPHIC, "forecast", new)
            timed(*DELPHIC, "resolve", new)
            print(f"| {size:,} | {' | '.join([*cells, learn()])} |", flush=True)


if __name__ == "__main__":
    main()
