"""Lists of outcomes, each to be given a probability."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from numbers import Real
from statistics import fmean
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, Field, create_model

from delphic.domain.errors import ForecastError, InputError
from delphic.domain.pooling import EPSILON, POOLS, clipped, normalised
from delphic.domain.scoring import Scored, brier
from delphic.domain.spaces.order import Ladder, in_order, ladders, word_before_blank
from delphic.domain.spaces.space import Answer, AnswerSpace

_Probability = Annotated[float, Field(ge=0, le=1, strict=True)]
_UNSAFE_IN_A_KEY = re.compile(r'["\\\x00-\x1f]')
# However the firm outcomes of a list add up, the others keep this much between them.
_LEAST_LEFT = 0.01
_IN_A_HEADLINE = 3


@dataclass(frozen=True)
class Choices(AnswerSpace):
    """What all lists share. An answer is a probability for each label."""

    labels: tuple[str, ...]

    field: ClassVar[str] = "probabilities"
    _heading: ClassVar[str]

    @property
    def scored(self) -> tuple[str, ...]:
        """The labels that carry information."""
        return self.labels

    @property
    def wording(self) -> dict[str, Any]:
        return {"heading": self._heading, "lines": self.labels, "wanted": "a probability for every outcome"}

    @property
    def search_terms(self) -> tuple[str, ...]:
        return self.labels

    @cached_property
    def reply(self) -> type[BaseModel]:
        """A field for each label, so that none can be missed or repeated. Strict schemas refuse some characters."""
        keys = [_UNSAFE_IN_A_KEY.sub(" ", label) for label in self.labels]
        if len(set(keys)) < len(keys):
            keys = [f"{number}. {key}" for number, key in enumerate(keys, 1)]
        fields: dict[str, Any] = {f"outcome_{at}": (_Probability, Field(alias=key)) for at, key in enumerate(keys)}
        each = create_model("probabilities", **fields)
        return create_model("answer", probabilities=(Annotated[each, AfterValidator(self._possible)], ...))

    def read(self, reply: Any) -> Answer:
        return self.completed(dict(zip(self.labels, vars(reply.probabilities).values(), strict=True)))

    def checked(self, given: Any, maker: str) -> Answer:
        try:
            answer = self._plainly_meant(given)
        except (KeyError, TypeError, ValueError, IndexError):
            raise ForecastError(f"{maker} must give a probability for each outcome, keyed by its label.") from None
        if not all(0 <= probability <= 1 for probability in answer.values()) or not self._can_happen(answer):
            raise ForecastError(f"{maker} gave numbers that are not probabilities: {answer}")
        return self.completed(answer)

    def pool(self, answers: Sequence[Answer], method: str) -> Answer:
        pooled = {label: clipped(POOLS[method]([one[label] for one in answers])) for label in self.labels}
        return self.ordered(self.completed(pooled))

    def spread(self, answers: Sequence[Answer]) -> float:
        """The widest disagreement of two answers: on one outcome, or as the share of probability placed otherwise."""
        widest = 0.0
        for one, other in combinations(answers, 2):
            gaps = [abs(one[label] - other[label]) for label in self.labels]
            placed = max(1, (sum(one.values()) + sum(other.values())) / 2)
            widest = max(widest, *gaps, sum(gaps) / 2 / placed)
        return round(float(widest), 9)

    def ordered(self, answer: Answer, *, firm: Mapping[str, float] | None = None) -> Answer:
        """With no outcome likelier than one that it implies. `firm` says how far, up to 1, some are to be trusted."""
        return answer

    def completed(self, parts: Answer, *, firm: Mapping[str, object] | None = None) -> Answer:
        """A whole answer from probabilities that were found one by one, for at least the scored labels.

        Where they must be scaled, the `firm` labels (those with a price, say) give way last.
        """
        return {label: parts[label] for label in self.labels}

    def results(self, happened: Mapping[str, bool]) -> dict[str, bool]:
        """All that follows from what a user said of some labels."""
        return dict(happened)

    def score(self, answer: Answer, results: Mapping[str, bool]) -> Scored:
        pairs = [(answer[label], results[label]) for label in self.scored if label in results]
        given = self._given_to_winner(answer, results) or [p if happened else 1 - p for p, happened in pairs]
        log_score = -fmean(math.log(max(probability, EPSILON)) for probability in given)
        return Scored(brier(answer, results), log_score, self._accuracy(answer, results), pairs)

    def score_price(self, prices: Answer | None, results: Mapping[str, bool]) -> Scored | None:
        """The market's own score, if it priced every outcome that resolved."""
        if not results or not prices or not results.keys() <= prices.keys():
            return None
        return self.score(dict.fromkeys(self.labels, 0.0) | prices, results)

    def headline(self, answer: Answer) -> str:
        likeliest = sorted(self.scored, key=lambda label: -answer[label])[:_IN_A_HEADLINE]
        more = ", ..." if len(self.scored) > _IN_A_HEADLINE else ""
        return ", ".join(f"{label} {answer[label]:.1%}" for label in likeliest) + more

    def in_words(self, results: Mapping[str, bool]) -> str:
        return "; ".join(f"{label}: {'yes' if happened else 'no'}" for label, happened in results.items())

    def _plainly_meant(self, given: Any) -> Answer:
        return {label: float(given[label]) for label in self.labels}

    def _can_happen(self, answer: Answer) -> bool:
        return True

    def _possible(self, each: Any) -> Any:
        if not self._can_happen(vars(each)):
            raise ValueError("one outcome will happen, so the probabilities must add up to 1")
        return each

    def _given_to_winner(self, answer: Answer, results: Mapping[str, bool]) -> list[float]:
        return []

    def _accuracy(self, answer: Answer, results: Mapping[str, bool]) -> float:
        return fmean((answer[label] > 0.5) == happened for label, happened in results.items())


@dataclass(frozen=True)
class AnyOf(Choices):
    """Any number of the outcomes may happen, and they may resolve apart. `lead_in` is a word such as "by"."""

    lead_in: str = ""

    _heading = "Outcomes, of which any number may happen, so each is judged by itself"

    def ordered(self, answer: Answer, *, firm: Mapping[str, float] | None = None) -> Answer:
        for ladder in self._ladders:
            answer = answer | in_order(answer, ladder, firm or {})
        return answer

    @cached_property
    def _ladders(self) -> list[Ladder]:
        return ladders(self.labels, self.lead_in)


class OneOf(Choices):
    """Exactly one outcome happens, so an answer sums to 1."""

    _heading = "Outcomes, of which exactly one will happen"

    def completed(self, parts: Answer, *, firm: Mapping[str, object] | None = None) -> Answer:
        whole = super().completed(parts)
        if firm and (loose := sum(value for label, value in whole.items() if label not in firm)):
            left = max(1 - sum(value for label, value in whole.items() if label in firm), _LEAST_LEFT)
            whole = {label: value if label in firm else value * left / loose for label, value in whole.items()}
        return whole if math.isclose(sum(whole.values()), 1, rel_tol=1e-11) else normalised(whole)

    def results(self, happened: Mapping[str, bool]) -> dict[str, bool]:
        if sum(happened.values()) != 1:
            raise InputError(f"exactly one outcome of an exclusive list happens, not {sum(happened.values())}")
        return dict.fromkeys(self.labels, False) | dict(happened)

    def in_words(self, results: Mapping[str, bool]) -> str:
        return ", ".join(label for label, happened in results.items() if happened) or "none of the outcomes"

    def _plainly_meant(self, given: Any) -> Answer:
        answer = super()._plainly_meant(given)
        in_percent = math.isclose(sum(answer.values()), 100, abs_tol=1) and max(answer.values()) > 1
        return {label: value / 100 for label, value in answer.items()} if in_percent else answer

    def _can_happen(self, answer: Answer) -> bool:
        return any(answer.values())

    def _given_to_winner(self, answer: Answer, results: Mapping[str, bool]) -> list[float]:
        return [answer[label] for label, happened in results.items() if happened]

    def _accuracy(self, answer: Answer, results: Mapping[str, bool]) -> float:
        # A tie goes to No, or to the first label, as the rule p > 0.5 has it.
        scored = set(self.scored)
        return float(results.get(max(sorted(self.labels, key=scored.__contains__), key=answer.__getitem__), False))


class _OneProbability(BaseModel):
    probability: _Probability


class Pair(OneOf):
    """One of two outcomes, such as Yes and No. One probability says it all."""

    @property
    def asked(self) -> str:
        """Yes, or else the first label."""
        return self.labels[self.labels[1].casefold() == "yes"]

    @property
    def scored(self) -> tuple[str, ...]:
        return (self.asked,)

    @property
    def wording(self) -> dict[str, Any]:
        return super().wording | {"wanted": f'the probability of "{self.asked}"'}

    @property
    def search_terms(self) -> tuple[str, ...]:
        return () if "Yes" in self.labels else self.labels

    @cached_property
    def reply(self) -> type[BaseModel]:
        return _OneProbability

    def read(self, reply: Any) -> Answer:
        return self.either(reply.probability)

    def either(self, probability: float) -> Answer:
        """Both probabilities, from that of the label that is asked about."""
        return self._both({self.asked: probability})

    def completed(self, parts: Answer, *, firm: Mapping[str, object] | None = None) -> Answer:
        return super().completed(self._both(parts), firm=firm)

    def _both(self, parts: Answer) -> Answer:
        rest = round(1 - sum(parts.values()), 12)
        return {label: parts.get(label, rest) for label in self.labels}

    def _plainly_meant(self, given: Any) -> Answer:
        if isinstance(given, Real):
            return self.either(float(given))
        if isinstance(given, Mapping) and len(given) == 1 and given.keys() <= set(self.labels):
            return self._both({label: float(value) for label, value in given.items()})
        return super()._plainly_meant(given)


def choices(labels: tuple[str, ...], exclusive: bool, question: str = "") -> Choices:
    """The `question` tells whether bare dates or numbers form a ladder."""
    return _choices(labels, exclusive, "" if exclusive else word_before_blank(question))


@lru_cache(maxsize=1024)  # A space keeps its reply model, which is slow to build.
def _choices(labels: tuple[str, ...], exclusive: bool, lead_in: str) -> Choices:
    return (Pair if len(labels) == 2 else OneOf)(labels) if exclusive else AnyOf(labels, lead_in)
