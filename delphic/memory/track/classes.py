"""Base rates."""

from delphic.forecast import BaseRate
from delphic.memory.track.history import Settled
from delphic.question import Question


class ReferenceClasses:
    def __init__(self, settled: list[Settled]) -> None:
        self._by_source: dict[str, list[bool]] = {}
        for case in settled:
            if case.question.is_binary or not case.question.exclusive:
                known = case.resolution.known()
                results = self._by_source.setdefault(case.question.source, [])
                results += [known[label] for label in case.question.scored_outcomes if label in known]

    def base_rate(self, question: Question, subcategory: str | None) -> BaseRate:
        results = self._by_source.get(question.source, [])
        rate = (sum(results) + 2) / (len(results) + 4)
        if question.exclusive and not question.is_binary:
            probabilities = dict.fromkeys(question.outcomes, 1 / len(question.outcomes))
        else:
            probabilities = {one: rate if one in question.scored_outcomes else 1 - rate for one in question.outcomes}
        return BaseRate(probabilities=probabilities, sample_size=len(results), nearest=[])
