"""A numeric forecast, for a person at a terminal."""

import numpy as np

from delphic.cli.terminal import say, show_table
from delphic.domain.spaces import Answer
from delphic.domain.spaces.scale import SHOWN_INTERVALS, Scale

_WIDTH, _HEIGHT = 60, 4
_BLOCKS = " ▁▂▃▄▅▆▇█"


def show_distribution(scale: Scale, quantiles: Answer) -> None:
    say(f"Median: {scale.spell(quantiles['0.5'])}\n", "bold")
    intervals = [[size, *(scale.spell(quantiles[end]) for end in ends)] for size, ends in SHOWN_INTERVALS.items()]
    show_table([["Chance", "From", "To"], *intervals])
    if quantiles["0.01"] != quantiles["0.99"]:
        say("\n" + "\n".join(_plot(scale, quantiles)))


def _plot(scale: Scale, quantiles: Answer) -> list[str]:
    """The chance of each of some equal stretches, from the 1st percentile to the 99th."""
    ends = quantiles["0.01"], quantiles["0.99"]
    distribution = scale.distribution(quantiles)
    first, last = scale.positions(map(scale.number, ends))
    edges = np.linspace(first, last, _WIDTH + 1)
    chances = np.diff(np.append(distribution.below(edges[:1]), distribution.cdf(edges[1:])))
    eighths = np.ceil(chances / chances.max() * 8 * _HEIGHT).astype(int)
    rows = ["".join(_BLOCKS[one] for one in (eighths - 8 * row).clip(0, 8)).rstrip() for row in range(_HEIGHT)]
    least, most = (scale.spell(end, unit=False) for end in ends)
    return [*reversed(rows), least + most.rjust(_WIDTH - len(least))]
