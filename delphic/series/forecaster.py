"""The statistical forecast: simple rules, weighted by how they did on this series over the same span.

The errors that the weighted rules made in the past, rescaled to today's volatility, are the scenarios of the future.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from delphic.domain.series import Series
from delphic.domain.spaces.distribution import Array, Distribution
from delphic.domain.spaces.scale import LEVELS
from delphic.series.cadence import YEAR, Cadence, Whole
from delphic.series.rules import GROWTH, Rules
from delphic.series.weighing import believed_lean, centre_shares, mixed_spread

LEAST_VALUES = 6
_MOST_YEARS, _KEPT_ANYWAY = 25, 300
_ORIGINS, _LEAST_ORIGINS = 1200, 4
# A trial counts for half once it is this old: in years, and at least in values.
_HALF_LIFE = 8, 60
_LOG_ODDS = np.union1d(np.linspace(-12, 12, 961), [np.log(level / (1 - level)) for level in LEVELS])
_BLUR = np.linspace(-1.5, 1.5, 15)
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
        mirrored = (1 - believed_lean(self.trials)) / 2
        chances: Array = np.concatenate([(1 - mirrored) * weights, mirrored * weights]) / weights.sum()
        return chances

    def quantiles(self, *, smooth: bool) -> Array:
        chances = self.chances(self.weights)
        errors, chances = np.concatenate([self.errors, -self.errors])[chances > 0], chances[chances > 0]
        order = np.argsort(errors, kind="stable")
        # Each quantile is the mean of its neighbours, so that chance clusters among few errors are not taken for peaks.
        blur = _BLUR * min(0.5, 3 / np.sqrt(self.trials)) if smooth else np.zeros(1)
        levels = 1 / (1 + np.exp(-_LOG_ODDS - blur[:, None]))
        seen = np.interp(levels, np.cumsum(chances[order]) - chances[order] / 2, errors[order]).mean(axis=0)
        # Where a tail has few errors in it, a usual shape stands in for them, unless they reach further.
        doubt = 0.5 / (0.5 + self.trials * np.minimum(_LEVELS, 1 - _LEVELS))
        if not smooth:
            doubt[doubt < 0.02] = 0  # Even a trace would move a mass off its value.
        smoothed = (1 - doubt) * seen + doubt * float(abs(errors) @ chances) * _USUAL_SHAPE
        further = (doubt > 0.5) & (_LOG_ODDS * (seen - smoothed) > 0)
        shape: Array = np.sort(np.where(further, seen, smoothed))
        return self.centre + shape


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
        self._is_often_zero = self._floor == 0 and 0.3 < np.mean(values == 0) < 1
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
        quantiles = outlook.quantiles(smooth=not (self._tick or self._is_often_zero))
        return Distribution(_LOG_ODDS, self._restored(quantiles))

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
        coming = [outlook for outlook in outlooks if outlook is not None]
        farther = coming[-1] if periods[1] > periods[0] else coming[0]
        # Both days' errors are taken from one origin, which keeps them as alike as they really are.
        shared = farther.weights * (coming[0].weights > 0) * (coming[-1].weights > 0)
        rose = after > before + 1e-9 * self._unit
        chance = float(farther.chances(shared if shared.any() else farther.weights) @ rose)
        return (chance * farther.trials + 0.5) / (farther.trials + 1)

    def trials(self, day: int) -> float:
        """How many independent past errors stand behind the forecast for `day`."""
        return self._outlook(max(self._period(day), 1)).trials

    def _period(self, day: int) -> int:
        return int(self.cadence.periods([day])[0])

    def _carried(self, day: int) -> float:
        return float(self._all_values[max(int(np.searchsorted(self._all_days, day, "right")) - 1, 0)])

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
        expected = self._rules.expected(ahead, targets, day)
        misses, weights = self._values[targets] - expected, self._relevance(usable)
        overlap = tried * self.cadence.period_days / self.cadence.gap
        shares, trials = centre_shares(misses, weights / self._rules.volatility, origins, overlap)
        errors = shares @ misses
        amounts = shares @ expected + self._latest / self._unit
        if self._is_often_zero and amounts[(weights > 0) | (origins == origins[-1])].min() > 0.2 * (amounts @ weights):
            # Errors in proportion to the amount expected leave each zero a zero, as for rain.
            spread = amounts.clip(1e-9)
        else:
            spread = mixed_spread(self._rules.spreads(targets, day), errors, weights, trials)
        # The rules were chosen on these very errors, so the next ones will be a little larger.
        errors *= spread[-1] / spread * np.sqrt(1 + 1 / trials) * (period / tried) ** (shares @ GROWTH)
        return _Outlook(float(shares @ expected[:, -1]), errors, weights, trials)

    def _relevance(self, usable: NDArray[np.bool_]) -> Array:
        """Trials count more if they are recent, and from times that were as calm or as wild as now."""
        half_life = max(_HALF_LIFE[0] * YEAR, _HALF_LIFE[1] * self.cadence.gap)
        recency = 0.5 ** ((self._days[-1] - self._days[self._origins]) / half_life)
        moods = np.log(self._rules.recent_volatility)
        likeness = 0.1 + np.exp(-0.5 * ((moods - moods[-1]) / (moods.std() + 1e-6)) ** 2)
        weights: Array = usable * recency * likeness * np.gradient(self._origins)
        return weights / float(weights.sum())

    def _targets(self, span: int) -> tuple[Whole, NDArray[np.bool_]]:
        """For each origin, the value nearest to `span` periods on, and whether it is near enough to count."""
        origins, periods = self._origins, self._periods
        wanted = periods[origins] + span
        after = np.searchsorted(periods, wanted).clip(1, len(periods) - 1)
        nearest = after - (wanted - periods[after - 1] < periods[after] - wanted)
        targets = np.maximum(nearest, origins + 1).clip(max=len(periods) - 1)
        slack = span / 4 + self.cadence.gap / self.cadence.period_days - 1
        usable = (targets > origins) & (wanted <= 0) & (abs(periods[targets] - wanted) <= max(slack, span / 4))
        return targets, usable if usable.sum() >= _LEAST_ORIGINS else targets > origins


def _origins(count: int) -> Whole:
    """The places from which the rules are tried: more of the recent ones, and always the last."""
    first = min(count // 10, 20)
    if count - first <= _ORIGINS:
        return np.arange(first, count)
    back = np.linspace(0, 1, _ORIGINS)
    return np.unique(count - 1 - np.round(back * (_ORIGINS + back * (count - 1 - first - _ORIGINS))).astype(np.int64))


def _moves_in_proportion(values: Array) -> bool:
    """Whether its changes are better told in percent, as those of a price are. Those of a rate near zero are not."""
    if not 0 < 1.5 * values.min() < values.max() < 3000 * values.min() or np.mean(np.diff(values) == 0) > 0.1:
        return False
    in_logs = abs(np.diff(np.log(values))).mean() * np.exp(np.log(values[1:]).mean())
    return bool(in_logs < 0.97 * abs(np.diff(values)).mean())


def _tick(values: Array) -> float:
    """The step in which it moves, if it often stands still; else 0."""
    moves = abs(np.diff(values[-1000:]))
    moved = moves[moves > 1e-9 * moves.max()]
    if not len(moved) or len(moved) > 0.97 * len(moves):
        return 0.0
    steps = moved / moved.min()
    return float(moved.min()) if np.mean(abs(steps - np.round(steps)) < 1e-3) > 0.9 else 0.0
