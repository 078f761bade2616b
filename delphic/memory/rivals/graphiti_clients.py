"""Graphiti on Kuzu, an embedded graph database, with Delphic's model and embedder. Importing this imports Graphiti."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import kuzu
from graphiti_core import Graphiti
from graphiti_core.cross_encoder.client import CrossEncoderClient
from graphiti_core.driver.kuzu_driver import KuzuDriver
from graphiti_core.embedder.client import EmbedderClient
from graphiti_core.graph_queries import get_fulltext_indices
from graphiti_core.llm_client.client import LLMClient

from delphic.evidence.ranking import relevance
from delphic.memory.base import Memory
from delphic.memory.rivals.libraries import LentModels


@contextmanager
def opened_graph(path: Path, memory: Memory) -> Iterator[Any]:
    is_new = not path.exists()
    driver = KuzuDriver(str(path))
    with LentModels(memory) as models, closing(driver.db), closing(driver.client):
        if is_new:
            # Graphiti searches these indexes, but its driver for Kuzu does not make them.
            with kuzu.Connection(driver.db) as connection:
                for statement in get_fulltext_indices(driver.provider):
                    connection.execute(statement)
        yield Graphiti(
            graph_driver=driver, llm_client=_Model(models), embedder=_Embedder(models), cross_encoder=_Ranker()
        )


class _Model(LLMClient):  # type: ignore[misc]
    def __init__(self, models: LentModels) -> None:
        super().__init__(None)
        self._models = models

    async def _generate_response(self, messages: list[Any], response_model: Any, *_: Any, **__: Any) -> Any:
        system = "\n\n".join(message.content for message in messages if message.role == "system")
        prompt = "\n\n".join(message.content for message in messages if message.role != "system")
        return (await asyncio.to_thread(self._models.ask, system, prompt, response_model)).model_dump()


class _Embedder(EmbedderClient):  # type: ignore[misc]
    def __init__(self, models: LentModels) -> None:
        self._models = models

    async def create(self, input_data: str | list[str]) -> list[float]:
        return self._models.embed([input_data] if isinstance(input_data, str) else input_data)[0]

    async def create_batch(self, input_data_list: list[str]) -> list[list[float]]:
        return self._models.embed(input_data_list)


class _Ranker(CrossEncoderClient):  # type: ignore[misc]
    """The default search does not rerank, but without a ranker Graphiti would make a client for OpenAI."""

    async def rank(self, query: str, passages: list[str]) -> list[tuple[str, float]]:
        return sorted(zip(passages, relevance(query, passages), strict=True), key=lambda pair: -pair[1])
