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
_NUMBER = re.compile(r"\d[\d.,]*")
_WHICH_RANGE = re.compile(r"\b(which|what) (\w+ )?(range|bracket|band|interval|bucket|bin)\b", re.IGNORECASE)
_TOUCHED = re.compile(r"\b(hit|touch)\b", re.IGNORECASE)
_DRAW = re.compile(r"\b(draw|tie|tied)\b", re.IGNORECASE)
_WIN = re.compile(r"\b(wins?|beats?)\b", re.IGNORECASE)
_VERSUS = re.compile(r"\bvs?\b", re.IGNORECASE)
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
    if 2 * sum(map(_is_range, labels)) >= len(labels) > 2:
        # A price can touch several ranges on its way.
        return not _TOUCHED.search(title)
    if _is_one_result(title, labels):
        return True
    if _is_ladder(labels) or _SEVERAL.search(title):
        return False
    is_match = len(labels) <= 3 and bool(_MATCH.search(title))
    return is_match or bool(_SINGLE.search(title)) or (all_quoted and bids >= 0.9 and asks <= 1.1)


def _is_range(label: str) -> bool:
    is_bounded = _AT_LEAST.search(label) and _AT_MOST.search(label) and len(_NUMBER.findall(label)) > 1
    return bool(is_bounded or _RANGE.search(_DAY.sub("", label)))


def _is_one_result(title: str, labels: Sequence[str]) -> bool:
    """The ways in which one match can end, or the places where one number can fall."""
    thresholds = [label for label in labels if _AT_LEAST.search(label) or _AT_MOST.search(label)]
    if _WHICH_RANGE.search(title):
        return not _TOUCHED.search(title) and all(
            sum(bool(side.search(label)) for label in thresholds if not _is_range(label)) <= 1
            for side in (_AT_LEAST, _AT_MOST)
        )
    draws, wins = (sum(bool(word.search(label)) for label in labels) for word in (_DRAW, _WIN))
    is_match = (len(labels), draws) == (3, 1) or (len(labels) == wins == 2 and bool(_VERSUS.search(title)))
    return is_match and not thresholds


def _is_ladder(labels: Sequence[str]) -> bool:
    """Most labels are thresholds on the same side, so that one implies another."""
    return any(2 * sum(bool(side.search(label)) for label in labels) > len(labels) for side in (_AT_LEAST, _AT_MOST))
