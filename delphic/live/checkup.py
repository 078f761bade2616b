"""One small request to each thing that Delphic is set up to use."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Literal

from delphic.domain.errors import DelphicError, InputError, ServiceError, StorageError, suggestion
from delphic.domain.memories import NO_MEMORY
from delphic.domain.settings import Settings
from delphic.evidence.providers import SEARCH_VARIABLES, open_search
from delphic.memory.embedder import embed
from delphic.models import ModelSpec
from delphic.models.calls import Request, probe
from delphic.models.config import config_file, read_config
from delphic.models.faults import without_keys
from delphic.models.framing import habits_of
from delphic.models.roles import cast_of, named_model
from delphic.runtime.workspace import Workspace
from delphic.sources.markets import VENUES, list_open
from delphic.system import eventloop
from delphic.system.folders import data_folder

AREAS = ("models", "search", "venues", "stores")
Status = Literal["ok", "failed", "skipped"]
_REPLY = {
    "title": "checkup",
    "type": "object",
    "properties": {"probability": {"type": "number", "minimum": 0, "maximum": 1}},
    "required": ["probability"],
    "additionalProperties": False,
}
_MENDS = {
    "search": "Check its key or address and your network, or choose another with --set search=NAME.",
    "venues": "Check your network and any token. Only its own markets need it.",
    "stores": "Check DELPHIC_HOME, DELPHIC_DATABASE_URL and DELPHIC_CHROMA_URL.",
}


@dataclass(frozen=True)
class Finding:
    area: str
    name: str
    status: Status
    detail: str
    seconds: float


@dataclass(frozen=True)
class Check:
    """`run` blocks. It says what it found, or raises."""

    area: str
    name: str
    run: Callable[[], str]

    def finding(self) -> Finding:
        began = time.monotonic()
        status: Status = "ok"
        try:
            detail = self.run()
        except _SkippedError as reason:
            status, detail = "skipped", str(reason)
        except Exception as error:
            cause = str(error) if isinstance(error, DelphicError) else without_keys(f"{type(error).__name__}: {error}")
            status, detail = "failed", f"{cause.rstrip('.')}. {_MENDS.get(self.area, '')}".strip()
        return Finding(self.area, self.name, status, detail, round(time.monotonic() - began, 2))


class _SkippedError(Exception):
    pass


def checks(settings: Settings, areas: list[str]) -> list[Check]:
    for unknown in set(areas) - set(AREAS):
        raise InputError(f"There is no check {unknown!r}. {suggestion(unknown, list(AREAS))}")
    listers = dict(zip(AREAS, (_models, _searches, _venues, _stores), strict=True))
    return [Check(area, *one) for area in AREAS if area in areas for one in listers[area](settings)]


Listed = Iterator[tuple[str, Callable[[], str]]]


def _models(settings: Settings) -> Listed:
    try:
        cast = cast_of(settings)
        names = {model: model.label for model in cast.all}
        names |= {named_model(name, settings): name for name in read_config().models}
    except InputError as error:
        yield config_file() or "settings", partial(_fail, error)
        return
    parts = {"default": [cast.default], "agents": cast.agents, "research": [cast.research], "learning": [cast.learning]}
    for model, name in names.items():
        roles = [role for role, players in parts.items() if model in players]
        yield name, partial(_model, model, settings, roles)


def _model(model: ModelSpec, settings: Settings, roles: list[str]) -> str:
    if model.is_embedded:
        if not find_spec("mistralrs"):
            raise InputError("The embedded model has no build for this machine. Choose another with --model.")
        raise _SkippedError(f"Not loaded, since that is slow. {model.profile.note}")
    request = Request("You are a forecaster.", "What is the probability that a fair coin lands heads?", _REPLY)
    receipt = eventloop.run(probe(request, model, settings))
    habits, price = habits_of(model), model.price(settings)
    facts = [f"Answered as {without_keys(receipt['model'], model.secrets)}"]
    facts += [f"plays {', '.join(roles)}"] * bool(roles)
    facts += [f"context of {habits.context} tokens"] * bool(habits.context)
    facts += ["is asked for JSON in the prompt"] * (habits.manner.schema == "none")
    if price is None:
        facts.append("its price is unknown, so --budget needs input_price and output_price")
    else:
        facts.append("free" if price.is_free else f"${price.input:g} and ${price.output:g} a million tokens in and out")
    return f"{'; '.join(facts)}."


def _searches(settings: Settings) -> Listed:
    names = [name for name, variable in SEARCH_VARIABLES.items() if os.environ.get(variable, "").strip()]
    if settings.search != "none" and (settings.search != "auto" or not names):
        names.append("duckduckgo" if settings.search == "auto" else settings.search)
    for name in dict.fromkeys(names):
        yield name, partial(_search, name)


def _search(name: str) -> str:
    if not open_search(name)("weather", as_of=None, limit=1):
        raise ServiceError("It answered, but found nothing for a common word")
    return "Found a page."


def _venues(settings: Settings) -> Listed:
    return ((name, partial(_venue, name)) for name in VENUES)


def _venue(name: str) -> str:
    if name == "metaculus" and not os.environ.get("METACULUS_TOKEN", "").strip():
        raise _SkippedError("METACULUS_TOKEN is not set.")
    return "Read an open question." if list_open(name, limit=1).cases else "Answered, with no open question."


def _stores(settings: Settings) -> Listed:
    yield from [("folder", _folder), ("ledger", _ledger), ("memory", _memory)]
    if settings.memory != NO_MEMORY:
        yield "embeddings", _embeddings


def _folder() -> str:
    folder = data_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(b"delphic")
    except OSError as error:
        raise StorageError(f"Cannot write in {folder}: {error.strerror}") from None
    return f"{folder} can be written."


def _ledger() -> str:
    Workspace.current().ledger.revision()
    return "It can be read."


def _memory() -> str:
    return f"At version {Workspace.current().memory.versions().head}."


def _embeddings() -> str:
    embed(["Will it rain?"])
    return "The model is downloaded, and runs."


def _fail(error: Exception) -> str:
    raise error
