"""The blend: log odds are a weighted sum of those of the prior, the price and the panel.

The price, or without one the prior, is the anchor. Each other ingredient pulls away from it, and the strength of a pull
is a cold start plus whatever the setup's own earlier forecasts support.
"""

import math
from collections.abc import Iterable
from typing import Literal

from delphic.domain.forecast import Blend, Ingredient
from delphic.domain.pooling import logit, normalised, sigmoid
from delphic.domain.question import Probabilities, Question
from delphic.track.known import Opinions, Settled, Trial
from delphic.track.regression import Observation, Regression, Sample, Traits, short_of_certain
from delphic.track.traits import is_yes_no

Name = Literal["prior", "price", "panel"]

# The panel's weight before any record, by anchor.
_COLD_HOSTED = {"prior": 0.55, "price": 0.15}
_COLD_EMBEDDED = {"prior": 0.02, "price": 0.005}
# Language models lean to Yes, so a pull towards Yes starts this much weaker and one towards No this much stronger.
_COLD_LEAN = 0.1
# How far each adjustment of a weight is expected to go.
_WIDTHS = {
    "price": 0.05,
    "prior": 0.05,
    "panel": 0.15,
    "lean": 0.1,
    "disagreement": 0.2,
    "category": 0.07,
    "subcategory": 0.07,
    # Luck that the outcomes of one day share, which must not pass for skill or its lack.
    "day": 0.3,
}
# A panel's 0 or 1 is taken as this far from certain.
_PANEL_DOUBT = 0.01
# The embedded model keeps its cold start until this many questions put its skill this many standard errors above none.
_PROOF_QUESTIONS = 30
_PROOF_ERRORS = 3.0


class Weights:
    """The weights that one setup has earned."""

    def __init__(self, settled: list[Settled], setup: str, *, embedded: bool) -> None:
        self._embedded = embedded
        trials = [case for case in settled if setup in case.trials]
        self._record_size = len(trials)
        samples = [self._sample(case, case.trials[setup]) for case in trials]
        self._regression = Regression(samples if not embedded or _shows_skill(samples) else [], _WIDTHS, firmness=6)

    def blend(self, question: Question, opinions: Opinions) -> tuple[Probabilities, Blend]:
        anchors = {label: _anchor(opinions, label) for label in question.outcomes}
        weights = {anchor: self._weights(question, opinions, anchor) for anchor in set(anchors.values())}
        blended = {}
        for label, anchor in anchors.items():
            log_odds = _log_odds(question, opinions, label)
            blended[label] = short_of_certain(sum(weight * log_odds[name] for name, weight in weights[anchor].items()))
        given = {"prior": opinions.prior, "price": opinions.price, "panel": opinions.panel or {}}
        ingredients = [
            Ingredient(name=name, probabilities=given[name], weight=weight)
            for name, weight in weights["price" if opinions.price else "prior"].items()
        ]
        final = _summing_to_one(blended, opinions.price) if question.exclusive else blended
        return final, Blend(ingredients=ingredients, record_size=self._record_size)

    def _weights(self, question: Question, opinions: Opinions, anchor: Name) -> dict[Name, float]:
        weights = {
            name: cold + self._regression.effect(traits)[0]
            for name, (cold, traits) in self._pulls(question, opinions, anchor).items()
        }
        # An ingredient that has been wrong is ignored, not bet against.
        pulls = {name: max(0.0, weight) for name, weight in weights.items() if name != anchor}
        return weights | pulls | {anchor: weights[anchor] - sum(pulls.values())}

    def _pulls(self, question: Question, opinions: Opinions, anchor: Name) -> dict[Name, tuple[float, Traits]]:
        """Each ingredient's cold start, and the traits that adjust it. The anchor's is the sum of all weights."""
        # The prior is not recalibrated: it is refitted as the record grows, so its old errors say little of it now.
        pulls: dict[Name, tuple[float, Traits]] = {"prior": (1.0, {})}
        if anchor == "price":
            pulls = {"prior": (0.0, {("prior", anchor, ""): 1}), "price": (1.0, {("price", anchor, ""): 1})}
        if opinions.panel:
            cold = (_COLD_EMBEDDED if self._embedded else _COLD_HOSTED)[anchor]
            traits: Traits = {("panel", anchor, ""): 1, ("disagreement", anchor, ""): opinions.disagreement}
            if opinions.subcategory:
                traits["category", anchor, opinions.subcategory.partition("/")[0]] = 1
                traits["subcategory", anchor, opinions.subcategory] = 1
            if anchor == "prior" and is_yes_no(question) and not self._embedded:
                [yes] = question.scored_outcomes
                traits["lean", anchor, ""] = lean = 1 if opinions.panel[yes] > opinions.prior[yes] else -1
                cold -= _COLD_LEAN * lean
            pulls["panel"] = cold, traits
        return pulls

    def _sample(self, case: Settled, trial: Trial) -> Sample:
        question, opinions = case.question, trial.opinions
        labels = [label for label in question.scored_outcomes if label in trial.happened]
        rows = []
        for label in labels:
            anchor, log_odds = _anchor(opinions, label), _log_odds(question, opinions, label)
            offset = 0.0
            day = case.resolution.results[label].known_at.date()
            adjustments: Traits = {("day", question.source, day): 1}
            for name, (cold, traits) in self._pulls(question, opinions, anchor).items():
                pull = log_odds[name] - (0 if name == anchor else log_odds[anchor])
                offset += cold * pull
                adjustments |= {trait: value * pull for trait, value in traits.items()}
            # The rungs of a ladder rise and fall together, so they share one question's worth of evidence.
            rows.append(
                Observation(adjustments, trial.happened[label], offset, 1 if question.exclusive else 1 / len(labels))
            )
        return Sample({}, rows)


def _anchor(opinions: Opinions, label: str) -> Name:
    return "price" if label in opinions.price else "prior"


def _log_odds(question: Question, opinions: Opinions, label: str) -> dict[Name, float]:
    log_odds: dict[Name, float] = {"prior": logit(opinions.prior[label])}
    if label in opinions.price:
        log_odds["price"] = logit(opinions.price[label])
    if opinions.panel:
        floor = 2 * _PANEL_DOUBT / len(question.outcomes) if question.exclusive else _PANEL_DOUBT
        log_odds["panel"] = logit(min(max(opinions.panel[label], floor), 1 - _PANEL_DOUBT))
    return log_odds


def _summing_to_one(blended: Probabilities, price: Probabilities) -> Probabilities:
    """Outcomes without a price share what the priced ones leave."""
    unpriced = sum(value for label, value in blended.items() if label not in price)
    left = max(1 - sum(value for label, value in blended.items() if label in price), _PANEL_DOUBT)
    return normalised({label: value if label in price else value * left / unpriced for label, value in blended.items()})


def _shows_skill(samples: Iterable[Sample]) -> bool:
    """A score test, a question at a time: did outcomes land on the side that the panel pulled towards?"""
    scores = [
        sum(
            row.weight * (row.happened - sigmoid(row.offset)) * pull
            for row in sample.rows
            for (kind, _, _), pull in row.traits.items()
            if kind == "panel"
        )
        for sample in samples
    ]
    return len(scores) >= _PROOF_QUESTIONS and sum(scores) > _PROOF_ERRORS * math.hypot(*scores)
