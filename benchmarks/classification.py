"""How well questions are filed under the seed taxonomy, and how many need no model call.

    python benchmarks/classification.py DATA_FOLDER [--model SPEC] [--misses]

The labels are model-labelled, and classification_labels.json says how its questions were drawn.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

from delphic.domain.errors import DelphicError
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.memory.foco.taxonomy import CANDIDATES, Match, Taxonomy, seed_leaves
from delphic.nodes.forecasting.classify import choose_leaf
from delphic.runtime.step import Step
from delphic.runtime.workspace import Workspace
from delphic.sources.files import read_questions
from delphic.system import eventloop

LABELS = Path(__file__).with_name("classification_labels.json")
NO_LEAF = "none"


class Filed(NamedTuple):
    question: Question
    label: str
    match: Match
    seconds: float
    chosen: str | None = None

    @property
    def right(self) -> bool:
        """Embeddings always name a leaf, so they miss every question that has none."""
        return self.match.ranked[0] == self.label

    @property
    def answer(self) -> str:
        return self.chosen or self.match.ranked[0]


def file_questions(taxonomy: Taxonomy, path: Path, labels: dict[str, str]) -> list[Filed]:
    questions = {case.question.id: case.question for case in read_questions(path).cases}
    if missing := labels.keys() - questions.keys():
        raise SystemExit(f"{path} lacks {len(missing)} labelled questions, such as {min(missing)}.")
    filed = []
    for question_id, label in labels.items():
        start = process_time()
        match = taxonomy.match(questions[question_id])
        filed.append(Filed(questions[question_id], label, match, process_time() - start))
    return filed


def put_to_model(one: Filed, taxonomy: Taxonomy, step: Step) -> Filed:
    if one.match.clear:
        return one
    try:
        return one._replace(chosen=eventloop.run(choose_leaf(one.question, taxonomy, one.match, step)) or NO_LEAF)
    except DelphicError as error:
        raise SystemExit(f"The model did not file {one.question.id}: {error}") from error


def share(hits: Sequence[bool]) -> str:
    return f"{sum(hits) / len(hits):.1%} ({sum(hits)}/{len(hits)})" if hits else "-"


def figures(filed: Sequence[Filed], model: str | None) -> dict[str, str]:
    unclear = [one for one in filed if not one.match.clear]
    with_model = {
        "Model right when unclear": share([one.answer == one.label for one in unclear]),
        "Right with the model": share([one.answer == one.label for one in filed]),
    }
    return {
        "Top-1": share([one.right for one in filed]),
        "Clear": share([one.match.clear for one in filed]),
        "Right when clear": share([one.right for one in filed if one.match.clear]),
        f"In top {CANDIDATES} when unclear and a leaf fits": share(
            [one.label in one.match.ranked[:CANDIDATES] for one in unclear if one.label != NO_LEAF]
        ),
        **(with_model if model else {}),
        "Median CPU ms": f"{1000 * median(one.seconds for one in filed):.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the four data sets")
    parser.add_argument("--model", metavar="SPEC", help="also put the unclear questions to this model")
    parser.add_argument("--misses", action="store_true", help="also list the questions that were filed wrongly")
    arguments = parser.parse_args()

    taxonomy = Taxonomy(seed_leaves())
    labels = json.loads(LABELS.read_text(encoding="utf-8"))["labels"]
    by_set = {name: file_questions(taxonomy, arguments.data / name, labels[name]) for name in labels}
    if arguments.model:
        with TemporaryDirectory() as folder:
            step = Step(Settings(model=arguments.model), Workspace.open(folder))
            by_set = {name: [put_to_model(one, taxonomy, step) for one in filed] for name, filed in by_set.items()}
    everything = [one for filed in by_set.values() for one in filed]

    columns = list(figures(everything, arguments.model))
    print("| Data |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for name, filed in (by_set | {"All": everything}).items():
        print(f"| {name} |", " | ".join(figures(filed, arguments.model).values()), "|")
    for one in everything:
        if arguments.misses and one.answer != one.label:
            verdict = "clear" if one.match.clear else "unclear"
            print(f"{one.question.question[:80]!r}: {one.label}, filed under {one.answer} ({verdict})")


if __name__ == "__main__":
    main()
