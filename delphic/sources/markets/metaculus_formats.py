"""Answers in the form that Metaculus accepts: bounded probabilities, and a distribution as a list of chances."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil, floor

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.spaces import Answer
from delphic.system.http import Record

FLOOR = 0.001
USUAL_BUCKETS = 200
# A bucket's chance lies between these, each divided by the number of buckets. Both leave room for rounding.
_LEAST, _MOST = 0.01 * 1.01, 40 * 0.9999
_LEAST_TAIL = FLOOR * 1.001
# Of an answer that lies mostly past an open end, this much of the excess stays there. The rest pays for the floors.
_KEPT_OUTSIDE = 0.97


def payload(asked: Record, question: Question, answer: Answer) -> Record:
    """`asked` is the question as Metaculus has it now, and `question` as it was forecast."""
    if (question.kind or "") != (asked["type"] if asked["type"] not in ("binary", "multiple_choice") else ""):
        raise InputError("The question's type has changed on Metaculus. Forecast it again.")
    if question.kind:
        return {"continuous_cdf": continuous_cdf(asked, question, answer)}
    if answer.keys() != set(question.outcomes) or not all(0 <= value <= 1 for value in answer.values()):
        raise InputError(f"A forecast of {question.id} needs a probability for each of its outcomes.")
    bounded = within_bounds(answer)
    if asked["type"] == "binary":
        return {"probability_yes": bounded["Yes"]}
    if {option.strip() for option in asked["options"]} != bounded.keys():
        raise InputError("The question's options have changed on Metaculus. Forecast it again.")
    return {"probability_yes_per_category": {option: bounded[option.strip()] for option in asked["options"]}}


def within_bounds(probabilities: Mapping[str, float]) -> dict[str, float]:
    """Each at least FLOOR and all summing to 1. What the floor adds is taken from the others in proportion."""
    total = sum(probabilities.values())
    if total <= 0 or len(probabilities) * FLOOR >= 1:
        raise InputError("These probabilities cannot be fitted to the bounds of Metaculus.")
    excess = {label: max(value / total - FLOOR, 0) for label, value in probabilities.items()}
    scale = (1 - len(excess) * FLOOR) / sum(excess.values())
    return {label: round(FLOOR + value * scale, 9) for label, value in excess.items()}


def buckets(asked: Record) -> int:
    return int(asked.get("inbound_outcome_count") or asked["scaling"].get("inbound_outcome_count") or USUAL_BUCKETS)


def open_ends(asked: Record) -> tuple[bool, bool]:
    below, above = (asked.get(end, asked["scaling"].get(end)) for end in ("open_lower_bound", "open_upper_bound"))
    return bool(below), bool(above)


def continuous_cdf(asked: Record, question: Question, quantiles: Answer) -> list[float]:
    scale = question.scale
    distribution, edges = scale.distribution(quantiles), scale.positions(_edges(asked))
    # A value on the lower end belongs to the first bucket, not to the tail.
    chances = [float(distribution.below(edges[0])), *distribution.cdf(edges[1:]).tolist()]
    return within_rules(chances, *open_ends(asked))


def within_rules(chances: Sequence[float], open_below: bool, open_above: bool) -> list[float]:
    """Rising chances at the edges of the buckets, with every step and tail of a size that is allowed.

    Each half is fitted outwards from the median, so that neither floors nor caps move it. Only a closed end can: the
    buckets between the two must have room for half of the chance.
    """
    count = len(chances) - 1
    given = [chances[0] if open_below else 0.0, *chances[1:-1], chances[-1] if open_above else 1.0]
    if given[0] >= 0.5 or given[-1] <= 0.5:
        median, chance = (0.0, given[0]) if given[0] >= 0.5 else (float(count), given[-1])
    else:
        after = next(edge for edge, chance in enumerate(given) if chance >= 0.5)
        median, chance = after - (given[after] - 0.5) / (given[after] - given[after - 1]), 0.5
    room = 0.5 * count / _MOST
    median = min(max(median, 0 if open_below else room), count if open_above else count - room)
    level = 0.5 + (chance - 0.5) * _KEPT_OUTSIDE

    below, above = range(ceil(median) - 1, -1, -1), range(floor(median) + 1, count + 1)
    lower = _half([(median - edge, chance - given[edge]) for edge in below], chance, level, count, open_below)
    upper = _half([(edge - median, given[edge] - chance) for edge in above], 1 - chance, 1 - level, count, open_above)
    on_an_edge = [level] if median == floor(median) else []
    fitted = [*(level - passed for passed in reversed(lower)), *on_an_edge, *(level + passed for passed in upper)]
    return [round(value, 10) + 0.0 for value in fitted]


def _half(edges: list[tuple[float, float]], had: float, has: float, count: int, is_open: bool) -> list[float]:
    """The chance between the median and each edge on one side, from the edge's distance and the forecast's own chance.

    The side `had` that much of the forecast, and now `has` this much. What a bucket cannot hold goes to the next.
    """
    if not edges:
        return []
    least, most, width = _LEAST / count, _MOST / count, edges[-1][0]
    inside = has - _LEAST_TAIL * is_open
    shrink = (inside - least * width) / had if had else 0
    passed = [0.0]
    for (before, _), (distance, chance) in pairwise([(0.0, 0.0), *edges]):
        gap, left = distance - before, width - distance
        lowest = max(passed[-1] + least * gap, 0 if is_open else inside - most * left)
        highest = min(passed[-1] + most * gap, inside - least * left)
        passed.append(min(max(chance * shrink + least * distance, lowest), highest))
    return passed[1:]


def _edges(asked: Record) -> list[float]:
    low, high, zero = (asked["scaling"].get(name) for name in ("range_min", "range_max", "zero_point"))
    count = buckets(asked)
    shares = [edge / count for edge in range(1, count)]
    if zero is not None:
        ratio = (high - zero) / (low - zero)
        shares = [(ratio**share - 1) / (ratio - 1) for share in shares]
    return [low, *(low + (high - low) * share for share in shares), high]
