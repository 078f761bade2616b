"""Graphiti, by its own library: resolved questions become a temporal graph, and agents read the nearest facts."""

import asyncio
import os
import warnings
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from delphic.memory.base import Recollection
from delphic.memory.lessons import Lesson
from delphic.memory.rivals.libraries import import_with, require
from delphic.memory.rivals.stored import StoredMemory, episode

_RECALLED = 10
_SOURCE = "A forecast, and how its question resolved"


class Graphiti(StoredMemory):
    """Each use runs on an event loop of its own thread, since the library blocks between its awaits."""

    # Entities, their duplicates, facts and summaries; then about two for each fact.
    calls_to_learn = 10

    def __init__(self) -> None:
        require("graphiti", "graphiti_core", "kuzu")

    def open(self) -> None:
        super().open()
        os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"  # Read at each use.
        # Kuzu is the one embedded store that it offers on every Python that Delphic runs on.
        warnings.filterwarnings("ignore", "The Kuzu backend is deprecated")
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="graphiti_core")
        # It would load any .env file above its own folder, and so change the keys and addresses of a run under way.
        import_with("graphiti_core", PYTHON_DOTENV_DISABLED="1")

    def add(self, store: Path, lesson: Lesson) -> None:
        from graphiti_core.nodes import EpisodeType

        known = datetime.fromisoformat(lesson["as_of"])
        with self._opened(store) as graph:
            asyncio.run(graph.add_episode(lesson["question_key"], episode(lesson), _SOURCE, known, EpisodeType.text))

    def forget(self, store: Path, question_key: str) -> None:
        async def remove(graph: Any) -> None:
            query = "MATCH (e:Episodic {name: $name}) RETURN e.uuid AS uuid"
            for row in (await graph.driver.execute_query(query, name=question_key))[0]:
                await graph.remove_episode(row["uuid"])

        with self._opened(store) as graph:
            asyncio.run(remove(graph))

    def search(self, store: Path, questions: Sequence[str]) -> list[Recollection]:
        with self._opened(store) as graph:
            found = [asyncio.run(graph.search(question, num_results=_RECALLED)) for question in questions]
        return [list(dict.fromkeys(map(_dated, edges))) for edges in found]

    def _opened(self, store: Path) -> Any:
        from delphic.memory.rivals.graphiti_clients import opened_graph

        return opened_graph(store / "graph.kuzu", self)


def _dated(edge: Any) -> str:
    ends = {"from": edge.valid_at, "until": edge.invalid_at}
    span = " ".join(f"{word} {moment.date()}" for word, moment in ends.items() if moment)
    return f"{edge.fact} ({span})" if span else str(edge.fact)
