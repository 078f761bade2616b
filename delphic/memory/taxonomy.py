"""The two-level taxonomy of question forms, and where a question falls in it."""

import tomllib
from collections.abc import Iterable
from functools import cache, cached_property
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from delphic.memory.embedder import Vectors, embed
from delphic.question import Question

_NAME = r"[a-z][a-z0-9]*(_[a-z0-9]+)*"


class Leaf(BaseModel):
    """A subcategory: questions of one form, which share a memory."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    id: str = Field(pattern=f"^{_NAME}/{_NAME}$", max_length=100, description="category/leaf, in snake_case.")
    description: str = Field(min_length=1)
    examples: tuple[str, ...] = ()

    @property
    def category(self) -> str:
        return self.id.partition("/")[0]


class Match(NamedTuple):
    ranked: list[str]
    similarity: float
    clear: bool


@cache
def seed_leaves() -> tuple[Leaf, ...]:
    tables = tomllib.loads(files(__package__).joinpath("seed_taxonomy.toml").read_text(encoding="utf-8"))
    return tuple(Leaf(id=f"{c}/{name}", **fields) for c, leaves in tables.items() for name, fields in leaves.items())


class Taxonomy:
    def __init__(self, leaves: Iterable[Leaf]) -> None:
        self.leaves = {leaf.id: leaf for leaf in leaves}

    @cached_property
    def _centres(self) -> Vectors:
        return np.array([_centre(leaf) for leaf in self.leaves.values()])

    def _rank(self, vector: Vectors) -> list[tuple[str, float]]:
        return sorted(zip(self.leaves, (self._centres @ vector).tolist(), strict=True), key=lambda pair: -pair[1])

    def match(self, question: Question) -> Match:
        ranked = self._rank(embed([question.question])[0])
        return Match([name for name, _ in ranked], ranked[0][1], ranked[0][1] - ranked[1][1] > 0.08)

    def neighbours(self, leaf_id: str) -> list[str]:
        leaf = self.leaves[leaf_id]
        near = [name for name, score in self._rank(_centre(leaf)) if name != leaf_id and score > 0.5]
        return sorted(near, key=lambda name: self.leaves[name].category != leaf.category)

    def duplicate_of(self, leaf: Leaf) -> str | None:
        name, score = self._rank(_centre(leaf))[0]
        return name if score > 0.8 else None


def _centre(leaf: Leaf) -> Vectors:
    mean: Vectors = embed([leaf.description, *leaf.examples]).mean(axis=0)
    return mean / np.linalg.norm(mean)
