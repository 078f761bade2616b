"""What both builders share: stock and users' nodes, for `invoke`, `ainvoke`, `batch` and `stream` alike."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, pairwise
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command, Overwrite, Send
from typing_extensions import TypedDict, is_typeddict

from delphic.domain.errors import InputError, suggestion
from delphic.domain.settings import Settings
from delphic.graphs.compiled import Form, Graph
from delphic.graphs.context import SettingsState, chosen_settings, latest, settings_of
from delphic.graphs.unwatched import spare_when_unwatched
from delphic.graphs.user_nodes import Body, Check, Update, UserNode, as_body, run_is_sync
from delphic.memory import check_parts
from delphic.models.roles import Role
from delphic.runtime.parts import OwnNode, Parts
from delphic.runtime.step import Step
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop

__all__ = ["After", "Body", "Branch", "Swaps", "Update", "Wiring"]

# Runs a body, and decides what a failure in it means. It must let LangGraph's `GraphBubbleUp` pass.
Guard = Callable[[Body, Any, Step], Awaitable[Any]]
Swaps = Mapping[str, UserNode]
After = Mapping[str, UserNode | Sequence[UserNode]]
Builder = StateGraph[Any, Any, Any, Any]

_PARTS = ("model", "search", "prompts", "embeddings", "memory", "signals")
_INTERRUPTS = ("interrupt_before", "interrupt_after")
_COMPILE_OPTIONS = ("checkpointer", "cache", "store", "debug", "name", "transformers", *_INTERRUPTS)
# The last superstep in which a user's node chose its own successor. Users cannot remove our edges, so that choice must
# take their place: otherwise both paths would run, and record two forecasts.
_DIVERTED = "diverted_at"


class Branch(Runnable[Any, Any]):
    """A choice of the next nodes. LangGraph would send a plain function to a thread under `ainvoke`."""

    def __init__(self, choose: Callable[[Any, Settings], Any]) -> None:
        self.name, self._choose = choose.__name__.lstrip("_"), choose

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        config = config or {}
        if input.get(_DIVERTED) and input[_DIVERTED] == _superstep(config):
            return []
        chosen = chosen_settings(input, config)
        choice = self._choose(input, settings_of(chosen))
        if not isinstance(choice, list):
            return choice
        return [Send(one.node, one.arg | {"settings": chosen}) if isinstance(one, Send) else one for one in choice]

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self.invoke(input, config)


class Wiring:
    """Builds a graph from its `stock` nodes, as changed by the keywords that its builder was given.

    `roles` says whose model a node calls, and those after it, where that is not the default one.
    """

    def __init__(
        self,
        stock: Mapping[str, Body],
        keywords: Mapping[str, Any],
        check: Check | None = None,
        *,
        roles: Mapping[str, Role] | None = None,
    ) -> None:
        self._stock, self._check, self._roles = stock, check, roles or {}
        self._keywords = keywords = {name: value for name, value in keywords.items() if value is not None}
        known = ["nodes", "after", "state", *_PARTS, *_COMPILE_OPTIONS]
        for name in keywords.keys() - known:
            raise InputError(f"A graph's builder takes no {name!r}. {suggestion(name, known)}")
        self._own: dict[str, UserNode] = dict(keywords.get("nodes", {}))
        for name in {*self._own, *keywords.get("after", {})} - stock.keys():
            raise InputError(f"There is no node {name!r}. {suggestion(name, list(stock))}")
        own_nodes = [OwnNode(name, name, node) for name, node in self._own.items()]
        self._inserted: dict[str, list[str]] = {}
        for anchor, nodes in keywords.get("after", {}).items():
            for node in nodes if isinstance(nodes, list | tuple) else [nodes]:
                name = self._free_name(node, anchor)
                self._own[name] = node
                own_nodes.append(OwnNode(name, anchor, node))
                self._inserted.setdefault(anchor, []).append(name)
        for name, node in self._own.items():
            if not (callable(node) or isinstance(node, Runnable)):
                raise InputError(f"The node {name!r} must be a function or a Runnable.")
        self._extra_keys = _keys_of(keywords.get("state", {}))
        self._in_subgraphs: set[str] = set()
        check_parts(keywords.get("memory"), keywords.get("embeddings"))
        self.parts = Parts.of(own_nodes, **{name: keywords[name] for name in _PARTS if name in keywords})

    def graph(self, state: type, *, output: type, input: type | None = None) -> Builder:
        """An empty graph, whose state also holds the run's settings and the user's keys. A subgraph has no `input`."""
        for key in self._extra_keys.keys() & {*state.__annotations__, "settings"}:
            raise InputError(f"`state` cannot add {key!r}, which is already in the graph's state.")
        added = _keys_of(SettingsState) | self._extra_keys
        # Parallel subgraphs can hand back only the keys that have a reducer.
        returned = {key: kind for key, kind in self._extra_keys.items() if input or hasattr(kind, "__metadata__")}
        return StateGraph(
            _widened(state, added | {_DIVERTED: Annotated[int | None, latest]} if self._own else added),
            Settings,
            input_schema=input and _widened(input, added),
            output_schema=_widened(output, returned),
        )

    def add(self, graph: Builder, *names: str, guard: Guard | None = None) -> None:
        """Add these nodes, and those that the user put after them."""
        keys = list(graph.state_schema.__annotations__)
        for anchor in names:
            for name in anchor, *self._inserted.get(anchor, ()):
                stock = self._stock.get(name)
                body = as_body(name, self._own[name], stock, keys, self._check) if name in self._own else stock
                assert body
                graph.add_node(name, _Node(name, body, guard, self.parts, self._roles.get(anchor, "default")))

    def subgraph(self, graph: Builder) -> CompiledStateGraph[Any, Any, Any, Any]:
        """Compile a part of the graph. Interrupts may name its nodes as if they were the whole graph's."""
        self._in_subgraphs |= graph.nodes.keys()
        asked = {option: self._keywords.get(option, ()) for option in _INTERRUPTS}
        return self._compiled(
            graph, {option: [n for n in names if n in graph.nodes] for option, names in asked.items()}
        )

    def compile(self, graph: Builder, name: str, form: Form) -> Graph:
        options = {"name": name} | {key: value for key, value in self._keywords.items() if key in _COMPILE_OPTIONS}
        for option in _INTERRUPTS:
            if (names := options.get(option, "*")) != "*":
                options[option] = [one for one in names if one not in self._in_subgraphs]
                for unknown in options[option] - graph.nodes.keys():
                    raise InputError(f"There is no node {unknown!r}. {suggestion(unknown, list(graph.nodes))}")
        return Graph(
            **vars(self._compiled(graph, options).copy()), form=form, parts=self.parts, keywords=self._keywords
        )

    def _compiled(self, graph: Builder, options: dict[str, Any]) -> CompiledStateGraph[Any, Any, Any, Any]:
        for anchor in self._inserted.keys() & graph.nodes.keys():
            run = [anchor, *self._inserted[anchor]]
            graph.edges = {(run[-1] if start == anchor else start, end) for start, end in graph.edges}
            graph.branches[run[-1]] = graph.branches.pop(anchor, {})
            for start, end in pairwise(run):
                graph.add_edge(start, end)
        for start, end in [edge for edge in graph.edges if edge[0] in self._own]:
            graph.edges.remove((start, end))
            graph.add_conditional_edges(start, _unless_diverted(end), [end])
        compiled = graph.compile(**options)
        for name in graph.nodes.keys() & (self._stock.keys() - self._own.keys()):
            spare_when_unwatched(compiled.nodes[name])
        for name, node in self._own.items():
            if name in graph.nodes and isinstance(node, Pregel):  # So that it is drawn, and its state can be read.
                compiled.nodes[name].subgraphs = [node]
        return compiled

    def _free_name(self, node: UserNode, anchor: str) -> str:
        name = getattr(node, "__name__", None) or getattr(node, "name", None) or ""
        name = name if name.isidentifier() and name != "LangGraph" else f"after_{anchor}"
        candidates = chain([name], (f"{name}_{number}" for number in count(2)))
        return next(one for one in candidates if one not in self._stock and one not in self._own)


class _Node(Runnable[Any, Any]):
    def __init__(self, name: str, body: Body, guard: Guard | None, parts: Parts, role: Role) -> None:
        self.name, self._body, self._guard, self._parts, self._role = name, body, guard, parts, role

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return eventloop.run(self._run(input, config or {}, sync=True))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return await eventloop.run_async(self._run(input, config or {}, sync=False))

    async def _run(self, state: Any, config: RunnableConfig, *, sync: bool) -> Any:
        if sync or run_is_sync.get():
            run_is_sync.set(sync)
        chosen = chosen_settings(state, config)
        step = Step(settings_of(chosen), await Workspace.current_async(), self._parts, role=self._role)
        result = await (self._guard(self._body, state, step) if self._guard else self._body(state, step))
        if isinstance(result, Command) and result.graph:
            return result
        update = dict(result.update or {} if isinstance(result, Command) else result)
        if chosen != state.get("settings"):
            update.setdefault("settings", chosen)
        if isinstance(result, Command) and result.goto:
            update[_DIVERTED] = _superstep(config)
        if step.receipts:
            listed = update.get("receipts", [])
            is_reset = isinstance(listed, Overwrite)
            update["receipts"] = Overwrite(listed.value + step.receipts) if is_reset else listed + step.receipts
        return replace(result, update=update) if isinstance(result, Command) else update


def _superstep(config: RunnableConfig) -> int | None:
    return config.get("metadata", {}).get("langgraph_step")


def _unless_diverted(end: str) -> Branch:
    def onward(state: Any, settings: Settings) -> str:
        return end

    return Branch(onward)


def _keys_of(state: Any) -> dict[str, Any]:
    if is_typeddict(state):
        hints = get_type_hints(state, include_extras=True).items()
        return {key: get_args(hint)[0] if get_origin(hint) in (Required, NotRequired) else hint for key, hint in hints}
    if not isinstance(state, Mapping):
        raise InputError("`state` takes a TypedDict of the keys to add, or a dict of their names and types.")
    return dict(state)


def _widened(schema: type, keys: Mapping[str, Any]) -> Any:
    make: Any = TypedDict
    return make(schema.__name__, _keys_of(schema) | dict(keys), total=False) if keys else schema
