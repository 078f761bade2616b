"""The live objects that a graph was built with, and what follows from them and the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from delphic.domain.settings import Settings
from delphic.evidence.routing import EvidenceLimit
from delphic.models import ModelSpec
from delphic.models.descriptions import describe
from delphic.models.roles import Cast, cast_of
from delphic.prompts import Prompts
from delphic.track import Signal, checked_signals

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.retrievers import BaseRetriever

    from delphic.evidence.providers import Search

_USUAL = Settings()
_STOCK_PROMPTS = Prompts()


class OwnNode(NamedTuple):
    """A user's node. `anchor` is the stock node that it follows or, if it has the same name, replaces."""

    name: str
    anchor: str
    node: Any

    @property
    def label(self) -> str:
        """Setups and backtests are stored under this."""
        return self.name if self.name == self.anchor else f"{self.name} after {self.anchor}"


@dataclass(frozen=True)
class Parts:
    """The live objects that were given to a graph's builder."""

    model: ModelSpec | None = None
    retriever: "BaseRetriever | None" = None
    own_nodes: tuple[OwnNode, ...] = ()
    prompts: Prompts = _STOCK_PROMPTS
    embeddings: "Embeddings | None" = None
    memory: Any = None
    signals: tuple[Signal, ...] = ()

    @classmethod
    def of(
        cls,
        own_nodes: Sequence[OwnNode] = (),
        *,
        model: Any = None,
        search: "BaseRetriever | None" = None,
        prompts: str | PathLike[str] | Mapping[str, str] | Prompts | None = None,
        embeddings: "Embeddings | None" = None,
        memory: Any = None,
        signals: Sequence[Signal] | None = None,
    ) -> "Parts":
        """From a builder's keywords. The `model` and `prompts` of other parts may be passed on as they are."""
        return cls(
            model if model is None or isinstance(model, ModelSpec) else ModelSpec.of(model),
            search,
            tuple(own_nodes),
            prompts if isinstance(prompts, Prompts) else _STOCK_PROMPTS if prompts is None else Prompts(prompts),
            embeddings,
            memory,
            checked_signals(signals or ()),
        )

    @property
    def swapped(self) -> tuple[str, ...]:
        return tuple(sorted(one.label for one in self.own_nodes))

    def swapped_at(self, *anchors: str) -> list[str]:
        """The labels of the user's nodes that replace or follow these."""
        return sorted(one.label for one in self.own_nodes if one.anchor in anchors)

    @cached_property
    def search(self) -> "Search | None":
        from delphic.evidence.providers import from_retriever

        return None if self.retriever is None else from_retriever(self.retriever)

    def identity(self) -> dict[str, Any]:
        """JSON data on each part that was given. It is the same in the next process, so a run can resume by it."""
        parts = {
            "model": self.model and self.model.lasting_key,
            "search": describe(self.retriever).digest if self.retriever is not None else None,
            "nodes": {one.label: describe(one.node).digest for one in self.own_nodes},
            "prompts": self.prompts.fingerprint(),
            "embeddings": describe(self.embeddings).digest if self.embeddings is not None else None,
            "memory": describe(self.memory).digest if self.memory is not None else None,
            "signals": [signal.identity() for signal in self.signals],
        }
        return {name: part for name, part in parts.items() if part}

    def cast(self, settings: Settings) -> Cast:
        return cast_of(settings, self.model)

    def agent_models_for(self, settings: Settings) -> tuple[ModelSpec, ...]:
        return self.cast(settings).agents

    def models_identity(self, settings: Settings) -> dict[str, Any]:
        """What the settings that name models stand for today, since `delphic.toml` may change under them."""
        cast = self.cast(settings)

        def key(model: ModelSpec) -> str:
            return model.label if model.chat else model.lasting_key

        def unless_default(model: ModelSpec) -> str | None:
            return None if model is cast.default else key(model)

        has_panel = bool(settings.agent_models) or cast.agents != (cast.default,)
        return {
            "model": key(cast.default) if settings.agents else None,
            "agent_models": list(map(key, cast.agents)) if has_panel else [],
            "research_model": unless_default(cast.research),
            "learning_model": unless_default(cast.learning),
        }


def evidence_limit(settings: Settings, parts: Parts) -> EvidenceLimit:
    """The room for evidence: what the settings say if they were changed, else what every agent's profile allows."""
    profiles = [model.profile for model in parts.agent_models_for(settings)]
    documents, chars = settings.max_documents, settings.evidence_chars
    return EvidenceLimit(
        min(one.documents or documents for one in profiles) if documents == _USUAL.max_documents else documents,
        min(one.evidence_chars or chars for one in profiles) if chars == _USUAL.evidence_chars else chars,
    )
