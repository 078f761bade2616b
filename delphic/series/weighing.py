"""How much each rule counts, from its past errors. A few lucky trials must not pass for skill."""

from functools import cache
from itertools import combinations

import numpy as np

from delphic.domain.spaces.distribution import Array
from delphic.series.cadence import Whole

# Before any trial, "it stays where it is" is believed this many times as much as all other mixes together.
_BELIEF_IN_NO_CHANGE = 10
# What an independent trial counts for, in choosing a centre and a spread.
_CENTRE_PROOF, _SPREAD_PROOF = 1.25, 0.4
_HALF_FOR_LEAN = 60


def centre_shares(misses: Array, weights: Array, origins: Whole, overlap: float) -> tuple[Array, float]:
    """The rules' shares, and how many independent trials they rest on.

    `misses` has a row for each rule. The first two expect no change, without and with the season.
    """
    mixes = _mixes(len(misses))
    losses = abs(mixes @ misses) @ weights
    used = weights > 0
    trials = _independent((mixes[np.argmin(losses)] @ misses)[used], origins[used], overlap)
    # A steady lean is corrected later, so it is no fault. Left in, it would favour jumpy rules on skewed values.
    leans = believed_lean(trials) * (misses @ weights) / weights.sum()
    losses = abs(mixes @ (misses - leans[:, None])) @ weights
    belief = np.full(len(mixes), 1 / len(mixes))
    belief[0] += _BELIEF_IN_NO_CHANGE
    belief *= np.exp(2 * mixes[:, :2].sum(axis=1))
    return _averaged(mixes, belief, losses, _CENTRE_PROOF * trials), trials


def believed_lean(trials: float) -> float:
    """The share of any lean of the errors to one side that is taken to be more than luck."""
    return trials / (trials + _HALF_FOR_LEAN)


def mixed_spread(spreads: Array, errors: Array, weights: Array, trials: float) -> Array:
    """The geometric mix of the rules' spreads that best foretold the size of the errors."""
    mixes, logs = _mixes(len(spreads)), np.log(spreads)
    logs -= (logs @ weights)[:, None]
    # Square roots, so that one crash does not decide it.
    losses = (np.exp(-0.5 * mixes @ logs) @ (np.sqrt(abs(errors) + 1e-9) * weights)) ** 2
    belief = np.full(len(mixes), 1 / len(mixes))
    belief[0] += 0.05
    spread: Array = np.exp(_averaged(mixes, belief, losses, _SPREAD_PROOF * trials) @ logs)
    return spread


@cache
def _mixes(count: int) -> Array:
    """Every rule alone, and every pair in three proportions."""
    alone = np.eye(count)
    pairs = combinations(alone, 2)
    return np.vstack([alone, *(part * one + (1 - part) * other for one, other in pairs for part in (0.25, 0.5, 0.75))])


def _averaged(mixes: Array, belief: Array, losses: Array, trials: float) -> Array:
    """Bayes's rule, where the chance of the errors falls with the loss to the power of the trials."""
    fit = np.log(losses + 1e-7 * losses.max() + 1e-12)
    chances = belief * np.exp(-trials * (fit - fit.min()))
    shares: Array = chances @ mixes / chances.sum()
    return shares


def _independent(errors: Array, origins: Whole, overlap: float) -> float:
    """Trials whose spans share `overlap` values count as one, unless their errors differ all the same."""
    count = len(errors)
    if count < 2:
        return 1.0
    tamed = np.tanh((errors - np.median(errors)) / (np.mean(abs(errors)) + 1e-9))
    unlike = min(float(np.mean(np.diff(tamed) ** 2) / (2 * np.var(tamed) + 1e-9)), 1)
    least = count * min(float(np.diff(origins).mean()) / max(overlap, 1), 1)
    return max(least, count * unlike / (2 - unlike), 1.0)
