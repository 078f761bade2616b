"""What agents are told of a history: facts to reason from, and no forecast to copy."""

from datetime import date

import numpy as np

from delphic.domain.question import Question
from delphic.domain.series import Series
from delphic.domain.spaces.distribution import Array
from delphic.series.cadence import YEAR, Cadence, Whole
from delphic.series.events import events_of

_RECENT, _SPANS, _YEARS, _LEAST_CHANGES = 8, 4, 5, 4
_EARLIER = {"a month": 30, "three months": 91, "a year": 365, "five years": 1826}
# A season is this many days to either side.
_SEASON = 7


def summary(question: Question, history: Series) -> list[str]:
    """A few lines. `history` must hold only what was known at `as_of`."""
    if not history.days:
        return []
    days, values = np.array(history.days), np.array(history.values)
    lines = ["Latest values: " + "; ".join(f"{_day(day)}: {_number(value)}" for day, value in _pairs(history))]
    if len(days) <= _RECENT:
        return lines
    gap, last = Cadence.of(days).gap, history.days[-1]
    earlier = {
        name: np.searchsorted(days, last - span + 2 * (gap > 20), "right") - 1 for name, span in _EARLIER.items()
    }
    if older := [
        f"{name} before: {_number(values[at])}" for name, at in earlier.items() if 0 <= at < len(days) - _RECENT
    ]:
        lines.append("Earlier, counting from the last: " + "; ".join(older))
    recent = days > last - max(YEAR, _RECENT * gap)
    least, most = _number(values[recent].min()), _number(values[recent].max())
    lines.append(f"Since {_day(days[recent][0])}: lowest {least}, highest {most}")
    targets = [day for day in _targets(question) if day > last][:_SPANS]
    lines += filter(None, (_changes(days, values, day - last, gap) for day in targets))
    if gap < YEAR / 2:
        lines += filter(None, (_other_years(days, values, day, gap) for day in (last, *targets)))
    return lines


def _pairs(history: Series) -> list[tuple[int, float]]:
    return list(zip(history.days[-_RECENT:], history.values[-_RECENT:], strict=True))


def _targets(question: Question) -> list[int]:
    named = set() if question.kind else {event.day for event in events_of(question).values()}
    return sorted(named or ([question.due.toordinal()] if question.due else []))


def _changes(days: Whole, values: Array, span: int, gap: float) -> str | None:
    span = max(span, round(gap))
    ends = (days >= days[0] + span) & (days > days[-1] - max(_YEARS * YEAR, 20 * gap))
    if ends.sum() < _LEAST_CHANGES:
        return None
    changes = values[ends] - values[np.searchsorted(days, days[ends] - span + 3 * (gap > 20), "right") - 1]
    low, middle, high = (
        f"{change:+.3g}" if abs(change) < 1e3 else f"{change:+.0f}" for change in np.quantile(changes, [0.1, 0.5, 0.9])
    )
    return (
        f"Change over {span} days, since {_day(days[ends][0])}: median {middle}, 80% between {low} and {high}; "
        f"up {np.mean(changes > 0):.0%} of the time, unchanged {np.mean(changes == 0):.0%}"
    )


def _other_years(days: Whole, values: Array, day: int, gap: float) -> str | None:
    found, first = [], max(1, int((day - days[-1] - gap / 2) // YEAR) + 1)
    for back in range(first, first + _YEARS):
        then = day - round(back * YEAR)
        # A longer period's value is carried, so it may be dated well before the day.
        near = abs(days - then) <= _SEASON if gap < 2 * _SEASON else (days <= then + 2) & (days > then + 2 - 1.1 * gap)
        if near.any():
            value = values[near].mean() if gap < 2 * _SEASON else values[near][-1]
            found.append(f"{date.fromordinal(then).year}: {_number(value, 4 if gap < 2 * _SEASON else 7)}")
    return f"Around {date.fromordinal(day):%d %B} in other years: " + "; ".join(found) if found else None


def _day(day: int) -> str:
    return date.fromordinal(day).isoformat()


def _number(value: float, digits: int = 7) -> str:
    """With no separators or exponent, which small models copy badly."""
    return np.format_float_positional(value, digits, fractional=False, trim="-")
