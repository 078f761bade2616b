"""A model's rating of the memory, on ForecastCompass's five criteria."""

import asyncio
from typing import Any

from delphic.domain.errors import ModelError
from delphic.domain.forecast import Recalled
from delphic.domain.settings import Settings
from delphic.memory import chosen_memory
from delphic.memory.foco.memory import Foco
from delphic.memory.lessons import recalled
from delphic.prompts import replies
from delphic.runtime.memories import teaches_privately
from delphic.runtime.step import Step
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop

_RATED = 3


def judge_memory(settings: Settings, version: int) -> list[dict[str, Any]]:
    """One call a subcategory. Another kind of memory is rated on its latest lessons."""
    workspace = Workspace.current()
    kind, private = chosen_memory(settings), teaches_privately(Step(settings, workspace, role="learning"))
    memories: dict[str, tuple[str, list[Recalled]]] = {}
    if kind is None or isinstance(kind, Foco):
        versions = workspace.memory.versions()
        for name, entries in versions.contents(version).items():
            if readable := [entry.recalled() for entry in entries if private or not entry.embedded]:
                memories[name] = versions.taxonomy(version).leaves[name].description, readable
    elif lessons := [one for one in workspace.lessons(kind.name).known(None, private=private) if one["text"]]:
        memories[kind.name] = "Any forecasting question.", [recalled(one, "episode") for one in lessons[-_RATED:]]

    async def rate(name: str) -> dict[str, Any]:
        description, memory = memories[name]
        try:
            reply = await Step(settings, workspace, role="learning").ask(
                "judge", replies.JUDGE, {"description": description, "memory": memory}
            )
        except ModelError as error:
            return {"subcategory": name, "error": str(error)}
        return {"subcategory": name, **reply.model_dump()}

    async def rate_all() -> list[dict[str, Any]]:
        return await asyncio.gather(*map(rate, memories))

    return eventloop.run(rate_all())
