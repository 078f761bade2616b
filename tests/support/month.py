"""Weeks of a tournament in seconds: ticks in a process that is killed at random, while requests fail."""

import os
import random
import signal
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from delphic.live.tick import run_tick
from tests.support.clock import PROCESSES
from tests.support.metaculus_server import LOSE_THE_REPLY, SLUG
from tests.support.provider import Raw
from tests.support.web_server import HANG_UP, Answer

FAILING = 0.1
_FAULTS = Answer(status=500), Answer(status=502), Answer(status=503), HANG_UP, LOSE_THE_REPLY
_TOPICS = "the central bank cut rates", "the rocket launch", "the ceasefire hold", "the home team win the final"
_RANGES = {"open_below": True}, {"low": 1, "high": 1000, "zero_point": 0}, {"open_above": False}


def _serve(pipe, clock, environment):
    os.environ.clear()
    os.environ.update(environment)
    clock.install()
    while pipe.recv():
        tick = run_tick("metaculus", tournament=SLUG, submit=True, settings={"search": "none", "agents": 2})
        pipe.send(tick.failures)


@dataclass
class Month:
    """`kill_chance` is for each request that writes. Any other, to Metaculus or to the model, has a smaller one."""

    site: object
    provider: object
    seed: int = 0
    kill_chance: float = 0.05
    counts: Counter = field(default_factory=Counter)
    _process: object = None
    _pipe: object = None

    def __post_init__(self):
        self._random = random.Random(self.seed)
        PROCESSES.set_forkserver_preload([__name__, "chromadb", "langchain_openai", "scipy.interpolate", "alembic"])

    def play(self, days, posts, ticks_a_day):
        """Each question is open for at least four ticks, and all have resolved by the last."""
        gap = timedelta(days=1) / ticks_a_day
        for number in range(posts):
            self._add(number, timedelta(days=self._random.uniform(0, days - 3)) - 6 * gap, gap)
        self.site.meddle, self.provider.script = self._meddle, self._model
        for _ in range(days * ticks_a_day):
            self.site.clock.sleep(gap.total_seconds())
            self._resolve_due()
            self.tick()

    def calm(self):
        self.site.meddle, self.provider.script = lambda request: None, lambda seen: None

    def tick(self):
        """Its failures, or None if it was killed."""
        if self._process is None:
            self._pipe, theirs = PROCESSES.Pipe()
            self._process = PROCESSES.Process(target=_serve, args=(theirs, self.site.clock, dict(os.environ)))
            self._process.start()
            theirs.close()
        self.counts["ticks"] += 1
        try:
            self._pipe.send(True)
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            assert self._process.exitcode == -signal.SIGKILL
            self._process = None
            self.counts["kills"] += 1
            return None

    def close(self):
        if self._process:
            self._process.kill()
            self._process.join()

    def _add(self, number, opens_in, gap):
        opens_in, open_for = max(opens_in, timedelta(0)), gap * self._random.uniform(5, 6)
        resolves = self.site.clock.now() + opens_in + open_for + timedelta(days=self._random.uniform(0, 2))
        times, title = (
            {"opens_in": opens_in, "open_for": open_for, "resolves": resolves},
            f"Will {_TOPICS[number % 4]} ({number})?",
        )
        match number % 9:
            case 0:
                self.site.add_group(title, ["by spring", "by autumn"], **times)
            case 1:
                self.site.add_conditional(f"Will the bill pass ({number})?", title, **times)
            case 2:
                self.site.add("numeric", f"How much ({number})?", **self._random.choice(_RANGES), **times)
            case 3 | 4 | 5 as kind:
                self.site.add(("discrete", "date", "multiple_choice")[kind - 3], f"What will come ({number})?", **times)
            case _:
                self.site.add("binary", title, **times)

    def _resolve_due(self):
        for asked in self.site.questions.values():
            if not asked.resolution and asked.resolves < self.site.clock.now():
                value = asked.point(self._random.random())
                resolution = {
                    "binary": self._random.choice(["yes", "no"]),
                    "multiple_choice": self._random.choice(asked.options),
                    "numeric": str(value),
                    "discrete": str(round(value)),
                    "date": str(datetime.fromtimestamp(value, UTC)),
                }[asked.type]
                is_untaken = asked.title == "Branch No"
                self.site.resolve(asked, "annulled" if is_untaken else resolution, self._random.uniform(-50, 50))

    def _kill(self):
        if process := self._process:
            process.kill()

    def _meddle(self, request):
        self.counts["requests"] += 1
        if self._random.random() < self.kill_chance / (1 if request.method == "POST" else 10):
            if self._random.random() < 0.7:
                return self._kill
            self._kill()
            return HANG_UP
        if self._random.random() < FAILING:
            self.counts["failed requests"] += 1
            return self._random.choice(_FAULTS)
        return None

    def _model(self, seen):
        if self._random.random() < self.kill_chance / 10:
            self._kill()
        elif self._random.random() < FAILING:
            self.counts["failed model calls"] += 1
            return Raw("overloaded", 503, headers={"retry-after-ms": "1"})
        return None
