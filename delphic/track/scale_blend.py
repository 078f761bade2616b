"""The blend on a numeric scale: each distribution is widened as its record suggests, and their chances are mixed."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from delphic.domain.errors import ForecastError
from delphic.domain.forecast import Blend, Ingredient
from delphic.domain.spaces import Answer
from delphic.domain.spaces.distribution import Distribution
from delphic.domain.spaces.scale import LEVELS, Scale

_KEPT = 2000
# A record counts for half once it has this many questions: on widths, and on who does better.
_HALF_FOR_WIDTH, _HALF_FOR_WEIGHT = 20, 10
_NARROWEST, _WIDEST = 0.5, 3.0
# Weights go inversely with this power of the loss, within this factor of their start.
_LOSS_POWER, _MOST_REWEIGHTING = 4, 20
# An ingredient with less trust than this is filled out with a flat distribution, and gains nothing from a short record.
_TRUSTED, _PROOF_QUESTIONS, _LEAST_START = 0.5, 30, 0.03
_FAR = 1.25


class ScaleTrial(NamedTuple):
    """What each ingredient said of a question, by name, and the value that came."""

    scale: Scale
    said: Mapping[str, Answer]
    outcome: Any


class ScaleWeights:
    """The widths and weights that one setup has earned. `trials` come oldest first."""

    def __init__(self, trials: Sequence[ScaleTrial]) -> None:
        self._record_size = len(trials)
        self._misses: dict[str, list[float]] = defaultdict(list)
        self._losses: dict[str, list[float]] = defaultdict(list)
        for trial in trials[-_KEPT:]:
            self._note(trial)

    def blend(
        self, scale: Scale, said: Mapping[str, tuple[Answer, float]], cold: Mapping[str, float]
    ) -> tuple[Answer, Blend, list[str]]:
        """From each ingredient's answer and strength: the final quantiles, how they were made, and any notes."""
        answers = {name: scale.answer(scale.distribution(answer)) for name, (answer, _) in said.items()}
        weights = {name: strength * self._weight(name, cold[name]) for name, (_, strength) in said.items()}
        if (lacking := _TRUSTED - sum(weights.values())) > 0 and scale.grid is not None:
            answers["flat"], weights["flat"] = _flat(scale), lacking
        if not (total := sum(weights.values())):
            raise ForecastError("With no panel, a number can be forecast only from its history or a range. Give one.")
        widths = {name: self._width(name) for name in answers}
        bounds = scale.bounds
        parts = [scale.distribution(answer).widened(widths[name]).within(*bounds) for name, answer in answers.items()]
        ingredients = [
            Ingredient(name=name, quantiles=answer, weight=weights[name] / total, widened=widths[name])
            for name, answer in answers.items()
        ]
        notes = [
            f"The {name}'s intervals were made {width:.1f} times as wide, as its last {len(self._misses[name])} "
            "outcomes suggest."
            for name, width in widths.items()
            if not 1 / _FAR < width < _FAR
        ]
        final = scale.answer(Distribution.mixture(parts, list(weights.values())))
        return final, Blend(ingredients=ingredients, record_size=self._record_size), notes

    def _note(self, trial: ScaleTrial) -> None:
        scale, losses = trial.scale, {}
        # Past an open end, the end is all that is known of the value.
        side = {"below": 0, "above": 1}.get(trial.outcome)
        [came] = scale.positions([scale.number(trial.outcome) if side is None else scale.ends[side]])
        for name, answer in trial.said.items():
            if name == "flat" or not answer.keys() >= {"0.1", "0.5", "0.9"}:
                continue
            low, median, high = scale.positions(scale.number(answer[level]) for level in ("0.1", "0.5", "0.9"))
            if reach := (high - median if came > median else median - low):
                self._misses[name].append(abs(came - median) / reach)
            pinballs = (
                (came - value) * (level - (came < value)) for level, value in ((0.1, low), (0.5, median), (0.9, high))
            )
            losses[name] = sum(pinballs)
        if len(losses) > 1 and (usual := fmean(losses.values())):
            for name, loss in losses.items():
                self._losses[name].append(loss / usual)

    def _width(self, name: str) -> float:
        """Towards the factor at which its 80% intervals would have held 80% of the outcomes."""
        if not (misses := self._misses.get(name)):
            return 1.0
        needed = min(max(float(np.quantile(misses, 0.8)), _NARROWEST), _WIDEST)
        return float(needed ** (len(misses) / (len(misses) + _HALF_FOR_WIDTH)))

    def _weight(self, name: str, cold: float) -> float:
        losses = self._losses.get(name, [])
        if not losses or (cold < _TRUSTED and (len(losses) < _PROOF_QUESTIONS or fmean(losses) >= 1)):
            return cold
        power = -_LOSS_POWER * len(losses) / (len(losses) + _HALF_FOR_WEIGHT)
        factor = math.pow(max(fmean(losses), 1e-3), power)
        return max(cold, _LEAST_START) * min(max(factor, 1 / _MOST_REWEIGHTING), _MOST_REWEIGHTING)


def _flat(scale: Scale) -> Answer:
    assert scale.grid is not None
    numbers = np.quantile(scale.grid, LEVELS).clip(*scale.limits)
    return {f"{level:g}": scale.value(number) for level, number in zip(LEVELS, numbers.tolist(), strict=True)}
