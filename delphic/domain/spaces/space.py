"""What every answer space can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import BaseModel

from delphic.domain.scoring import Scored

Answer = dict[str, float]


class AnswerSpace(ABC):
    """`field` is the name under which a turn or a forecast holds an answer."""

    field: ClassVar[str]

    @property
    @abstractmethod
    def wording(self) -> dict[str, Any]:
        """For templates: a `heading` over some `lines` that describe the answers, and what is `wanted` of a model."""

    @property
    @abstractmethod
    def search_terms(self) -> tuple[str, ...]:
        """Words beside the question's own that make a document relevant."""

    @property
    @abstractmethod
    def reply(self) -> type[BaseModel]:
        """The fields in which a model gives its answer."""

    @abstractmethod
    def read(self, reply: Any) -> Answer:
        """The answer in a valid `reply`."""

    @abstractmethod
    def checked(self, given: Any, maker: str) -> Answer:
        """An answer from a node or graph that may be a user's, or an error that names its `maker`."""

    @abstractmethod
    def pool(self, answers: Sequence[Answer], method: str) -> Answer:
        """Several agents' answers as one."""

    @abstractmethod
    def spread(self, answers: Sequence[Answer]) -> float:
        """How far apart the answers are, from 0 to 1."""

    @abstractmethod
    def score(self, answer: Answer, results: Mapping[str, Any]) -> Scored:
        """An answer against what happened."""

    @abstractmethod
    def in_words(self, results: Mapping[str, Any]) -> str:
        """What happened, for people and prompts."""
