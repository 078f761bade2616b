"""What every answer space can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel

from delphic.domain.scoring import Scored

if TYPE_CHECKING:
    from delphic.domain.spaces.scale_scores import ScaleScore

# Probabilities by label, or quantiles by level.
Answer = dict[str, Any]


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

    @property
    def simple_reply(self) -> type[BaseModel]:
        """The same for a model that can only pick from a list."""
        return self.reply

    @abstractmethod
    def read(self, reply: Any) -> Answer:
        """The answer in a valid reply of either form."""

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
    def score(self, answer: Answer, results: Mapping[str, Any]) -> "Scored | ScaleScore":
        """An answer against what happened."""

    @abstractmethod
    def score_price(self, prices: Answer | None, results: Mapping[str, Any]) -> Scored | None:
        """The market's own score, if it has one."""

    @abstractmethod
    def headline(self, answer: Answer) -> str:
        """An answer in a few words."""

    @abstractmethod
    def in_words(self, results: Mapping[str, Any]) -> str:
        """What happened, for people and prompts."""
