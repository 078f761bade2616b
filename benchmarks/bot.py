"""A bot against a loopback Metaculus, on a scripted model.

python -m benchmarks.bot month [SEED]    a month of 240 ticks, with kills and failing requests
python -m benchmarks.bot ledger          the CPU time of a tick, on a small ledger and on one of 20,000 forecasts
"""

import os
import resource
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

from benchmarks.workload import DELPHIC, bench, timed
from delphic import Resolution, Workspace
from delphic.domain.resolution import Case
from delphic.live.tick import run_tick
from tests.support.clock import Clock
from tests.support.metaculus_server import SLUG, Tournament
from tests.support.month import Month

RUN = *DELPHIC, "run", "metaculus", "--tournament", SLUG, "--submit", "--set", "search=none"


def month(seed: int) -> None:
    with bench() as (provider, _), Tournament(Clock()) as site, closing(Month(site, provider, seed)) as simulated:
        os.environ.update(site.environment())
        simulated.play(days=30, posts=90, ticks_a_day=8)
        simulated.calm()
        simulated.tick()
        paid, workspace = len(provider.seen), Workspace.current()
        simulated.tick()
        comments = Counter(comment["text"].partition(",")[0] for comment in site.comments)
        print(dict(simulated.counts), f"{site.throttled} throttled, {len(site.refused)} refused")
        print("Questions by their number of forecasts:", Counter(len(one.forecasts) for one in site.questions.values()))
        print("Forecasts by their number of comments:", Counter(comments.values()))
        print(f"{len(workspace.memory.versions().all)} memory versions; {len(provider.seen) - paid} calls when idle")


def ledger(size: int) -> None:
    """All but 100 of the earlier forecasts have resolved. They were made with no model, so they teach nothing."""
    with bench(), Tournament(Clock()) as site:
        os.environ.update(site.environment())
        site.add()
        run_tick("metaculus", tournament=SLUG, settings={"preset": "prior"})
        store = Workspace.current().ledger
        model = next(store.entries())
        waiting = [site.add(open_for=timedelta(0)) for _ in range(100)]
        names = [one.name for one in waiting] + [f"metaculus:{10**6 + number}/1" for number in range(size - 100)]
        questions = [model.question.model_copy(update={"id": name, "question": f"Will {name}?"}) for name in names]
        store.save_entries([(replace(model, key=one.id, question=one), []) for one in questions])
        store.resolve(Case(one, Resolution.of(one, hash(one.id) % 2, site.clock.now())) for one in questions[100:])
        first = site.add()
        timed(*RUN)
        for name, change in (
            ("nothing to do", lambda: None),
            ("one new question", site.add),
            ("one outcome", lambda: site.resolve(first, "yes", 1.0)),
        ):
            change()
            site.clock.sleep(10)
            requests, before = len(site.requests), resource.getrusage(resource.RUSAGE_CHILDREN)
            timed(*RUN)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            print(f"{size:,} forecasts, {name}: {seconds:.1f} s of CPU, {len(site.requests) - requests} requests")


if __name__ == "__main__":
    if sys.argv[1:2] == ["month"]:
        month(int(sys.argv[2]) if sys.argv[2:] else 1)
    else:
        ledger(200)
        ledger(20_000)
