"""Ridge logistic regression on named, sparse traits, by scikit-learn."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from delphic.domain.pooling import sigmoid

# Kind, group and level, such as ("series", family, "Oslo").
Trait = tuple[str, str, str]
Traits = dict[Trait, float]
# By the trait's parts, joined: plain data, which can be stored and used without scikit-learn.
Coefficients = dict[str, float]

# How many coefficients' worth of evidence a stated width counts for.
_FIRMNESS = 0.3
# Outcomes that never vary would widen a prior without end.
_MAX_WIDTH = 4.0
_PIN = 1000


class Observation(NamedTuple):
    """`offset` is the log odds before any trait."""

    traits: Traits
    happened: bool
    offset: float = 0.0
    weight: float = 1.0


def fit(observations: Iterable[Observation], widths: Mapping[str, float], *, refits: int = 0) -> Coefficients:
    """`widths` gives each kind of trait the standard deviation of its coefficients before any evidence.

    Each refit first moves the width of every kind in every group towards what the evidence shows (MacKay's update), so
    a trait that has told nothing in a group is all but switched off there.
    """
    rows = [row for row in observations if row.traits]
    if not rows:
        return {}
    from scipy.sparse import hstack
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    # scikit-learn has no offsets. They get a column, whose coefficient two heavy rows hold at 1.
    rows += [Observation({}, came, 1, _PIN * len(rows) * sigmoid(1 if came else -1)) for came in (True, False)]
    vectorizer = DictVectorizer(sort=False)
    design = vectorizer.fit_transform(row.traits for row in rows)
    traits: list[Trait] = vectorizer.feature_names_
    happened, offsets, weight = np.array([row[1:] for row in rows], float).T.copy()
    groups: dict[tuple[str, str], int] = {}
    group_of = np.array([groups.setdefault(trait[:2], len(groups)) for trait in traits])
    stated = variances = np.array([widths[kind] ** 2 for kind, _ in groups])
    for _ in range(1 + refits):
        scales = np.sqrt(variances[group_of])
        scaled = hstack([design.multiply(scales), offsets[:, None]], format="csr")
        model = LogisticRegression(fit_intercept=False, solver="liblinear", tol=1e-4 / _PIN, random_state=0)
        coefficients = model.fit(scaled, happened, weight).coef_[0, :-1] * scales
        information = (scaled.power(2).T @ (weight * model.predict_proba(scaled).prod(axis=1)))[:-1]
        determined = np.bincount(group_of, information / (1 + information))
        sizes = np.bincount(group_of, coefficients**2)
        variances = np.minimum((sizes + _FIRMNESS * stated) / (determined + _FIRMNESS), _MAX_WIDTH**2)
    return dict(zip(map("\t".join, traits), coefficients.round(6).tolist(), strict=True))


def effect(coefficients: Coefficients, traits: Traits) -> float:
    """The shift in log odds from these traits."""
    return sum(value * coefficients.get("\t".join(trait), 0.0) for trait, value in traits.items())
