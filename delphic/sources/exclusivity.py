"""Whether exactly one outcome of a benchmark's list will happen, judged only from what a forecaster could see.

Calling a list exclusive forces its probabilities to sum to one, so doubt means non-exclusive.
"""

import re
from collections.abc import Sequence

_SEVERAL = re.compile(
    r"\b(top[- ](\d+|two|three|four|five|ten)|podium|say|mention\w*|nomin(ees|at\w+)|qualif(y|iers)|hit|reach|winners"
    r"|playoffs|medals?|relegated|spread|totals?|scorers?|touchdowns?|more markets|which \w+(?<![si])s)\b",
    re.IGNORECASE,
)
_SINGLE = re.compile(r"\b(winner|champion|decision|(who|which( \w+){1,3}) (will win|wins))\b", re.IGNORECASE)
_MATCH = re.compile(r"\b(vs?|at)\b|\badvances\b")
_AT_LEAST = re.compile(
    r"\b(above|over|more than|at least|or (more|higher)|exceeds?|after \d)\b|[>≥]|\d\+", re.IGNORECASE
)
_AT_MOST = re.compile(
    r"\b(below|under|(less|fewer) than|at most|or (less|fewer|lower)|before|by)\b|[<≤]", re.IGNORECASE
)
_RANGE = re.compile(r"\d[%kmb]? ?(to|and|-|–) ?[$€£]?\d", re.IGNORECASE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def is_exclusive(title: str, labels: Sequence[str], quotes: Sequence[tuple[float, float]] = ()) -> bool:
    """`quotes` holds the bid and the ask of each outcome that has them."""
    if {label.casefold() for label in labels} == {"yes", "no"}:
        return True
    bids, asks = sum(bid for bid, _ in quotes), sum(ask for _, ask in quotes)
    all_quoted = len(quotes) == len(labels)
    # Bids far above one, or asks far below it, would be free money if exactly one outcome paid.
    if len(labels) < 2 or bids > 1.1 or (all_quoted and asks < 0.85):
        return False
    if 2 * sum(bool(_RANGE.search(_DAY.sub("", label))) for label in labels) >= len(labels) > 2:
        return True
    if _is_ladder(labels) or _SEVERAL.search(title):
        return False
    is_match = len(labels) <= 3 and bool(_MATCH.search(title))
    return is_match or bool(_SINGLE.search(title)) or (all_quoted and bids >= 0.9 and asks <= 1.1)


def _is_ladder(labels: Sequence[str]) -> bool:
    """Most labels are thresholds on the same side, so that one implies another."""
    return any(2 * sum(bool(side.search(label)) for label in labels) > len(labels) for side in (_AT_LEAST, _AT_MOST))
