"""Ladders: outcomes of which one implies the next, such as "Above 97" and "Above 90", or "By May" and "By June"."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

Ladder = tuple[str, ...]

_NUMBER = (
    r"(?P<sign>[-\u2212])?[$€£¥]?(?P<digits>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d*\.?\d+)(?![,.]?\d)"
    r"(?: ?(?P<unit>thousand|million|billion|trillion|bn|k|m|b|t)\b)?"
)
MULTIPLIERS = {"thousand": 1e3, "k": 1e3, "million": 1e6, "m": 1e6, "billion": 1e9, "bn": 1e9, "b": 1e9}
MULTIPLIERS |= {"trillion": 1e12, "t": 1e12}
_ABOVE = r"\b(?:above|over|(?:more|greater|higher) than|at least|exceeds?)|>=?|≥|↑"
_BELOW = r"\b(?:below|under|(?:less|fewer|lower) than|at most|within|top)|<=?|≤|↓"
# With the sign that makes the likeliest rung the greatest.
_THRESHOLDS = [
    (re.compile(rf"(?:{_ABOVE}) ?{_NUMBER}"), -1),
    (re.compile(rf"(?:{_BELOW}) ?{_NUMBER}"), 1),
    (re.compile(rf"(?<![\d.,]){_NUMBER}[^\d]*?(?:\+|\b(?:or|and) (?:more|above|higher|greater|over|up)\b)"), -1),
    (re.compile(rf"(?<![\d.,]){_NUMBER}[^\d]*?\b(?:or|and) (?:less|fewer|below|lower|under)\b"), 1),
]
_MONTH_OR_YEAR = r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|20\d\d)"
# Dates with slashes are left out: which figure is the month is unclear.
_DEADLINE = re.compile(rf"(.*\b(by|before)) (?:the )?(?:end of )?([^/]*{_MONTH_OR_YEAR}[^/]*?)\??")
_NEGATION = re.compile(r"\b(?:no|not|never)\b")
_BLANK = re.compile(
    rf"(\bby|\bbefore|{_ABOVE}|{_BELOW}) ?(?:__|\.\.\.|…|\?|\b(?:which|what|when|each|these|the following)\b)"
)
_HALF_A_YEAR = 183
# A rung with nothing firm behind it gives way to one that has.
_LEAST_FIRMNESS = 0.01


@lru_cache(maxsize=1024)
def word_before_blank(question: str) -> str:
    """The "by" of "Will it launch by...?", whose outcomes may then be bare dates."""
    found = _BLANK.search(question.casefold())
    return found[1] if found else ""


def ladders(labels: Sequence[str], lead_in: str = "") -> list[Ladder]:
    """Each from its least likely rung to its likeliest. Labels are rungs of one ladder if only the figure differs."""
    found: dict[tuple[str, bool], dict[str, float]] = defaultdict(dict)
    for label in labels:
        text = " ".join(label.casefold().split())
        if not _NEGATION.search(text) and (rung := _rung(text) or (lead_in and _rung(f"{lead_in} {text}"))):
            found[rung[:2]][label] = rung[2]
    heights = (_in_coming_year(some) if lacks_year else some for (_, lacks_year), some in found.items())
    return [tuple(sorted(some, key=some.__getitem__)) for some in heights if len(some) > 1]


def in_order(answer: Mapping[str, float], ladder: Ladder, firm: Mapping[str, float]) -> dict[str, float]:
    """The nearest probabilities that never fall along the ladder. The firmer a rung, the less it moves."""
    given = [answer[label] for label in ladder]
    if given != sorted(given):
        from scipy.optimize import isotonic_regression

        given = isotonic_regression(given, weights=[_LEAST_FIRMNESS + firm.get(one, 0) for one in ladder]).x.tolist()
    return dict(zip(ladder, given, strict=True))


def _rung(text: str) -> tuple[str, bool, float] | None:
    """The wording without its figure, whether that is a date without a year, and its height."""
    for pattern, sign in _THRESHOLDS:
        if found := pattern.search(text):
            number = float(found["digits"].replace(",", "")) * MULTIPLIERS.get(found["unit"], 1)
            start, end = found.start("sign" if found["sign"] else "digits"), max(found.end("digits"), found.end("unit"))
            wording = re.sub(r"[$€£¥]|s\b", "", f"{text[:start]}#{text[end:]}")
            return wording, False, sign * (-number if found["sign"] else number)
    if found := _DEADLINE.fullmatch(text):
        from dateutil.parser import parse

        # "By June" means its last day, and "before June" its first. No question is about the leap year 1904.
        default = datetime.fromisoformat("1904-12-31" if found[2] == "by" else "1904-01-01")
        try:
            day = parse(found[3], default=default, ignoretz=True)
        except (ValueError, OverflowError):
            return None
        return found[1], day.year == default.year, day.toordinal() + day.hour / 24
    return None


def _in_coming_year(days: dict[str, float]) -> dict[str, float]:
    """Dates without a year may run past New Year. Where that is unclear, they are left unordered."""
    listed = list(days.values())
    falls = [earlier - later for earlier, later in pairwise(listed) if later < earlier]
    if not falls or max(listed) - min(listed) < _HALF_A_YEAR:
        return days
    if len(falls) == 1 and falls[0] > _HALF_A_YEAR and listed[-1] < listed[0]:
        return {label: position for position, label in enumerate(days)}
    return {}
