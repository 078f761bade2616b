"""A-Mem (arXiv 2502.12110), in our own code and prompts: linked notes, which evolve as new ones arrive."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, create_model

from delphic.memory.base import Recollection
from delphic.memory.embedder import Vectors, unit
from delphic.memory.lessons import Lesson
from delphic.memory.rivals.stored import StoredMemory, episode
from delphic.models.replies import choice, several, text
from delphic.system import eventloop

_NEIGHBOURS = 10
_NEAREST, _WITH_LINKED = 3, 6
_WORDS: Any = several(text(60), 8), ...
_CONTEXT: Any = text(400), ...
_NOTE = create_model("amem_note", keywords=_WORDS, context=_CONTEXT, tags=_WORDS)


@dataclass
class Note:
    """`key` is its question's, and `links` are the keys of other notes."""

    key: str
    day: str
    content: str
    keywords: list[str]
    context: str
    tags: list[str]
    links: list[str] = field(default_factory=list)

    def in_words(self) -> str:
        return f"{self.content}\nContext ({self.day}): {self.context}\nTags: {', '.join(self.tags)}"


class AMem(StoredMemory):
    calls_to_learn = 2

    def add(self, store: Path, lesson: Lesson) -> None:
        notes, vectors = _load(store)
        content = episode(lesson)
        written = self._ask("amem_note", _NOTE, content=content)
        note = Note(lesson["question_key"], lesson["as_of"][:10], content, **written.model_dump())
        changed = [note]
        if neighbours := _nearest(notes, vectors, self._vector(note), _NEIGHBOURS):
            changed += self._link_and_evolve(note, neighbours)
        _save(store, notes | {note.key: note}, vectors | {one.key: self._vector(one) for one in changed})

    def forget(self, store: Path, question_key: str) -> None:
        notes, vectors = _load(store)
        del notes[question_key]
        for note in notes.values():
            note.links = [key for key in note.links if key != question_key]
        _save(store, notes, vectors)

    def search(self, store: Path, questions: Sequence[str]) -> list[Recollection]:
        notes, vectors = _load(store)

        def recalled(vector: Vectors) -> Recollection:
            nearest = _nearest(notes, vectors, vector, _NEAREST)
            linked = {key: notes[key] for note in nearest for key in note.links if notes[key] not in nearest}
            return [note.in_words() for note in nearest + _nearest(linked, vectors, vector, _WITH_LINKED - _NEAREST)]

        return list(map(recalled, self.embed(questions)))

    def _link_and_evolve(self, note: Note, neighbours: list[Note]) -> list[Note]:
        """Returns the neighbours that were rewritten."""
        by_id = {f"n{number}": neighbour for number, neighbour in enumerate(neighbours, 1)}
        shown = {name: neighbour.in_words() for name, neighbour in by_id.items()}
        reply = self._ask("amem_evolve", _evolution(tuple(by_id)), note=note.in_words(), neighbours=shown)
        note.tags = reply.tags or note.tags
        for name in dict.fromkeys(reply.links):
            note.links.append(by_id[name].key)
            by_id[name].links.append(note.key)
        for update in reply.updates:
            neighbour = by_id[update.note]
            neighbour.context, neighbour.tags = update.context or neighbour.context, update.tags or neighbour.tags
        return [by_id[update.note] for update in reply.updates]

    def _ask(self, template: str, reply: type[BaseModel], **variables: Any) -> Any:
        return eventloop.run(self.visit.step.ask(template, reply, variables))

    def _vector(self, note: Note) -> Vectors:
        """The paper embeds all fields as one text, of which MiniLM would read only the start of the content."""
        return unit(self.embed([note.content, " ".join([*note.keywords, *note.tags, note.context])]).sum(axis=0))


@cache
def _evolution(ids: tuple[str, ...]) -> type[BaseModel]:
    update = create_model("update", note=(choice(ids), ...), context=_CONTEXT, tags=_WORDS)
    links, updates = several(choice(ids), len(ids)), several(update, len(ids))
    return create_model("amem_evolve", links=(links, ...), tags=_WORDS, updates=(updates, ...))


def _nearest(notes: dict[str, Note], vectors: dict[str, Vectors], vector: Vectors, count: int) -> list[Note]:
    return sorted(notes.values(), key=lambda note: -round(float(vectors[note.key] @ vector), 5))[:count]


def _load(store: Path) -> tuple[dict[str, Note], dict[str, Vectors]]:
    if not (store / "notes.json").exists():
        return {}, {}
    notes = {fields["key"]: Note(**fields) for fields in json.loads((store / "notes.json").read_text())}
    return notes, dict(zip(notes, np.load(store / "vectors.npy"), strict=True))


def _save(store: Path, notes: dict[str, Note], vectors: dict[str, Vectors]) -> None:
    (store / "notes.json").write_text(json.dumps([asdict(note) for note in notes.values()], indent=1))
    np.save(store / "vectors.npy", np.array([vectors[key] for key in notes]))
