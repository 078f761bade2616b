"""A subcategory's own record, counted in code: a model cannot tell from single events how far to move."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from typing_extensions import TypedDict

from delphic.memory.lessons import Lesson

_EDGES = (0, 10, 30, 50, 70, 90, 100)


class Band(TypedDict):
    """Probabilities from `low` to `high` percent. If they were right, `happened` would be `expected` +- `noise`."""

    low: int
    high: int
    count: int
    mean: float
    happened: int
    expected: float
    noise: float


class Ranks(TypedDict):
    """Where numeric outcomes fell, against the 80% interval and the median."""

    count: int
    below: int
    inside: int
    above: int
    above_median: int


class Figures(TypedDict):
    questions: int
    events: int
    overall: Band | None
    bands: list[Band]
    ranks: Ranks | None


def figures_of(lessons: Sequence[Lesson]) -> Figures:
    pairs = [pair for lesson in lessons for pair in lesson["pairs"]]
    banded: list[list[tuple[float, bool]]] = [[] for _ in _EDGES[1:]]
    for pair in pairs:
        banded[bisect_right(_EDGES[1:-1], round(100 * pair[0], 6))].append(pair)
    ranks = [lesson["rank"] for lesson in lessons if lesson["rank"] is not None]
    return Figures(
        questions=len(lessons),
        events=len({lesson["event"] for lesson in lessons}),
        overall=_band(pairs, 0, 100) if pairs else None,
        bands=[_band(some, *edges) for some, edges in zip(banded, pairwise(_EDGES), strict=True) if some],
        ranks=_ranks(ranks) if ranks else None,
    )


def counts_of(figures: Figures) -> set[tuple[int, int]]:
    """Each "3 of 8" that the figures bear out: of one band or of several that adjoin, either way round."""
    bands = figures["bands"]
    runs = [bands[start:end] for start in range(len(bands)) for end in range(start + 1, len(bands) + 1)]
    counts = {(sum(band["happened"] for band in run), sum(band["count"] for band in run)) for run in runs}
    if ranks := figures["ranks"]:
        parts = ranks["below"], ranks["inside"], ranks["above"], ranks["above_median"]
        counts |= {(part, ranks["count"]) for part in parts}
    return counts | {(whole - part, whole) for part, whole in counts}


def _band(pairs: Sequence[tuple[float, bool]], low: int, high: int) -> Band:
    chances = [chance for chance, _ in pairs]
    return Band(
        low=low,
        high=high,
        count=len(pairs),
        mean=fmean(chances),
        happened=sum(happened for _, happened in pairs),
        expected=math.fsum(chances),
        noise=math.sqrt(math.fsum(chance * (1 - chance) for chance in chances)),
    )


def _ranks(ranks: Sequence[float]) -> Ranks:
    below, above = sum(rank < 0.1 for rank in ranks), sum(rank > 0.9 for rank in ranks)
    return Ranks(
        count=len(ranks),
        below=below,
        inside=len(ranks) - below - above,
        above=above,
        above_median=sum(rank > 0.5 for rank in ranks),
    )
