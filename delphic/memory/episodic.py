"""Episodic memory: agents read what was said, and what happened, on the most similar resolved questions."""

import threading
from datetime import datetime

import numpy as np

from delphic.domain.question import Question
from delphic.memory.base import Memory, Recollection
from delphic.memory.embedder import Vectors
from delphic.memory.lessons import recalled

# The same room as Reflexion's.
_RECALLED = 3


class Episodic(Memory):
    def open(self) -> None:
        self._vectors: dict[str, Vectors] = {}
        self._embedding = threading.Lock()

    def recall(self, question: Question, as_of: datetime | None) -> Recollection:
        known = self.known_lessons()
        if not known:
            return []
        with self._embedding:
            if new := list({lesson["question"] for lesson in known} - self._vectors.keys()):
                self._vectors.update(zip(new, self.embed(new), strict=True))
        [vector] = self.embed([question.question])
        similarity = np.array([self._vectors[lesson["question"]] for lesson in known]) @ vector
        order = np.argsort(-similarity.round(5), kind="stable")
        return [recalled(known[position], "episode") for position in order[:_RECALLED]]
