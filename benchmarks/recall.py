"""The `recall` node with 200 subcategories of 50 versions each.

python -m benchmarks.recall
"""

import random
import tempfile
import time
from datetime import timedelta
from statistics import median, quantiles

from benchmarks.scaling import rewriting
from delphic import Question, Settings, Workspace
from delphic.nodes.forecasting.recall import recall
from delphic.runtime.step import Step
from delphic.system import eventloop

LEAVES = [f"category{number // 10}/leaf{number}" for number in range(200)]
VERSIONS = [rewriting(number, LEAVES) for number in range(1, 51)]


def milliseconds(step: Step, chance: random.Random) -> float:
    version = chance.choice(VERSIONS)
    question = Question(question="Will it?", as_of=version.as_of + timedelta(hours=1))
    began = time.perf_counter()
    update = eventloop.run(
        recall({"question": question.without_evidence(), "subcategory": chance.choice(LEAVES)}, step)
    )
    assert update["memory_version"] == version.number
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Workspace.open(folder).memory
        for version in VERSIONS:
            store.commit(lambda _, version=version: version)
        step, chance = Step(Settings(), Workspace.open(folder)), random.Random(0)
        first, *rest = (milliseconds(step, chance) for _ in range(1001))
    print(
        f"First: {first:.0f} ms. Then median {median(rest):.2f} ms, 99th percentile {quantiles(rest, n=100)[98]:.2f} ms"
    )


if __name__ == "__main__":
    main()
