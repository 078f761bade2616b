"""What a node has at hand beside the state."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from delphic.domain.forecast import Receipt
from delphic.domain.settings import Settings
from delphic.evidence.routing import EvidenceLimit
from delphic.models.calls import Account, Request, ask
from delphic.models.providers import Endpoint, connection, open_endpoint
from delphic.models.schema import Schema
from delphic.models.specs import default_spec, is_embedded
from delphic.prompts import render
from delphic.runtime.workspace import Workspace

if TYPE_CHECKING:
    from langchain_core.retrievers import BaseRetriever

    from delphic.evidence.providers import Search

# The embedded model reads a few hundred tokens a second.
_SMALL_ROOM = EvidenceLimit(documents=6, chars=1800)
_USUAL = Settings()
_endpoints: dict[tuple[str, str | None, str | None], Endpoint] = {}


@dataclass(frozen=True)
class Parts:
    """The live objects that were given to a graph's builder."""

    model: Endpoint | None = None
    retriever: "BaseRetriever | None" = None
    swaps: Mapping[str, Callable[..., Any]] = field(default_factory=dict)

    @property
    def swapped(self) -> tuple[str, ...]:
        return tuple(sorted(self.swaps))

    @cached_property
    def search(self) -> "Search | None":
        from delphic.evidence.providers import from_retriever

        return None if self.retriever is None else from_retriever(self.retriever)

    def model_spec(self, settings: Settings) -> str:
        return self.model.spec if self.model else settings.model or default_spec()

    def agent_specs(self, settings: Settings) -> tuple[str, ...]:
        return settings.agent_models or (self.model_spec(settings),)


def evidence_limit(settings: Settings, parts: Parts) -> EvidenceLimit:
    """The room for evidence. With the embedded model on the panel it is small, unless the settings enlarge it."""
    room = EvidenceLimit(settings.max_documents, settings.evidence_chars)
    if not any(map(is_embedded, parts.agent_specs(settings))):
        return room
    return EvidenceLimit(
        _SMALL_ROOM.documents if room.documents == _USUAL.max_documents else room.documents,
        _SMALL_ROOM.chars if room.chars == _USUAL.evidence_chars else room.chars,
    )


@dataclass
class Step:
    settings: Settings
    workspace: Workspace
    parts: Parts = field(default_factory=Parts)
    receipts: list[Receipt] = field(default_factory=list)

    @property
    def small(self) -> bool:
        """Whether prompts must suit the embedded model."""
        return is_embedded(self.parts.model_spec(self.settings))

    @property
    def evidence_limit(self) -> EvidenceLimit:
        return evidence_limit(self.settings, self.parts)

    def record_time(self, as_of: datetime | None) -> datetime | None:
        return self.workspace.record_as_of or as_of

    async def ask(
        self,
        template: str,
        schema: Schema,
        variables: dict[str, Any],
        *,
        model: str | None = None,
        sample: object = None,
        read: Callable[[Any], Any] = lambda reply: reply,
        label: str = "",
    ) -> Any:
        """Fill one of the package's templates, and send it."""
        small = is_embedded(model) if model else self.small
        system, prompt = render(template, small=small, **variables)
        return await self.send(Request(system, prompt, schema, sample, read, label), model)

    async def send(self, request: Request, model: str | None = None) -> Any:
        """Send a prompt through the call layer. Its cost is added to the run's."""
        workspace = self.workspace
        account = Account(workspace.ledger, workspace.arm, workspace.run, workspace.resuming, workspace.budget)
        return await ask(request, await self._endpoint(model), self.settings, account, self.receipts)

    async def _endpoint(self, spec: str | None) -> Endpoint:
        spec = spec or self.parts.model_spec(self.settings)
        if self.parts.model and spec == self.parts.model.spec:
            return self.parts.model
        wanted = connection(spec)
        if wanted not in _endpoints:
            _endpoints[wanted] = await asyncio.to_thread(open_endpoint, *wanted)
        return _endpoints[wanted]
