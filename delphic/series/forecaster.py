"""The statistical forecast: simple rules, weighted by how they did on this series over the same span.

The errors that the weighted rules made in the past, rescaled to today's volatility, are the scenarios of the future.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from delphic.domain.series import Series
from delphic.domain.spaces.distribution import Array, Distribution
from delphic.series.cadence import YEAR, Cadence, Whole
from delphic.series.rules import Rules

LEAST_VALUES = 6
_MOST_YEARS, _KEPT_ANYWAY = 25, 300
_ORIGINS = 1200
_LEAST_TRIALS = 4
_LOG_ODDS = np.linspace(-12, 12, 241)
_LEVELS = 1 / (1 + np.exp(-_LOG_ODDS))
# The quantiles of a distribution with fairly heavy tails, whose mean absolute value is about 1.
_USUAL_SHAPE = 0.66 * _LOG_ODDS * (1 + abs(_LOG_ODDS) / 25)


@dataclass(frozen=True)
class _Outlook:
    """One period's forecast, in working units. `errors` has one for each origin, which counts where it has a weight.

    `trials` is how many independent errors they are worth.
    """

    centre: float
    errors: Array
    weights: Array
    trials: float

    def scenarios(self) -> Array:
        return self.centre + np.concatenate([self.errors, -self.errors])

    def chances(self, weights: Array) -> Array:
        """Errors also count mirrored, as far as they are too few to show that they lean to one side."""
        mirrored = 0.5 * 60 / (60 + self.trials)
        chances: Array = np.concatenate([(1 - mirrored) * weights, mirrored * weights]) / weights.sum()
        return chances


class Forecaster:
    """Forecasts of one series, which needs `LEAST_VALUES`. Days are ordinals."""

    def __init__(self, series: Series, *, may_be_negative: bool = False) -> None:
        days, values = np.array(series.days, np.int64), np.array(series.values)
        self._all_days, self._all_values = days, values
        first = min(int(np.searchsorted(days, days[-1] - _MOST_YEARS * YEAR)), max(len(days) - _KEPT_ANYWAY, 0))
        self._days, values = days[first:], values[first:]
        self.cadence = Cadence.of(self._days)
        self._periods = self.cadence.periods(self._days)
        self._latest, self._tick = float(values[-1]), _tick(values)
        self._floor = 0.0 if values.min() >= 0 and not may_be_negative else -np.inf
        self._in_logs = self._floor == 0 and _moves_in_proportion(values)
        self._unit = float(abs(values - self._latest).max()) or abs(self._latest) or 1.0
        self._values = np.log(values / self._latest) if self._in_logs else (values - self._latest) / self._unit
        self._origins = _origins(len(values))
        size = values / values.max() if self._floor == 0 and not self._in_logs and values.any() else None
        self._rules = Rules(self._days, self._values, self.cadence, self._origins, size)
        self._outlooks: dict[int, _Outlook] = {}

    def distribution(self, day: int) -> Distribution:
        """Of the value on `day`. Any day after the last value is taken to bring a new one."""
        if day <= self._days[-1]:
            return Distribution(_LOG_ODDS, np.full(len(_LOG_ODDS), self._carried(day)))
        outlook = self._outlook(max(self._period(day), 1))
        chances = outlook.chances(outlook.weights)
        errors = (outlook.scenarios() - outlook.centre)[chances > 0]
        seen = _quantiles(errors, chances[chances > 0], _LEVELS)
        size = float(np.average(abs(outlook.errors), weights=outlook.weights)) or 1e-9
        # Where a tail has few errors in it, a usual shape stands in for them.
        support = outlook.trials * np.minimum(_LEVELS, 1 - _LEVELS)
        usual = 0.5 / (0.5 + support)
        shape = np.sort((1 - usual) * seen + usual * size * _USUAL_SHAPE)
        shape = np.where(usual > 0.5, np.where(_LOG_ODDS > 0, np.maximum(shape, seen), np.minimum(shape, seen)), shape)
        return Distribution(_LOG_ODDS, self._restored(outlook.centre + np.sort(shape)))

    def chance_of_rise(self, start: int, end: int) -> float:
        """That the value on `end` is above that on `start`, which may itself be still to come."""
        periods = [self._period(day) for day in (start, end)]
        if max(periods) <= 0:
            return float(self._carried(end) > self._carried(start))
        if periods[0] == periods[1]:
            return 0.0
        outlooks = [self._outlook(period) if period > 0 else None for period in periods]
        before, after = (
            self._carried(day) if outlook is None else self._restored(outlook.scenarios())
            for day, outlook in zip((start, end), outlooks, strict=True)
        )
        coming = [outlook for outlook in outlooks if outlook]
        least_sure = min(coming, key=lambda outlook: outlook.trials)
        shared = np.minimum(coming[0].weights, coming[-1].weights)
        rose = after > before + 1e-9 * self._unit
        chance = float(least_sure.chances(shared if shared.any() else least_sure.weights) @ rose)
        return (chance * least_sure.trials + 1 / 2) / (least_sure.trials + 1)

    def trials(self, day: int) -> float:
        """How many independent past errors stand behind the forecast for `day`."""
        return self._outlook(max(self._period(day), 1)).trials

    def _period(self, day: int) -> int:
        return int(self.cadence.periods([day])[0])

    def _carried(self, day: int) -> float:
        return float(self._all_values[max(np.searchsorted(self._all_days, day, "right") - 1, 0)])

    def _restored(self, working: Array) -> Array:
        values = self._latest * np.exp(working.clip(-30, 30)) if self._in_logs else self._latest + self._unit * working
        if self._tick:
            values = self._latest + np.round((values - self._latest) / self._tick) * self._tick
            values[abs(values) < 1e-6 * self._tick] = 0
        return np.maximum(values, self._floor)

    def _outlook(self, period: int) -> _Outlook:
        if period not in self._outlooks:
            self._outlooks[period] = self._fitted(period)
        return self._outlooks[period]

    def _fitted(self, period: int) -> _Outlook:
        day, origins = self.cadence.day_of(period), self._origins
        # A span that the history holds too seldom is tried shorter, and its errors are stretched.
        tried = min(period, max(-int(self._periods[0]) // 3, 1))
        targets, usable = self._targets(tried)
        ahead = np.append((self._days[targets] - self._days[origins])[:-1], day - self._days[-1]).astype(float)
        expected, spreads = self._rules.expected(ahead, targets, day), self._rules.spreads(targets, day)
        ages = (self._days[-1] - self._days[origins]) / max(6 * YEAR, 60 * self.cadence.gap)
        weights = usable * 0.5**ages * np.gradient(origins)
        weights /= weights.sum()

        misses = self._values[targets] - expected
        steady = weights / spreads[2]
        losses = abs(_mixes(len(misses))[0].astype(np.float32) @ misses.astype(np.float32)) @ steady
        best = _mixes(len(misses))[0][np.argmin(losses)] @ misses
        trials = _independent(
            best[usable], weights[usable], origins[usable], tried * self.cadence.period_days / self.cadence.gap
        )
        shares = _posterior(losses, trials * 1, len(misses), 0.5)
        errors, centre = shares @ misses, float(shares @ expected[:, -1])

        sizes = abs(errors) + 1e-12
        logs = np.log(spreads)
        logs -= (logs @ weights)[:, None]
        mixed = _mixes(len(logs))[0] @ logs
        losses = np.exp(-mixed) @ (sizes * weights)
        spread = np.exp(_posterior(losses, trials * 1, len(logs), 0.05) @ logs)
        errors *= spread[-1] / spread * np.sqrt(1 + 2 / trials) * 1
        if tried < period:
            errors *= (period / tried) ** _growth(shares)
        return _Outlook(centre, errors, weights, trials)

    def _targets(self, span: int) -> tuple[Whole, np.ndarray]:
        """For each origin, the value nearest to `span` periods on, and whether it is near enough to count."""
        origins, periods = self._origins, self._periods
        wanted = periods[origins] + span
        after = np.searchsorted(periods, wanted).clip(1, len(periods) - 1)
        nearest = after - (wanted - periods[after - 1] < periods[after] - wanted)
        targets = np.maximum(nearest, origins + 1).clip(max=len(periods) - 1)
        slack = span / 4 + self.cadence.gap / self.cadence.period_days - 1
        usable = (targets > origins) & (wanted <= 0) & (abs(periods[targets] - wanted) <= max(slack, span / 4))
        return targets, usable if usable.sum() >= _LEAST_TRIALS else targets > origins


def _origins(count: int) -> Whole:
    """The places from which the rules are tried: more of the recent ones, and always the last."""
    first = min(count // 10, 20)
    if count - first <= _ORIGINS:
        return np.arange(first, count)
    back = np.linspace(0, 1, _ORIGINS)
    return np.unique(count - 1 - np.round(back * (_ORIGINS + back * (count - 1 - first - _ORIGINS))).astype(np.int64))


@cache
def _mixes(count: int) -> tuple[Array, Array]:
    """Every rule alone and every pair in three proportions, as shares; and the belief in each before any trial."""
    alone = np.eye(count)
    pairs = [
        share * alone[a] + (1 - share) * alone[b]
        for a, b in combinations(range(count), 2)
        for share in (0.25, 0.5, 0.75)
    ]
    mixes = np.vstack([alone, *pairs])
    return mixes, np.ones(len(mixes)) / len(mixes)


def _posterior(losses: Array, trials: float, count: int, first: float) -> Array:
    """The rules' shares, averaged over all mixes by how likely each makes the errors, if those are Laplace."""
    mixes, belief = _mixes(count)
    belief = belief.copy()
    belief[0] += first
    if first > 0.1:
        belief *= np.exp(2 * (mixes[:, 0] + mixes[:, 1]))
    fit = np.log(losses.astype(float) + 1e-7 * losses.max() + 1e-30)
    chances = belief * np.exp(-trials * (fit - fit.min()))
    shares: Array = chances @ mixes / chances.sum()
    return shares


def _independent(errors: Array, weights: Array, origins: Whole, overlap: float) -> float:
    """How many independent trials these errors are worth. Those of overlapping spans are much alike."""
    count = float(weights.sum() ** 2 / (weights @ weights))
    ranks = np.tanh((errors - np.median(errors)) / (np.mean(abs(errors)) + 1e-12))
    unlike = np.mean(np.diff(ranks) ** 2) / (2 * np.var(ranks) + 1e-12)
    least = count * min(float(np.diff(origins).mean()) / max(overlap, 1), 1)
    return float(max(least, min(count * unlike / (2 - min(unlike, 1)), count) * 1, 1.0))


def _growth(shares: Array) -> float:
    """The power of the span by which errors grow: a half for a wandering series, and less if it returns to a level."""
    return 0.5 - 0.4 * float(shares[5:8].sum()) + 0.3 * float(shares[8:12].sum())


def _quantiles(values: Array, chances: Array, levels: Array) -> Array:
    order = np.argsort(values, kind="stable")
    found: Array = np.interp(levels, np.cumsum(chances[order]) - chances[order] / 2, values[order])
    return found


def _moves_in_proportion(values: Array) -> bool:
    """Whether its changes are better told in percent, as those of a price are."""
    if values.min() <= 0 or values.max() < 1.5 * values.min():
        return False
    in_logs = np.log(abs(np.diff(np.log(values))).mean()) + np.log(values[1:]).mean()
    return bool(in_logs < np.log(abs(np.diff(values)).mean()) - 0.01)


def _tick(values: Array) -> float:
    """The step in which it moves, if it often stands still; else 0."""
    moves = abs(np.diff(values[-1000:]))
    moved = moves[moves > 1e-9 * moves.max()]
    if not len(moved) or len(moved) > 0.97 * len(moves):
        return 0.0
    steps = moved / moved.min()
    return float(moved.min()) if np.mean(abs(steps - np.round(steps)) < 1e-3) > 0.9 else 0.0
