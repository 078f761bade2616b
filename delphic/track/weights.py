"""What a setup's earlier forecasts add to the cold weights, for each kind of work."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from delphic.domain.pooling import sigmoid
from delphic.domain.question import Question
from delphic.domain.spaces import OneOf, Pair
from delphic.track.cold import CERTAINTY, Term, cold_terms
from delphic.track.known import Opinions, Settled, Trial
from delphic.track.regression import Coefficients, Observation, Traits, effect, fit
from delphic.track.traits import even_odds, horizon

# How far each adjustment of a weight is expected to go.
_WIDTHS = {
    "kind": 0.25,
    "side": 0.2,
    "horizon": 0.1,
    "category": 0.07,
    "subcategory": 0.07,
    "all kinds": 0.05,
    # Luck that the outcomes of one day share, which must not pass for skill or its lack.
    "day": 0.3,
}
_MOST_BORROWED = 0.1
_MAX_WEIGHT = 1.5
# A less trusted signal stays cold until so many questions put its skill so many standard errors above none.
_TRUSTED = 0.1
_PROOF_QUESTIONS = 30
_PROOF_ERRORS = 3.0


@dataclass
class Weights:
    """All fields are plain data, so that a fit can be stored. `sizes` counts the questions behind it, by kind."""

    cold_weights: Mapping[str, float]
    unproven: list[str] = field(default_factory=list)
    coefficients: Coefficients = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        settled: Sequence[Settled],
        setup: str,
        cold_weights: Mapping[str, float],
        kind_of: Callable[[Question], str],
    ) -> Self:
        trials = [trial for case in settled if (trial := case.trials.get(setup)) and "prior" in trial.opinions.said]
        kinds = [kind_of(trial.opinions.question) for trial in trials]
        weights = cls(cold_weights, sizes=dict(Counter(kinds)))
        weights.unproven = weights._unproven(trials)
        rows = []
        for trial, kind in zip(trials, kinds, strict=True):
            for label, terms, row in weights._cold_rows(trial):
                for name in terms:
                    own, borrowed = weights._adjustments(name, terms, trial.opinions, label, kind)
                    pull = _pull(name, terms)
                    row.traits.update((trait, value * pull) for trait, value in (own | borrowed).items())
                if row.traits:
                    row.traits["day", kind, str(trial.results[label].known_at.date())] = 1
                    rows.append(row)
        weights.coefficients = {key: one for key, one in fit(rows, _WIDTHS).items() if not key.startswith("day")}
        return weights

    def terms(self, opinions: Opinions, label: str, kind: str) -> dict[str, Term]:
        """The terms of one outcome, with the weights that they have earned."""
        cold = cold_terms(opinions, label, self.cold_weights)
        earned: dict[str, Term] = {}
        for name, term in cold.items():
            own, borrowed = self._adjustments(name, cold, opinions, label, kind)
            loan = min(max(effect(self.coefficients, borrowed), -_MOST_BORROWED), _MOST_BORROWED)
            weight = term.weight + term.reach * (effect(self.coefficients, own) + loan)
            if name == "price":  # It comes last, and gives up what the others gain.
                weight -= sum(one.weight - cold[other].weight for other, one in earned.items() if other != CERTAINTY)
            # A signal that has been wrong is ignored, not bet against.
            earned[name] = replace(term, weight=min(max(weight, 0.0), _MAX_WEIGHT))
        return earned

    def _adjustments(
        self, name: str, terms: Mapping[str, Term], opinions: Opinions, label: str, kind: str
    ) -> tuple[Traits, Traits]:
        """The traits that move a term's weight: those of this kind of work, and the one that all kinds share."""
        term, question, priced = terms[name], opinions.question, "price" in terms
        if not term.reach or term.signal in self.unproven:
            return {}, {}
        work = f"{name}, {priced}, {opinions.researched}, {isinstance(question.choices, Pair)}"
        borrowed: Traits = {("all kinds", work, ""): 1}
        # A price already holds most of what a base rate knows, and is seldom far from calibrated.
        if priced and name in ("prior", "price"):
            return {}, borrowed
        own: Traits = {("kind", work, kind): 1}
        if span := horizon(question, label, opinions.as_of.date()):
            own["horizon", work, kind] = min(max(span, -2), 2)
        if name == "panel" and term.log_odds > 0 and len(question.choices.scored) == 1:
            own["side", work, kind] = 1
        if opinions.subcategory and name != "prior":
            own["category", work, f"{kind}, {opinions.subcategory.partition('/')[0]}"] = 1
            own["subcategory", work, f"{kind}, {opinions.subcategory}"] = 1
        return own, borrowed

    def _cold_rows(self, trial: Trial) -> Iterator[tuple[str, dict[str, Term], Observation]]:
        space = trial.opinions.question.choices
        labels = [label for label in space.scored if label in trial.results]
        for label in labels:
            terms = cold_terms(trial.opinions, label, self.cold_weights)
            # The rungs of a ladder rise and fall together, so they share one question's worth of evidence.
            share = 1 if isinstance(space, OneOf) else 1 / len(labels)
            happened = bool(trial.results[label].happened)
            yield label, terms, Observation({}, happened, even_odds(space) + total(terms), share)

    def _unproven(self, trials: Iterable[Trial]) -> list[str]:
        """A score test, a question at a time: did outcomes land on the side that the signal pulled towards?"""
        scores: dict[str, list[float]] = {name: [] for name, cold in self.cold_weights.items() if cold < _TRUSTED}
        for trial in (one for one in trials if scores.keys() & one.opinions.said.keys()):
            of_question: dict[str, float] = defaultdict(float)
            for _, terms, row in self._cold_rows(trial):
                for name in scores.keys() & terms.keys():
                    of_question[name] += row.weight * (row.happened - sigmoid(row.offset)) * _pull(name, terms)
            for name, score in of_question.items():
                scores[name].append(score)
        return [
            name
            for name, some in scores.items()
            if len(some) < _PROOF_QUESTIONS or sum(some) <= _PROOF_ERRORS * math.hypot(*some)
        ]


def total(terms: Mapping[str, Term]) -> float:
    return sum(term.weight * term.log_odds for term in terms.values())


def _pull(name: str, terms: Mapping[str, Term]) -> float:
    """How far the sum moves when the record adds 1 to this weight."""
    term, price = terms[name], terms.get("price")
    return term.reach * (term.log_odds - (price.log_odds if price and name not in ("price", CERTAINTY) else 0))
