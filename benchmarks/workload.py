"""Invented questions, a loopback provider and a stopwatch, for the other benchmarks."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from tests.support.provider import Provider, Raw, Seen, usual_reply

DELPHIC = [sys.executable, "-m", "delphic"]
_FORMS = (
    "Will {0} FC beat {1} United on {day}?",
    "Will the price of {0}coin be above ${number} on {day}?",
    "Will {0} Corp beat its quarterly earnings estimate?",
    "Will {0} {1} resign as prime minister before {day}?",
    "Will the {0} bridge to {1} open before {day}?",
    "Will {0} and {1} share the prize for the heaviest marrow?",
)
_random = random.Random(0)
_WORDS = ["".join(_random.choices("etaoinshrdlu", k=_random.randint(2, 9))) for _ in range(5000)]
_ZIPF = [1 / rank for rank in range(1, len(_WORDS) + 1)]
_SENTENCES = [" ".join(_random.choices(_WORDS, _ZIPF, k=15)).capitalize() + "." for _ in range(3000)]


def prose(seed: object, sentences: int) -> str:
    """About 100 characters a sentence."""
    return " ".join(random.Random(str(seed)).choices(_SENTENCES, k=sentences))


def question(number: int, documents: int = 12, days: int = 28) -> dict[str, Any]:
    """A resolved question whose documents are about 1 KB each."""
    chance = random.Random(number)
    as_of = date(2026, 1, 1) + timedelta(days=chance.randrange(days))
    names = [word.capitalize() + "ia" for word in chance.sample(_WORDS, 2)]
    return {
        "id": f"q{number}",
        "question": chance.choice(_FORMS).format(*names, day=as_of + timedelta(days=2), number=100 + number),
        "description": prose(number, 3),
        "as_of": str(as_of),
        "market": round(chance.uniform(0.05, 0.95), 2),
        "evidence": [
            {"id": f"d{n}", "title": chance.choice(names), "text": prose((number, n), 10)} for n in range(documents)
        ],
        "outcome": chance.random() < 0.35,
        "resolved_on": str(as_of + timedelta(days=2)),
    }


def live(row: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in row.items() if key not in ("as_of", "outcome", "resolved_on")}


def disagreeing(seen: Seen) -> Any:
    """A panel that never agrees, so that every round runs. The peer asks for prose, and then has it parsed."""
    if seen.purpose == "prose":
        parsing = "prediction_in_decimal" in seen.prompt
        return Raw('{"prediction_in_decimal": 0.4}' if parsing else f"{prose(len(seen.prompt), 6)} Probability: 40%")
    if seen.purpose != "forecast" or "probability" not in seen.schema["properties"]:
        return None
    reply = usual_reply(seen)
    lean = int(seen.documents[-1][1:]) / 14 if seen.documents and seen.documents[-1][1:].isdigit() else 0.5
    return reply | {"rationale": prose(len(seen.prompt), 6), "probability": round(lean % 1, 3)}


@dataclass(frozen=True)
class Timed:
    began: float
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


@contextmanager
def bench(latency: float = 0.0, keep: bool = True) -> Iterator[tuple[Provider, Path]]:
    """A provider and an empty data folder, named in the environment of every command that is started."""
    provider = Provider(latency, keep)
    provider.script = disagreeing
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(OPENAI_API_KEY="unused", OPENAI_BASE_URL=f"{provider.url}/v1", DELPHIC_HOME=f"{folder}/home")
        yield provider, Path(folder)
    provider.close()


def first_request(provider: Provider, *command: object) -> float:
    """Seconds from the start of a command to its first call of the model."""
    provider.seen = []
    began = timed(*command).began
    return provider.seen[0].began - began


def timed(*command: object, statuses: tuple[int, ...] = (0,)) -> Timed:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            raise SystemExit(f"{command} failed:\n{errors.read()[-2000:]}")
        return Timed(began, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())
