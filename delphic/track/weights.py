"""The blend: log odds are a weighted sum of those of the signals.

The price, or without one the prior, is the anchor. Each other signal pulls away from it, and its pull is a cold start
plus whatever the setup's own earlier forecasts support.
"""

import math
from collections.abc import Iterable, Mapping

from delphic.domain.forecast import Blend, Ingredient
from delphic.domain.pooling import clipped, logit, sigmoid
from delphic.domain.question import Probabilities, Question
from delphic.domain.spaces import OneOf
from delphic.track.known import Opinions, Settled
from delphic.track.regression import Observation, Regression, Traits
from delphic.track.traits import is_yes_no

# The weight of a fully trusted signal before any record, by anchor.
_COLD = {"prior": 0.55, "price": 0.15}
# Language models lean to Yes, so a pull towards Yes starts this much weaker and one towards No this much stronger.
_COLD_LEAN = 0.1
# How far each adjustment of a weight is expected to go.
_WIDTHS = {
    "anchor": 0.05,
    "signal": 0.15,
    "lean": 0.1,
    "disagreement": 0.2,
    "category": 0.07,
    "subcategory": 0.07,
    # Luck that the outcomes of one day share, which must not pass for skill or its lack.
    "day": 0.3,
}
# A signal's 0 or 1 is taken as this far from certain, unless it can be an anchor.
_DOUBT = 0.01
# A less trusted signal keeps its cold start until so many questions put its skill so many standard errors above none.
_TRUSTED = 0.1
_PROOF_QUESTIONS = 30
_PROOF_ERRORS = 3.0


class Weights:
    """The weights that the signals of one setup have earned. `cold` holds the cold weight of each."""

    def __init__(self, settled: list[Settled], setup: str, cold: Mapping[str, float]) -> None:
        self._cold = cold
        trials = [case for case in settled if setup in case.trials]
        self._record_size = len(trials)
        self._unproven: set[str] = set()
        samples = [self._rows(case, setup) for case in trials]
        self._unproven = {name for name, weight in cold.items() if weight < _TRUSTED and not _has_skill(name, samples)}
        rows = (row for case in trials for row in self._rows(case, setup))
        self._regression = Regression(rows, _WIDTHS, firmness=6)

    def blend(self, question: Question, opinions: Opinions) -> tuple[Probabilities, Blend]:
        anchors = {label: _anchor(opinions, label) for label in question.outcomes}
        weights = {anchor: self._weights(question, opinions, anchor) for anchor in set(anchors.values())}
        blended = {}
        for label, anchor in anchors.items():
            log_odds = _log_odds(question, opinions, label)
            blended[label] = clipped(sigmoid(sum(weight * log_odds[name] for name, weight in weights[anchor].items())))
        said = opinions.said
        ingredients = [
            Ingredient(name=name, probabilities=said[name].probabilities, weight=weight, strength=said[name].strength)
            for name, weight in weights["price" if "price" in said else "prior"].items()
        ]
        final = question.space.completed(blended, firm=question.market)
        return final, Blend(ingredients=ingredients, record_size=self._record_size)

    def _weights(self, question: Question, opinions: Opinions, anchor: str) -> dict[str, float]:
        weights = {
            name: (cold + self._regression.effect(traits)[0]) * opinions.said[name].strength
            for name, (cold, traits) in self._pulls(question, opinions, anchor).items()
        }
        # A signal that has been wrong is ignored, not bet against.
        pulls = {name: max(0.0, weight) for name, weight in weights.items() if name != anchor}
        return weights | pulls | {anchor: weights[anchor] - sum(pulls.values())}

    def _pulls(self, question: Question, opinions: Opinions, anchor: str) -> dict[str, tuple[float, Traits]]:
        """Each signal's cold start, and the traits that adjust it. The anchor's is the sum of all weights."""
        # The prior is not recalibrated: it is refitted as the record grows, so its old errors say little of it now.
        pulls: dict[str, tuple[float, Traits]] = {"prior": (1.0, {})}
        if anchor == "price":
            pulls = {"prior": (0.0, {("anchor", "prior", ""): 1}), "price": (1.0, {("anchor", "price", ""): 1})}
        for name in (name for name in opinions.said if name in self._cold and name not in _COLD):
            cold, group = self._cold[name] * _COLD[anchor], (name, anchor)
            traits: Traits = {("signal", group, ""): 1}
            if opinions.subcategory:
                traits["category", group, opinions.subcategory.partition("/")[0]] = 1
                traits["subcategory", group, opinions.subcategory] = 1
            if name == "panel":
                traits["disagreement", group, ""] = opinions.disagreement
                if anchor == "prior" and is_yes_no(question.space):
                    log_odds = _log_odds(question, opinions, question.space.scored[0])
                    traits["lean", group, ""] = lean = 1 if log_odds[name] > log_odds[anchor] else -1
                    cold -= self._cold[name] * _COLD_LEAN * lean
            pulls[name] = cold, {} if name in self._unproven else traits
        return pulls

    def _rows(self, case: Settled, setup: str) -> list[Observation]:
        question, opinions, happened = case.question, case.trials[setup].opinions, case.trials[setup].happened
        labels = [label for label in question.space.scored if label in happened]
        # The rungs of a ladder rise and fall together, so they share one question's worth of evidence.
        share = 1 if isinstance(question.space, OneOf) else 1 / len(labels)
        rows = []
        for label in labels:
            anchor, log_odds = _anchor(opinions, label), _log_odds(question, opinions, label)
            offset = 0.0
            adjustments: Traits = {("day", question.source, case.resolution.results[label].known_at.date()): 1}
            for name, (cold, traits) in self._pulls(question, opinions, anchor).items():
                pull = (log_odds[name] - (0 if name == anchor else log_odds[anchor])) * opinions.said[name].strength
                offset += cold * pull
                adjustments |= {trait: value * pull for trait, value in traits.items()}
            rows.append(Observation(adjustments, happened[label], offset, share))
        return rows


def _anchor(opinions: Opinions, label: str) -> str:
    return "price" if "price" in opinions.said and label in opinions.said["price"].probabilities else "prior"


def _log_odds(question: Question, opinions: Opinions, label: str) -> dict[str, float]:
    floor = 2 * _DOUBT / len(question.outcomes) if isinstance(question.space, OneOf) else _DOUBT
    return {
        name: logit(given if name in _COLD else min(max(given, floor), 1 - _DOUBT))
        for name, prediction in opinions.said.items()
        if (given := prediction.probabilities.get(label)) is not None
    }


def _has_skill(name: str, samples: Iterable[list[Observation]]) -> bool:
    """A score test, a question at a time: did outcomes land on the side that the signal pulled towards?"""
    scores = [
        sum(pulls)
        for rows in samples
        if (
            pulls := [
                row.weight * (row.happened - sigmoid(row.offset)) * pull
                for row in rows
                for anchor in _COLD
                if (pull := row.traits.get(("signal", (name, anchor), "")))
            ]
        )
    ]
    return len(scores) >= _PROOF_QUESTIONS and sum(scores) > _PROOF_ERRORS * math.hypot(*scores)
