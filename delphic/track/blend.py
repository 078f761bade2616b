"""From the terms of each outcome to a whole answer, with the reason if it ends far from the panel's."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from delphic.domain.forecast import Blend, Ingredient
from delphic.domain.pooling import clipped, logit, sigmoid
from delphic.domain.spaces import Answer
from delphic.track.cold import Term
from delphic.track.known import Opinions
from delphic.track.traits import even_odds
from delphic.track.weights import Weights, total

_TermsByLabel = Mapping[str, Mapping[str, Term]]

_FAR = 0.1
# An outcome whose price has this weight is the last to give way when a list is scaled.
_FIRM = 0.5
_SUBJECTS = {
    "prior": "the base rate of like questions is",
    "price": "the market's price is",
    "series": "the series' own history gives",
}
# With fewer questions behind it, a weight is still mostly its cold start.
_RECORD_THAT_COUNTS = 30


class Blended(NamedTuple):
    answer: Answer
    blend: Blend
    notes: list[str]


def blended(opinions: Opinions, weights: Weights, kind: str) -> Blended:
    space = opinions.question.choices
    terms = {label: weights.terms(opinions, label, kind) for label in space.scored}
    priced = {label: some["price"].weight for label, some in terms.items() if "price" in some}
    firm = {label: weight for label, weight in priced.items() if weight >= _FIRM}
    summed = {label: clipped(sigmoid(even_odds(space) + total(some))) for label, some in terms.items()}
    whole = space.completed(summed, firm=firm if len(firm) < len(terms) else None)
    final = space.ordered(whole, firm=priced)

    ingredients = [_ingredient(name, opinions, terms, priced or terms) for name in opinions.said]
    blend = Blend(ingredients=ingredients, record_size=sum(weights.sizes.values()))
    stages = {
        "Weighted sum": {label: _plain_sum(opinions, label, some) for label, some in terms.items()},
        "Allowing for how far the agents agree": summed,
        "Scaled to add up to 1": {label: whole[label] for label in terms},
        "Put in order": {label: final[label] for label in terms},
    }
    if len(steps := _steps(stages)) > 1:
        blend["steps"] = steps
    return Blended(final, blend, _notes(opinions, terms, final, weights, kind) if "panel" in opinions.said else [])


def _ingredient(name: str, opinions: Opinions, terms: _TermsByLabel, shown: Iterable[str]) -> Ingredient:
    """Its `weight` is the mean over the `shown` outcomes."""
    prediction = opinions.said[name]
    by_label = {label: some[name].weight if name in some else 0.0 for label, some in terms.items()}
    ingredient = Ingredient(
        name=name,
        probabilities=prediction.answer,
        weight=fmean(by_label[label] for label in shown),
        strength=fmean(map(prediction.strength_of, prediction.answer)),
    )
    if len(set(by_label.values())) > 1:
        ingredient["weights"] = {label: round(weight, 4) for label, weight in by_label.items()}
    return ingredient


def _plain_sum(opinions: Opinions, label: str, terms: Mapping[str, Term]) -> float:
    """What a reader gets from the answers and the weights that are shown."""
    even = even_odds(opinions.question.choices)
    shown = ((terms[name].weight, one.answer[label]) for name, one in opinions.said.items() if name in terms)
    return clipped(sigmoid(even + sum(weight * (logit(probability) - even) for weight, probability in shown)))


def _steps(stages: Mapping[str, Answer]) -> list[Any]:
    """The first stage, and each that changed something."""
    steps: list[Any] = []
    for name, answer in stages.items():
        if not steps or any(abs(answer[label] - last) > 1e-6 for label, last in steps[-1]["probabilities"].items()):
            steps.append({"name": name, "probabilities": answer})
    return steps


def _notes(opinions: Opinions, terms: _TermsByLabel, final: Answer, weights: Weights, kind: str) -> list[str]:
    panel = opinions.said["panel"].answer
    label = max(terms, key=lambda one: abs(final[one] - panel[one]))
    if abs(final[label] - panel[label]) < _FAR:
        return []
    why = _reason(opinions, label, terms[label], final[label], weights, kind)
    return [f'The blend moved "{label}" from the panel\'s {panel[label]:.0%} to {final[label]:.0%}: {why}.']


def _reason(
    opinions: Opinions, label: str, terms: Mapping[str, Term], final: float, weights: Weights, kind: str
) -> str:
    """The cause that did most to move the log odds from the panel's."""
    even, record = even_odds(opinions.question.choices), weights.sizes.get(kind, 0)
    panel = logit(opinions.said["panel"].answer[label]) - even
    moves = {
        _what_it_says(opinions, name, label): term.weight * (term.log_odds - panel)
        for name, term in terms.items()
        if term.signal != "panel"
    }
    moves["the agents disagree, and then the doubters are more often right"] = terms["panel"].weight * min(
        0, terms["panel"].log_odds - min(panel, logit(0.99) - even)
    )
    if record >= _RECORD_THAT_COUNTS:
        calibration = f"that is how such answers of this panel turned out on {record:,} questions of this kind"
    else:
        calibration = "panels are often too sure, and this one has little record on questions of this kind"
    moves[calibration] = total(terms) - panel - sum(moves.values())
    moves["the outcomes must agree with each other"] = logit(final) - even - total(terms)
    direction = 1 if logit(final) - even > panel else -1
    reason = max(moves, key=lambda one: direction * moves[one])
    is_outweighed = "panel" in weights.unproven and "price" not in terms
    return "this model has not yet shown skill, so it counts for little" if is_outweighed else reason


def _what_it_says(opinions: Opinions, name: str, label: str) -> str:
    return f"{_SUBJECTS.get(name, f'the signal {name!r} says')} {opinions.said[name].answer[label]:.0%}"
