"""Ridge logistic regression on named, sparse traits, by scikit-learn.

Each coefficient is drawn towards zero. Those of one kind in one group share a prior width, and the width follows the
evidence (MacKay's update), so a trait that has told nothing in a group is all but switched off there.
"""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from delphic.domain.pooling import sigmoid

# Kind, group and level, such as ("series", family, "Oslo").
Trait = tuple[str, Hashable, Hashable]
Traits = dict[Trait, float]
Array = NDArray[np.float64]

_FITS = 3
# Outcomes that never vary would widen a prior without end.
_MAX_WIDTH = 4.0


class Observation(NamedTuple):
    """`offset` is the log odds before any trait."""

    traits: Traits
    happened: bool
    offset: float = 0.0
    weight: float = 1.0


class Regression:
    """`widths` gives each kind of trait the standard deviation of its coefficients before any evidence.

    `firmness` is how many coefficients' worth of evidence such a stated width counts for.
    """

    def __init__(self, rows: Iterable[Observation], widths: Mapping[str, float], *, firmness: float) -> None:
        self._widths = widths
        self._estimates: dict[Trait, tuple[float, float]] = {}
        self._variances: dict[tuple[str, Hashable], float] = {}
        self._spreads: dict[tuple[str, Hashable], float] = {}
        if rows := list(rows):
            self._fit(rows, firmness)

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

    def _fit(self, rows: list[Observation], firmness: float) -> None:
        from sklearn.feature_extraction import DictVectorizer
        from sklearn.linear_model import LogisticRegression

        # scikit-learn wants both outcomes. Rows without traits tell it nothing else.
        rows = [*rows, Observation({}, True), Observation({}, False)]
        vectorizer = DictVectorizer(sort=False)
        design = vectorizer.fit_transform(row.traits for row in rows)
        traits: list[Trait] = vectorizer.feature_names_
        happened = np.array([row.happened for row in rows])
        # It has no offsets either. Weighting each row by its surprise fits the same shifts (local case-control).
        weight = np.array([2 * row.weight * abs(row.happened - sigmoid(row.offset)) for row in rows])
        groups: dict[tuple[str, Hashable], int] = {}
        group_of = np.array([groups.setdefault(trait[:2], len(groups)) for trait in traits])
        stated = variances = np.array([self._widths[kind] ** 2 for kind, _ in groups])
        squares = design.power(2).T
        for _ in range(_FITS):
            prior = variances[group_of]
            scaled: Any = design.multiply(np.sqrt(prior)).tocsr()
            model = LogisticRegression(fit_intercept=False, solver="liblinear", random_state=0)
            coefficients = model.fit(scaled, happened, weight).coef_[0] * np.sqrt(prior)
            information = prior * (squares @ (weight * model.predict_proba(scaled).prod(axis=1)))
            determined = np.bincount(group_of, information / (1 + information))
            sizes = np.bincount(group_of, coefficients**2)
            variances = np.minimum((sizes + firmness * stated) / (determined + firmness), _MAX_WIDTH**2)
        # Taken at even chances: near 0 or 1 the curvature vanishes, and a long unbroken run would look doubtful.
        doubts = 1 / (squares @ weight / 4 + 1 / prior)
        self._estimates = dict(zip(traits, zip(coefficients.tolist(), doubts.tolist(), strict=True), strict=True))
        self._variances = dict(zip(groups, variances.tolist(), strict=True))
        # A new level is taken to vary as the fitted ones do. The prior's full width would be counted twice, since
        # the other coefficients were fitted beside shrunken ones.
        self._spreads = dict(zip(groups, ((sizes + variances) / (np.bincount(group_of) + 1)).tolist(), strict=True))
