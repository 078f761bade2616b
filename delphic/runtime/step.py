"""What a node has at hand beside the state."""

import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, lru_cache, partial
from typing import Any

from pydantic import BaseModel

from delphic.domain.errors import ModelError, NoSuchModelError
from delphic.domain.forecast import Receipt
from delphic.domain.question import Question
from delphic.domain.settings import Settings
from delphic.evidence.routing import EvidenceLimit
from delphic.models import ModelSpec
from delphic.models.calls import Request, ask
from delphic.models.framing import habits_of
from delphic.models.metering import metered
from delphic.models.money import Account
from delphic.models.roles import Cast, Role, named_model
from delphic.prompts.answers import shown
from delphic.runtime.fitting import fit
from delphic.runtime.parts import Parts, evidence_limit
from delphic.runtime.workspace import Workspace


@dataclass
class Step:
    settings: Settings
    workspace: Workspace
    parts: Parts = field(default_factory=Parts)
    receipts: list[Receipt] = field(default_factory=list)
    role: Role = "default"
    notes: list[str] = field(default_factory=list)
    unread: frozenset[str] = frozenset()
    """The documents that the last prompt had no room for."""
    _place: object = None
    _sent: Counter[tuple[str, str]] = field(default_factory=Counter, repr=False)

    @cached_property
    def cast(self) -> Cast:
        return self.parts.cast(self.settings)

    @property
    def model(self) -> ModelSpec:
        """The one that plays this node's role."""
        model: ModelSpec = getattr(self.cast, self.role)
        return model

    @property
    def agent_models(self) -> tuple[ModelSpec, ...]:
        return self.cast.agents

    @property
    def evidence_limit(self) -> EvidenceLimit:
        return evidence_limit(self.settings, self.parts)

    def record_time(self, as_of: datetime | None) -> datetime | None:
        return self.workspace.record_as_of or as_of

    async def ask(
        self,
        template: str,
        reply: type[BaseModel],
        variables: Mapping[str, Any],
        *,
        model: ModelSpec | None = None,
        sample: object = None,
        read: Callable[[Any], Any] = lambda reply: reply,
        label: str = "",
    ) -> Any:
        """Fill a template and send it. Of a `Question` among the variables, it sees only what a prompt may show."""
        model = model or self.model
        safe = {
            name: shown(one, model.profile) if isinstance(one, Question) else one for name, one in variables.items()
        }
        render = partial(self.parts.prompts.render, template, model.profile)
        shorten = partial(self._shorten, render, safe, model)
        request = Request(*render(safe), reply, self._place if sample is None else sample, read, label, shorten)
        return await self._send(request, model)

    async def send(self, request: Request, model: ModelSpec | str | None = None) -> Any:
        """Send a prompt through the call layer. Its cost is added to the run's, and each send is a fresh sample."""
        if isinstance(model, str):
            model = self.model if model == self.model.label else named_model(model, self.settings)
        return await self._send(replace(request, sample=(request.sample, self._place)), model or self.model)

    @asynccontextmanager
    async def users_node(
        self, name: str, state: Mapping[str, Any], superstep: int | None = None
    ) -> AsyncIterator[None]:
        """Around a user's node: its LangChain calls are counted, and its samples are told from every other's."""
        question = state.get("question")
        asked = [str(question.get(key)) for key in ("id", "question", "as_of")] if isinstance(question, dict) else None
        outer, self._place = self._place, (name, asked, state.get("round"), state.get("agent"), superstep)
        try:
            async with metered(name, self.settings, self._account, self.receipts):
                yield
        finally:
            self._place = outer

    @property
    def _account(self) -> Account:
        workspace = self.workspace
        return Account(workspace.ledger, workspace.arm, workspace.run, workspace.resuming, workspace.budget)

    async def _send(self, request: Request, model: ModelSpec) -> Any:
        if self._place:
            sent = request.prompt, repr(request.sample)
            self._sent[sent] += 1
            if self._sent[sent] > 1:
                request = replace(request, sample=(request.sample, self._sent[sent]))
        try:
            return await ask(request, model, self.settings, self._account, self.receipts)
        except NoSuchModelError as error:
            panel = self.agent_models
            absent = sum(habits_of(panel[seat % len(panel)]).is_gone for seat in range(self.settings.agents))
            if 2 * absent >= self.settings.agents or (self.role == "learning" and model is self.model):
                raise
            raise ModelError(str(error)) from None

    def _shorten(
        self, render: Any, variables: Mapping[str, Any], model: ModelSpec, tokens: int
    ) -> tuple[str, str] | None:
        if (fitted := fit(render, variables, tokens)) is None:
            return None
        note = f"Evidence was shortened to fit the context of {model.label} ({habits_of(model).context} tokens)."
        _warn_once(note)
        self.notes[:], self.unread = dict.fromkeys([*self.notes, note]), fitted.unread
        return fitted.system, fitted.prompt


@lru_cache(maxsize=64)
def _warn_once(note: str) -> None:
    logging.getLogger("delphic").warning(note)
