"""Mem0, by its own library: the model extracts facts from each resolved question, and agents read the nearest."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from delphic.memory.base import Recollection
from delphic.memory.lessons import Lesson
from delphic.memory.rivals.libraries import LentModels, import_with, require
from delphic.memory.rivals.stored import StoredMemory, episode

_RECALLED = 10
_SCOPE = {"agent_id": "forecaster"}
_INSTRUCTIONS = (
    "Each message records a forecast and how its question resolved. Keep what would help with later forecasts, "
    "including how the forecast compared with the outcome."
)
_TODAY = re.compile(r"(## (?:Observation|Current) Date\n)\d{4}-\d\d-\d\d")


class _Fact(BaseModel):
    id: str
    text: str
    attributed_to: Literal["user", "assistant"]
    linked_memory_ids: list[str] = []


class _Facts(BaseModel):
    """The reply that Mem0's prompt describes."""

    model_config = ConfigDict(title="mem0_extract")

    memory: list[_Fact]


@dataclass
class _Loan:
    models: LentModels
    day: str


class Client:
    """Mem0's model and embedder in one. Its factories make it from a configuration, whose `model` is a `_Loan`."""

    def __init__(self, config: Any) -> None:
        self.config, self._models = config, config.model.models

    def generate_response(self, messages: list[dict[str, str]], **_: Any) -> str:
        system, prompt = (message["content"] for message in messages)
        # Mem0 states the clock's date, which would misdate a backtest's facts and change the prompt overnight.
        prompt = _TODAY.sub(rf"\g<1>{self.config.model.day}", prompt)
        return str(self._models.ask(system, prompt, _Facts).model_dump_json())

    def embed(self, text: str, memory_action: str | None = None) -> Any:
        return self._models.embed([text])[0]

    def embed_batch(self, texts: list[str], memory_action: str | None = None) -> Any:
        return self._models.embed(texts)


class Mem0(StoredMemory):
    calls_to_learn = 1

    def __init__(self) -> None:
        require("mem0", "mem0")

    def open(self) -> None:
        super().open()
        import_with("mem0", MEM0_TELEMETRY="False", MEM0_DIR=str(self.folder))
        from mem0.memory import main, telemetry
        from mem0.utils.factory import EmbedderFactory, LlmFactory

        # In case the program had imported it already.
        main.MEM0_TELEMETRY = telemetry.MEM0_TELEMETRY = False
        LlmFactory.register_provider("delphic", f"{__name__}.Client")
        EmbedderFactory.provider_to_class["delphic"] = f"{__name__}.Client"
        self._width = self.embed(["width"]).shape[1]

    def add(self, store: Path, lesson: Lesson) -> None:
        with self._opened(store, lesson["as_of"][:10]) as mem0:
            mem0.add(episode(lesson), metadata={"question": lesson["question_key"]}, **_SCOPE)

    def forget(self, store: Path, question_key: str) -> None:
        with self._opened(store) as mem0:
            while facts := mem0.get_all(filters=_SCOPE | {"question": question_key})["results"]:
                for fact in facts:
                    mem0.delete(fact["id"])
            # Its latest messages are shown with the next one, and may hold the withdrawn outcome.
            with mem0.db.connection as history:
                history.execute("DELETE FROM messages")

    def search(self, store: Path, questions: Sequence[str]) -> list[Recollection]:
        with self._opened(store) as mem0:
            found = [mem0.search(question, filters=dict(_SCOPE), top_k=_RECALLED) for question in questions]
        return [list(dict.fromkeys(fact["memory"] for fact in one["results"])) for one in found]

    @contextmanager
    def _opened(self, store: Path, day: str = "") -> Iterator[Any]:
        import mem0
        from mem0.configs.base import MemoryConfig
        from mem0.embeddings.configs import EmbedderConfig
        from mem0.llms.configs import LlmConfig

        vectors = {"path": str(store / "qdrant"), "on_disk": True, "embedding_model_dims": self._width}
        with LentModels(self) as models:
            # Unvalidated, since validation knows only Mem0's own providers.
            ours = {"provider": "delphic", "config": {"model": _Loan(models, day)}}
            config = MemoryConfig(
                llm=LlmConfig.model_construct(**ours),
                embedder=EmbedderConfig.model_construct(**ours),
                vector_store={"provider": "qdrant", "config": vectors},
                history_db_path=str(store / "history.db"),
                custom_instructions=_INSTRUCTIONS,
            )
            with closing(mem0.Memory(config)) as opened, closing(opened.vector_store.client):
                yield opened
