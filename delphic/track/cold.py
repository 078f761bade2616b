"""The weights before any record: each signal pulls by its cold weight and by the strength of what stands behind it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from delphic.domain.pooling import logit, sigmoid
from delphic.domain.spaces import Choices, Pair
from delphic.track.known import Opinions
from delphic.track.traits import even_odds, form_of

# Recorded panels say Yes too readily and No too timidly, so only their No is taken at face value.
_YES_WEIGHT = 0.6
_LIST_WEIGHT = 0.8
# Where agents disagree the doubters are more often right: the pool moves so many standard deviations towards No.
_LEAN_TO_DOUBTERS = 0.4
# Beyond 99%, a panel is believed only as far as its least certain agent goes.
_SURE = logit(0.99)
# The share of a base rate at full strength that is near even. It rises to all as the rate nears certainty.
_PRIOR_SHARE = 0.35
_SERIES_SHARE = 0.7
# A fresh, tight price counts for so many panels.
_PRICE_WORTH = 5.5
# A price gives way to the base rate alone only when it is as weak as this.
_WORTHLESS = 0.01

CERTAINTY = "panel's certainty"


@dataclass(frozen=True, slots=True)
class Term:
    """One part of the sum, with its log odds measured from even. The record moves `weight` by `reach` times as much."""

    signal: str
    log_odds: float
    weight: float
    reach: float


def cold_terms(opinions: Opinions, label: str, cold_weights: Mapping[str, float]) -> dict[str, Term]:
    """The terms of one outcome, by name. Each is named after its signal, and the panel may have a second."""
    space = opinions.question.choices
    even = even_odds(space)
    said = {
        name: (logit(prediction.answer[label]) - even, prediction.strength_of(label))
        for name, prediction in opinions.said.items()
        if name in cold_weights and label in prediction.answer
    }
    prior, price, series = said.pop("prior"), said.pop("price", None), said.pop("series", None)
    trust = sum(cold_weights[name] * strength for name, (_, strength) in said.items())
    # The past speaks through the series' own history as far as that goes, and through the base rate for the rest.
    of_series = series[1] if series else 0.0
    prior_share = prior[1] * _share_of_prior(opinions.said["prior"].answer[label], sigmoid(even))
    past_share = (of_series * _SERIES_SHARE + (1 - of_series) * prior_share) / max(1, trust)
    unpriced = 1.0
    if price:
        rival = trust + of_series + max(0, _WORTHLESS - price[1])
        unpriced = rival / (rival + _PRICE_WORTH * price[1])

    past = unpriced * (1 - min(1, trust) * (1 - past_share))
    # Alone, the base rate is the answer: it is refitted as the record grows, so its old errors say little of it now.
    terms = {"prior": Term("prior", prior[0], past * (1 - of_series), prior[1] if price or series or trust else 0)}
    if series:
        terms["series"] = Term("series", series[0], past * of_series, of_series)
    for name, (log_odds, strength) in said.items():
        share = unpriced * cold_weights[name] * strength / max(1, trust)
        if name == "panel":
            log_odds, certainty = _of_panel(opinions, label, log_odds + even, even)
            if certainty:
                terms[CERTAINTY] = Term(name, certainty, share, strength)
            share *= _face_value(space, log_odds)
        terms[name] = Term(name, log_odds, share * (1 - past_share), strength)
    if price:
        # What the panel loses to its calibration goes to the price, as far as that is believed.
        spare = unpriced - sum(term.weight for name, term in terms.items() if name != CERTAINTY)
        terms["price"] = Term("price", price[0], (1 - unpriced) * (1 + spare), 1 - unpriced)
    return terms


def _share_of_prior(rate: float, even: float) -> float:
    """A rate near even leaves almost all to be found out. One near certainty leaves little for a panel to add."""
    explained = ((rate - even) / (1 - even if rate > even else even)) ** 2
    return _PRIOR_SHARE + (1 - _PRIOR_SHARE) * explained**2


def _of_panel(opinions: Opinions, label: str, pooled: float, even: float) -> tuple[float, float]:
    """The pool's log odds from even, short of near-certainty; and the near-certainty that every agent shares."""
    lowest = even - _SURE
    each = [logit(answer[label]) for answer in opinions.answers] or [pooled]
    certainty = max(0, min(pooled, *each) - _SURE) + min(0, max(pooled, *each) - lowest)
    log_odds = min(max(pooled, lowest), _SURE) - even
    if form_of(opinions.question.choices) != "which":
        held = [min(max(one, lowest), _SURE) for one in each]
        mean = fmean(held)
        log_odds -= _LEAN_TO_DOUBTERS * math.sqrt(fmean((one - mean) ** 2 for one in held))
    return log_odds, certainty


def _face_value(space: Choices, log_odds: float) -> float:
    if form_of(space) == "which":
        return _LIST_WEIGHT
    if log_odds < 0:
        return 1.0
    return _YES_WEIGHT if isinstance(space, Pair) else _LIST_WEIGHT
