"""What each outcome of a question says about its series."""

import math
import re
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

from delphic.domain.question import Question
from delphic.domain.spaces.order import MULTIPLIERS

_NUMBER = re.compile(
    rf"((?<![\d%])-)?(\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d*\.?\d+)(?: ?({'|'.join(MULTIPLIERS)})\b)?",
)
_UNITS = re.compile(r"[$€£¥%]| ?°[cf]?| ?\b(?:degrees?|percent|usd|eur)\b")
# A label with # for each figure; which ends it gives; and whether a value on an end counts.
_WORDINGS = [
    (r"(above|over|(more|greater|higher) than|exceeds?|>) ?#", "low", False),
    (r"(at least|>=|≥) ?#|# ?(\+|(or|and) (more|above|higher|greater|over|up))", "low", True),
    (r"(below|under|(less|fewer|lower) than|<) ?#", "high", False),
    (r"(at most|up to|<=|≤) ?#|# (or|and) (less|fewer|below|lower|under)", "high", True),
    (r"(between |from )?# ?(-|–|—|to|and) ?#|(exactly )?#", "both", True),
]
_RISES = {"yes", "true", "up", "above", "over", "higher"}
# Such a question is about the whole path, and not the value on the day that it closes.
_ANY_TIME = re.compile(r"\b(hits?|reach(es)?|touch(es)?|dips?|ever|any (time|point|day))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Event:
    """The value on `day` is above that on the day `start` or, with no start, between `low` and `high`."""

    day: int
    start: int | None = None
    low: float = -math.inf
    high: float = math.inf
    with_low: bool = False
    with_high: bool = False

    @property
    def ends(self) -> list[float]:
        return [end for end in (self.low, self.high) if math.isfinite(end)]


def events_of(question: Question) -> dict[str, Event]:
    """By label, or nothing unless all are understood. Of a yes/no question, only Yes is listed."""
    labels, level = question.outcomes, question.above
    if level is not None and not question.exclusive and all(days := [_day(label) for label in labels]):
        return {label: _above(level, day) for label, day in zip(labels, days, strict=True)}
    if not question.due or (not question.target_date and _ANY_TIME.search(question.question)):
        return {}
    day = question.due.toordinal()
    rising = [label for label in labels if label.casefold() in _RISES]
    if level is not None and len(rising) == 1 and len(labels) == 1 + question.exclusive:
        return {rising[0]: _above(level, day)}
    events = {label: event for label in labels if (event := _worded(label, question.unit or "", day))}
    if len(events) < len(labels):
        return {}
    return _without_gaps(events) if question.exclusive else events


def _day(label: str) -> int:
    try:
        return date.fromisoformat(label).toordinal() if "-" in label else 0
    except ValueError:
        return 0


def _above(level: float | date, day: int) -> Event:
    return Event(day, start=level.toordinal()) if isinstance(level, date) else Event(day, low=level)


def _worded(label: str, unit: str, day: int) -> Event | None:
    text = " ".join(label.casefold().replace("\u2212", "-").split())
    if unit:
        text = re.sub(rf"(?<=\d) ?{re.escape(unit.casefold())}(?!\w)", "", text)
    text = re.sub(r"(?<=\d) - ?(?=\d)", " to ", _UNITS.sub("", text))
    figures = _NUMBER.findall(text)
    numbers = [float(sign + digits.replace(",", "")) * MULTIPLIERS.get(size, 1) for sign, digits, size in figures]
    # In "100-110k" the size belongs to both.
    if (
        len(figures) == 2
        and not figures[0][2]
        and (first := numbers[0] * MULTIPLIERS.get(figures[1][2], 1)) <= numbers[1]
    ):
        numbers[0] = first
    wording = re.sub(r"(?<=#)(?=[^ ])", " ", _NUMBER.sub("#", text)).strip()
    for pattern, side, closed in _WORDINGS:
        if numbers and re.fullmatch(pattern, wording):
            low, high = -math.inf if side == "high" else min(numbers), math.inf if side == "low" else max(numbers)
            return Event(day, None, low, high, closed, closed)
    return None


def _without_gaps(bins: dict[str, Event]) -> dict[str, Event]:
    """Bins such as 60-61 and 62-63 are of rounded values, so they meet halfway. A shared end is the upper bin's."""
    joined = dict(bins)
    for lower, upper in pairwise(sorted(bins, key=lambda label: (bins[label].low, bins[label].high))):
        below, above = bins[lower], bins[upper]
        if below.high > above.low:
            return {}
        edge, is_uppers = (below.high + above.low) / 2, above.with_low or not below.with_high
        joined[lower] = replace(joined[lower], high=edge, with_high=not is_uppers)
        joined[upper] = replace(joined[upper], low=edge, with_low=is_uppers)
    return joined
