"""A model's rating of the memory, on ForecastCompass's five criteria."""

import asyncio
from typing import Any

from delphic.domain.errors import ModelError
from delphic.domain.forecast import Recalled
from delphic.domain.settings import Settings
from delphic.prompts import replies
from delphic.runtime.step import Step
from delphic.runtime.workspace import Workspace
from delphic.system import eventloop


def judge_memory(settings: Settings, version: int) -> list[dict[str, Any]]:
    """One call a subcategory. A rival memory is rated on what it would recall now."""
    workspace = Workspace.current()
    history = workspace.memory.history()
    leaves = history.taxonomy(version).leaves
    memories: dict[str, tuple[str, list[Recalled]]] = {
        leaf: (leaves[leaf].description, [entry.recalled() for entry in entries])
        for leaf, entries in history.contents(version).items()
    }
    if settings.memory in ("reflexion", "episodic"):
        latest = workspace.lessons(settings.memory).latest(None)
        memories = {settings.memory: ("Any forecasting question.", latest)} if latest else {}

    async def rate(name: str) -> dict[str, Any]:
        description, memory = memories[name]
        try:
            reply = await Step(settings, workspace).ask(
                "judge", replies.JUDGE, {"description": description, "memory": memory}
            )
        except ModelError as error:
            return {"subcategory": name, "error": str(error)}
        return {"subcategory": name, **reply}

    async def rate_all() -> list[dict[str, Any]]:
        return await asyncio.gather(*map(rate, memories))

    return eventloop.run(rate_all())
