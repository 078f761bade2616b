"""The variants that a backtest compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.settings import Settings
from delphic.runtime.step import Parts


@dataclass(frozen=True)
class Arm:
    """Settings, and optionally graphs of your own.

    `graph` needs only `ainvoke(question, context=settings)`, giving `{"forecast": {"probabilities": {...}}}`.
    """

    name: str
    settings: Settings = field(default_factory=Settings)
    graph: Any = None
    revision_graph: Any = None

    @property
    def parts(self) -> Parts:
        parts: Parts = getattr(self.graph, "parts", Parts())
        return parts

    def identity(self) -> dict[str, Any]:
        """What must not change when a run is resumed."""
        settings = self.settings.identity()
        settings["model"] = self.parts.model_spec(self.settings) if self.settings.agents else None
        swapped = self.parts.swapped + getattr(self.revision_graph, "parts", Parts()).swapped
        return settings | {"swapped": list(swapped)}


def arms_of(
    presets: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
) -> list[Arm]:
    """An arm for each preset and each combination of the swept values."""
    sweep = sweep or {}
    for name, values in sweep.items():
        if not values:
            raise InputError(f"The sweep of {name!r} has no values.")
    arms = []
    for preset, values in product(dict.fromkeys(presets or ["default"]), product(*sweep.values())):
        swept = dict(zip(sweep, values, strict=True))
        name = ",".join([preset, *(f"{key}={value}" for key, value in swept.items())])
        arms.append(Arm(name, Settings(**{"preset": preset, **(settings or {}), **swept})))
    return arms
