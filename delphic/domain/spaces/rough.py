"""Answers on a scale from a model that cannot keep seven numbers in order: one value, and how much it doubts it."""

import math
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, Field, create_model

if TYPE_CHECKING:
    from delphic.domain.spaces.scale import Scale

_DOUBTS = {"small": 0.5, "medium": 1.0, "large": 2.0}
_CANDIDATES = 21
# Of the range, and of the value itself where nothing else gives a size.
_DEVIATION_IN_A_RANGE, _DEVIATION_OF_A_VALUE = 1 / 6, 1 / 4


def rough_reply(scale: "Scale", pattern: str) -> type[BaseModel]:
    """The value is chosen from a list where one can be drawn up, and else written to `pattern`."""

    def usable(text: str) -> str:
        scale.check([scale.number(text)])
        return text

    likeliest: Any = Annotated[str, Field(pattern=pattern), AfterValidator(usable)]
    if candidates := _candidates(scale):
        likeliest = Literal[candidates]
    doubt: Any = Literal[tuple(_DOUBTS)]
    return create_model("answer", likeliest=(likeliest, ...), doubt=(doubt, ...))


def rough_numbers(scale: "Scale", reply: Any, levels: list[float]) -> list[float]:
    """The quantiles of a bell curve."""
    [centre] = scale.positions([scale.number(reply.likeliest)])
    bell = NormalDist(centre, _DOUBTS[reply.doubt] * (_deviation(scale) or abs(centre) * _DEVIATION_OF_A_VALUE or 1))
    numbers: list[float] = scale.numbers(np.array([bell.inv_cdf(one) for one in levels])).clip(*scale.limits).tolist()
    return numbers


def _deviation(scale: "Scale") -> float | None:
    least, most = scale.positions(scale.ends)
    return (most - least) * _DEVIATION_IN_A_RANGE if math.isfinite(most - least) else scale.yardstick


def _candidates(scale: "Scale") -> tuple[str, ...]:
    if scale.grid is not None:
        numbers = np.quantile(scale.grid, np.linspace(0.02, 0.98, _CANDIDATES))
    elif scale.latest is not None and scale.yardstick:
        numbers = scale.latest + scale.yardstick * np.linspace(-2, 2, _CANDIDATES)
    else:
        return ()
    return tuple(dict.fromkeys(str(scale.value(number)) for number in numbers.clip(*scale.limits)))
