"""The variants that a backtest compares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING, Any

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.graphs.compiled import Graph
from delphic.graphs.forecast import build_forecast_graph
from delphic.graphs.revision import build_revision_graph, revision_nodes
from delphic.memory import Memory, chosen_memory
from delphic.runtime.parts import Parts

if TYPE_CHECKING:
    from delphic.backtest.replay import Recording

MAX_SEEDS = 100
_LEARNED_WITH = ("model", "search", "prompts", "embeddings", "memory")


@dataclass(frozen=True)
class Arm:
    """Settings, and optionally graphs of your own.

    `graph` needs only `ainvoke(question, context=settings)`, giving `{"forecast": {"probabilities": {...}}}`.
    Arms with the same `seed_of` are seeds of one arm, and are reported together under that name.
    An arm that `replays` a recording is asked only the questions that it has.
    """

    name: str
    settings: Settings = field(default_factory=Settings)
    graph: Any = None
    revision_graph: Any = None
    seed_of: str | None = None
    replays: "Recording | None" = field(default=None, repr=False)

    @property
    def parts(self) -> Parts:
        return self.graph.parts if isinstance(self.graph, Graph) else Parts()

    @property
    def memory(self) -> Memory | None:
        return chosen_memory(self.settings, self.parts.memory)

    @property
    def learns(self) -> bool:
        """A revision graph of your own runs whatever the settings say of memory."""
        return self.memory is not None or self.revision_graph is not None

    def answers(self, question: Question) -> bool:
        return self.replays is None or question.key in self.replays.answers

    def built(self, **shared: Any) -> "Arm":
        """With both its graphs. They get the builders' keywords in `shared`, except where they have their own."""
        shared = {name: value for name, value in shared.items() if value is not None}
        graph = _built(self.graph, build_forecast_graph, _only(shared, lambda node: node not in revision_nodes))
        arm = replace(self, graph=graph)
        if not arm.learns:
            return arm
        # Learning uses the forecast's model, search, prompts, embeddings and memory.
        inherited = graph.keywords if isinstance(graph, Graph) else shared
        keywords = {name: inherited[name] for name in _LEARNED_WITH if name in inherited}
        nodes = _only({name: shared.get(name) for name in ("nodes", "after")}, lambda node: node in revision_nodes)
        if nodes:
            keywords |= nodes | {"state": shared.get("state")}
        return replace(arm, revision_graph=_built(self.revision_graph, build_revision_graph, keywords))

    def identity(self) -> dict[str, Any]:
        """What must not change when a run is resumed."""
        settings = self.settings.identity() | self.parts.models_identity(self.settings)
        ours = [graph for graph in (self.graph, self.revision_graph) if isinstance(graph, Graph)]
        return settings | {
            "swapped": [name for graph in ours for name in graph.parts.swapped],
            "learns": self.learns,
            "graph": _identity(self.graph),
            "revision_graph": _identity(self.revision_graph),
        }


def arms_from(given: Sequence[Arm | str]) -> list[Arm]:
    """A name stands for that preset."""
    listed = [given] if isinstance(given, Arm | str) else given
    return [arms_of([arm])[0] if isinstance(arm, str) else arm for arm in listed]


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


def _built(graph: Any, build: Callable[..., Graph], shared: Mapping[str, Any]) -> Any:
    if graph is None:
        return build(**shared)
    if not shared or not isinstance(graph, Graph):
        return graph
    own = graph.keywords
    merged = {name: {**shared[name], **own[name]} for name in ("nodes", "after") if name in shared and name in own}
    rebuilt = build(**{**shared, **own, **merged})
    return rebuilt.copy({name: getattr(graph, name) for name in ("config", "checkpointer", "store")})


def _only(keywords: Mapping[str, Any], belongs: Callable[[str], bool]) -> dict[str, Any]:
    """The keywords that were given, without the nodes of the other graph."""
    by_node = {
        name: {node: body for node, body in (keywords.get(name) or {}).items() if belongs(node)} or None
        for name in ("nodes", "after")
    }
    return {name: value for name, value in {**keywords, **by_node}.items() if value is not None}


def _identity(graph: Any) -> dict[str, Any]:
    """Of a graph that we did not build, only the class can be told."""
    if isinstance(parts := getattr(graph, "parts", None), Parts):
        return parts.identity()
    return {} if graph is None else {"class": type(graph).__qualname__}
