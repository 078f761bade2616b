"""How well questions are filed under the seed taxonomy, and how many need no model call.

    python benchmarks/classification.py DATA_FOLDER [--misses]

The labels are model-labelled, and classification_labels.json says how its questions were drawn.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from time import process_time
from typing import NamedTuple

from delphic.memory.taxonomy import Match, Taxonomy, seed_leaves
from delphic.question import Question
from delphic.sources.files import read_questions

LABELS = Path(__file__).with_name("classification_labels.json")
NO_LEAF = "none"
SHORTLIST = 5


class Filed(NamedTuple):
    question: Question
    label: str
    match: Match
    seconds: float

    @property
    def right(self) -> bool:
        """Embeddings always name a leaf, so they miss every question that has none."""
        return self.match.ranked[0] == self.label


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


def share(hits: Sequence[bool]) -> str:
    return f"{sum(hits) / len(hits):.1%} ({sum(hits)}/{len(hits)})" if hits else "-"


def figures(filed: Sequence[Filed]) -> dict[str, str]:
    unclear = [one for one in filed if not one.match.clear]
    return {
        "Top-1": share([one.right for one in filed]),
        "Clear": share([one.match.clear for one in filed]),
        "Right when clear": share([one.right for one in filed if one.match.clear]),
        "In top 5 when unclear and a leaf fits": share(
            [one.label in one.match.ranked[:SHORTLIST] for one in unclear if one.label != NO_LEAF]
        ),
        "Median CPU ms": f"{1000 * median(one.seconds for one in filed):.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the four data sets")
    parser.add_argument("--misses", action="store_true", help="also list the questions that were filed wrongly")
    arguments = parser.parse_args()

    taxonomy = Taxonomy(seed_leaves())
    labels = json.loads(LABELS.read_text(encoding="utf-8"))["labels"]
    by_set = {name: file_questions(taxonomy, arguments.data / name, labels[name]) for name in labels}
    everything = [one for filed in by_set.values() for one in filed]

    columns = list(figures(everything))
    print("| Data |", " | ".join(columns), "|\n|---|" + "---|" * len(columns))
    for name, filed in (by_set | {"All": everything}).items():
        print(f"| {name} |", " | ".join(figures(filed).values()), "|")
    for one in everything:
        if arguments.misses and not one.right:
            verdict = "clear" if one.match.clear else "unclear"
            print(f"{one.question.question[:80]!r}: {one.label}, filed under {one.match.ranked[0]} ({verdict})")


if __name__ == "__main__":
    main()
