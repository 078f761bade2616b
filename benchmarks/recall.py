"""The CPU time of recalling from the memory, with 8 entries in every subcategory.

python -m benchmarks.recall
"""

import tempfile
import time
from statistics import fmean

from benchmarks.scaling import rewriting
from benchmarks.workload import question
from delphic import Question, Settings, Workspace
from delphic.memory.foco.taxonomy import seed_leaves
from delphic.nodes.forecasting.recall import recall
from delphic.runtime.step import Step
from delphic.system import eventloop

LEAVES = [leaf.id for leaf in seed_leaves()]


def milliseconds(step: Step, number: int) -> float:
    asked, versions = Question(question=question(number, documents=0)["question"]), step.workspace.memory.versions()
    filed = versions.taxonomy(versions.head).match(asked).ranked[0]  # As `classify` has just done.
    began = time.process_time()
    update = eventloop.run(recall({"question": asked.without_evidence(), "subcategory": filed}, step))
    assert update["memory_version"] == versions.head
    return 1000 * (time.process_time() - began)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Workspace.open(folder).memory
        for number in range(1, 9):
            store.commit(lambda _, number=number: rewriting(number, LEAVES))
        workspace = Workspace.open(folder)
        steps = [Step(Settings(borrow=borrow, calibrate=False, base_rate=False), workspace) for borrow in (0, 6)]
        times = [[milliseconds(step, number) for step in steps] for number in range(301)]
    without, usual = map(fmean, zip(*times[1:], strict=True))
    print(f"{usual:.2f} ms, or {without:.2f} ms with borrow=0")


if __name__ == "__main__":
    main()
