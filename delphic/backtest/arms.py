"""The variants that a backtest compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.settings import Settings
from delphic.runtime.step import Parts

MAX_SEEDS = 100


@dataclass(frozen=True)
class Arm:
    """Settings, and optionally graphs of your own.

    `graph` needs only `ainvoke(question, context=settings)`, giving `{"forecast": {"probabilities": {...}}}`.
    Arms with the same `seed_of` are seeds of one arm, and are reported together under that name.
    """

    name: str
    settings: Settings = field(default_factory=Settings)
    graph: Any = None
    revision_graph: Any = None
    seed_of: str | None = None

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
    """An arm for each preset and each combination of the swept values. Swept seeds are reported together."""
    sweep = sweep or {}
    for name, values in sweep.items():
        if not values:
            raise InputError(f"The sweep of {name!r} has no values.")
    arms = []
    for preset, values in product(dict.fromkeys(presets or ["default"]), product(*sweep.values())):
        swept = dict(zip(sweep, values, strict=True))
        seed_of = _name(preset, {key: swept[key] for key in swept if key != "seed"}) if "seed" in swept else None
        chosen = Settings(**{"preset": preset, **(settings or {}), **swept})
        arms.append(Arm(_name(preset, swept), chosen, seed_of=seed_of))
    return arms


def with_seeds(arms: Sequence[Arm], seeds: int) -> list[Arm]:
    """Each arm on that many seeds, counted from its own. Every seed has its own samples, memory and track record."""
    if isinstance(seeds, bool) or not isinstance(seeds, int) or not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"`seeds` says how many to run, from 1 to {MAX_SEEDS}, and cannot be {seeds!r}.")
    if seeds == 1:
        return list(arms)
    if any(arm.seed_of for arm in arms):
        raise InputError("Give either a number of seeds or a sweep of seed, not both.")
    return [
        replace(arm, name=_name(arm.name, {"seed": seed}), settings=arm.settings.replace(seed=seed), seed_of=arm.name)
        for arm in arms
        for seed in range(arm.settings.seed, arm.settings.seed + seeds)
    ]


def _name(stem: str, swept: Mapping[str, Any]) -> str:
    return ",".join([stem, *(f"{key}={value}" for key, value in swept.items())])
