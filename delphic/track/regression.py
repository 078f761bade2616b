"""Logistic regression on named, sparse traits, with priors whose widths are learned from the data.

Each coefficient is drawn towards zero. Those of one kind in one group share a prior width, and the width follows the
evidence (MacKay's update), so a trait that has told nothing in a group is all but switched off there. No sum goes
through BLAS, whose result would depend on the number of threads.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from delphic.domain.pooling import EPSILON, sigmoid

# Kind, group and level, such as ("series", family, "Oslo").
Trait = tuple[str, Hashable, Hashable]
Traits = dict[Trait, float]
Array = NDArray[np.float64]

_STEPS = 12
_PROBES = 4
_SOLVER_STEPS = 30
# Outcomes that never vary would widen a prior without end.
_MAX_WIDTH = 4.0


class Observation(NamedTuple):
    traits: Traits
    happened: bool
    offset: float = 0.0
    weight: float = 1.0


class Sample(NamedTuple):
    """The rows of one question, and the traits that they all have."""

    shared: Traits
    rows: list[Observation]


class Regression:
    """`widths` gives each kind of trait the standard deviation of its coefficients before any evidence.

    `firmness` is how many coefficients' worth of evidence such a stated width counts for.
    """

    def __init__(self, samples: Iterable[Sample], widths: Mapping[str, float], *, firmness: float) -> None:
        self._widths = widths
        self._estimates: dict[Trait, tuple[float, float]] = {}
        self._variances: dict[tuple[str, Hashable], float] = {}
        self._spreads: dict[tuple[str, Hashable], float] = {}
        traits, problem = _tabulate(samples)
        if problem:
            groups: dict[tuple[str, Hashable], int] = {}
            group_of = np.array([groups.setdefault(trait[:2], len(groups)) for trait in traits])
            stated = np.array([widths[kind] ** 2 for kind, _ in groups])
            coefficients, doubts, variances = problem.fit(group_of, stated, firmness)
            estimates = zip(coefficients.tolist(), doubts.tolist(), strict=True)
            self._estimates = dict(zip(traits, estimates, strict=True))
            self._variances = dict(zip(groups, variances.tolist(), strict=True))
            # A new level is taken to vary as the fitted ones do. The prior's full width would be counted twice, since
            # the other coefficients were fitted beside shrunken ones.
            spreads = (np.bincount(group_of, coefficients**2) + variances) / (np.bincount(group_of) + 1)
            self._spreads = dict(zip(groups, spreads.tolist(), strict=True))

    def effect(self, traits: Traits) -> tuple[float, float]:
        """The shift in log odds from these traits, and its variance."""
        shift = variance = 0.0
        for trait, value in traits.items():
            mean, doubt = self._estimates.get(trait) or (0, self._spreads.get(trait[:2], self._widths[trait[0]] ** 2))
            shift += value * mean
            variance += value * value * doubt
        return shift, variance

    def variance(self, kind: str, group: Hashable) -> float:
        """The prior variance, as learned."""
        return self._variances.get((kind, group), self._widths[kind] ** 2)


def short_of_certain(log_odds: float) -> float:
    """The probability, kept off 0 and 1."""
    return min(max(sigmoid(log_odds), EPSILON), 1 - EPSILON)


@dataclass
class _Problem:
    design: Any
    happened: Array
    offset: Array
    weight: Array

    def fit(self, group_of: NDArray[np.intp], stated: Array, firmness: float) -> tuple[Array, Array, Array]:
        """The coefficients, the variance of each given the others, and the prior variance of each group.

        Newton steps on the coefficients alternate with updates of the prior variances.
        """
        squares = self.design.power(2).T
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, len(group_of)))
        coefficients, variances = np.zeros(len(group_of)), stated
        for step in range(_STEPS):
            precision = 1 / variances[group_of]
            predicted = 0.5 + 0.5 * np.tanh((self.offset + self.design @ coefficients) / 2)
            curvature = self.weight * predicted * (1 - predicted)
            diagonal = squares @ curvature + precision
            gradient = self.design.T @ (self.weight * (self.happened - predicted)) - precision * coefficients
            learning = 0 < step < _STEPS - 2
            probes = signs[: _PROBES if learning else 0] * np.sqrt(precision)
            solved = self._solve(np.vstack([gradient, probes]), curvature, precision, diagonal)
            coefficients = self._descend(coefficients, solved[0], precision)
            if learning:
                # How many coefficients the data determine: Hutchinson's estimate, which the diagonal bounds.
                estimate = np.bincount(group_of, 1 - (probes * solved[1:]).mean(axis=0))
                determined = estimate.clip(0, np.bincount(group_of, 1 - precision / diagonal))
                spread = np.bincount(group_of, coefficients**2) + firmness * stated
                variances = np.minimum(spread / (determined + firmness), _MAX_WIDTH**2)
        # Taken at even chances: near 0 or 1 the curvature vanishes, and a long unbroken run would look doubtful.
        return coefficients, 1 / (squares @ self.weight / 4 + precision), variances

    def _solve(self, targets: Array, curvature: Array, precision: Array, diagonal: Array) -> Array:
        """Divide each row of `targets` by the Hessian, by preconditioned conjugate gradients."""
        transposed = self.design.T
        solved, residual = np.zeros_like(targets), targets.copy()
        direction = residual / diagonal
        size = first_size = _row_dots(residual, direction)
        for _ in range(_SOLVER_STEPS):
            if (size <= 1e-4 * first_size).all():
                break
            image = (transposed @ (curvature[:, None] * (self.design @ direction.T))).T + precision * direction
            length = size / _row_dots(direction, image)
            solved += length * direction
            residual -= length * image
            scaled = residual / diagonal
            size, last_size = _row_dots(residual, scaled), size
            direction = scaled + size / last_size * direction
        return solved

    def _descend(self, start: Array, step: Array, precision: Array) -> Array:
        """A full Newton step can overshoot, so halve it until the loss falls."""

        def loss(coefficients: Array) -> float:
            log_odds = self.offset + self.design @ coefficients
            misfit = self.weight * (np.logaddexp(0, log_odds) - self.happened * log_odds)
            return float(misfit.sum() + (precision * coefficients**2).sum() / 2)

        before = loss(start)
        tries = (start + step / 2**halvings for halvings in range(10))
        return next((coefficients for coefficients in tries if loss(coefficients) <= before), start)


def _row_dots(left: Array, right: Array) -> Array:
    # The floor keeps a row that is already solved from dividing by zero.
    floored: Array = np.maximum((left * right).sum(axis=1, keepdims=True), 1e-100)
    return floored


def _tabulate(samples: Iterable[Sample]) -> tuple[list[Trait], _Problem | None]:
    numbers: dict[Trait, int] = {}
    columns: list[int] = []
    values: list[float] = []
    ends, facts = [0], []
    for shared, rows in samples:
        shared_columns = [numbers.setdefault(trait, len(numbers)) for trait in shared]
        for row in rows:
            columns += shared_columns + [numbers.setdefault(trait, len(numbers)) for trait in row.traits]
            values += [*shared.values(), *row.traits.values()]
            ends.append(len(columns))
            facts.append(row[1:])
    if not facts:
        return [], None
    from scipy.sparse import csr_array

    design = csr_array((np.array(values, float), np.array(columns), np.array(ends)), shape=(len(facts), len(numbers)))
    return list(numbers), _Problem(design, *np.array(facts, float).T)
