"""Evidence kept on disk until its question's turn, so that a large backtest never holds it all."""

import pickle
import tempfile
import weakref
from dataclasses import replace
from functools import cached_property
from typing import IO, NamedTuple

import zstandard

from delphic.domain.question import Question
from delphic.domain.resolution import Case

# A run with less evidence than this never touches the disk.
HELD_CHARS = 2_000_000


class _Place(NamedTuple):
    offset: int
    size: int
    chars: int


class EvidenceSpool:
    """One thread uses it at a time: the reader's, and then the event loop's."""

    def __init__(self) -> None:
        self._held = 0
        self._places: dict[str, _Place] = {}

    def keep(self, case: Case) -> Case:
        """The case, without its evidence if there is no more room for it."""
        question = case.question
        self._held += (chars := _chars(question))
        if self._held <= HELD_CHARS or not chars:
            return case
        data = zstandard.compress(pickle.dumps(question.evidence), 1)
        self._places.setdefault(question.id, _Place(self._file.seek(0, 2), len(data), chars))
        self._file.write(data)
        return replace(case, question=question.model_copy(update={"evidence": ()}))

    def whole(self, question: Question) -> Question:
        if question.evidence or not (place := self._places.get(question.id)):
            return question
        self._file.seek(place.offset)
        # Only this process can reach the file, which has no name.
        evidence = pickle.loads(zstandard.decompress(self._file.read(place.size)))
        return question.model_copy(update={"evidence": evidence})

    def chars(self, question: Question) -> int:
        """How much evidence it has."""
        place = self._places.get(question.id)
        return place.chars if place else _chars(question)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def _chars(question: Question) -> int:
    return sum(len(document.title) + len(document.text) for document in question.evidence)
