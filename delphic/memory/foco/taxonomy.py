"""The two-level taxonomy of question forms, and where a question falls in it."""

import math
import re
import threading
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from delphic.domain.errors import StorageError
from delphic.domain.fingerprint import fingerprint
from delphic.domain.question import Question
from delphic.memory.embedder import MAX_CHARS, MINILM, SIGNATURE, WIDTH, Embedder, Vectors, embed, unit
from delphic.system import folders
from delphic.system.files import replacing

# Chosen on questions apart from those that benchmarks/classification.py scores.
WORDING_WEIGHT = 0.6
LONE_TERM_WEIGHT = 0.5  # A term that one example alone uses is often a name, which says nothing about the form.
CLEAR_SIMILARITY = 0.5
CLEAR_MARGIN = 0.11
NEIGHBOUR_SIMILARITY = 0.7
SIBLING_SIMILARITY = 0.55
DUPLICATE_SIMILARITY = 0.7
# How many of the best matches a model chooses among.
CANDIDATES = 12

_NAME = r"[a-z][a-z0-9]*(_[a-z0-9]+)*"
_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_DAY = re.compile(rf"\b(\d{{4}}-\d\d-\d\d|(\d\d? {_MONTH}|{_MONTH} \d\d?(st|nd|rd|th)?)(,? \d{{4}})?)\b")
_indexing = threading.Lock()


class Subcategory(BaseModel):
    """A subcategory: questions of one form, which share a memory."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    id: str = Field(pattern=f"^{_NAME}/{_NAME}$", max_length=100, description="category/leaf, in snake_case.")
    description: str = Field(min_length=1)
    examples: tuple[str, ...] = ()

    @property
    def category(self) -> str:
        return self.id.partition("/")[0]


@dataclass(frozen=True)
class Match:
    """Every leaf's id, best first. Unless the match is clear, a model should choose among the first few.

    `scores` has each leaf's similarity, and `vector` is the question's.
    """

    ranked: list[str]
    similarity: float
    clear: bool
    scores: dict[str, float]
    vector: Vectors = field(compare=False)


@cache
def seed_leaves() -> tuple[Subcategory, ...]:
    seed = tomllib.loads(files(__package__).joinpath("seed_taxonomy.toml").read_text(encoding="utf-8"))
    return tuple(
        Subcategory(id=f"{category}/{name}", **fields)
        for category, leaves in seed.items()
        for name, fields in leaves.items()
    )


class Taxonomy:
    """A fixed set of leaves. Nothing is embedded until it is needed; keep an instance to keep its index."""

    def __init__(self, leaves: Iterable[Subcategory], embedder: Embedder = MINILM) -> None:
        self.embedder = embedder
        self.leaves = {leaf.id: leaf for leaf in leaves}
        self._neighbours: dict[str, list[str]] = {}
        self._built: _Index | None = None
        self._match = lru_cache(maxsize=1024)(self._match_text)  # `classify` and `recall` ask about the same question.

    def match(self, question: Question) -> Match:
        """Rank the leaves by the mean of two likenesses: to a leaf as a whole, and to its closest example."""
        return self._match(_form_of(question.question))

    def _match_text(self, text: str) -> Match:
        [vector] = self.embedder.embed([text])
        if not self.leaves:
            return Match([], 0.0, False, {}, vector)
        index = self._index()
        overlaps = index.wording.overlaps(text)
        leaf_overlaps = np.add.reduceat(overlaps, index.starts) / index.wording.leaf_lengths
        by_leaf = cosines(index.centres, vector) + WORDING_WEIGHT * leaf_overlaps
        by_example = cosines(index.examples, vector) + WORDING_WEIGHT * overlaps
        scores = (by_leaf + np.maximum.reduceat(by_example, index.starts)) / 2
        ranking = self._rank(scores)
        best, second, *_ = *ranking.values(), 0.0
        clear = best >= CLEAR_SIMILARITY and best - second >= CLEAR_MARGIN
        return Match(list(ranking), min(best, 1.0), clear, ranking, vector)

    def neighbours(self, leaf_id: str) -> list[str]:
        """The leaves whose memory may stand in for this one's: its own category first, then nearest first."""
        if leaf_id not in self.leaves:
            return []
        if leaf_id not in self._neighbours:
            leaf = self.leaves[leaf_id]
            others = [(self.leaves[name], near) for name, near in self._around(leaf).items() if name != leaf_id]
            self._neighbours[leaf_id] = [
                *(other.id for other, near in others if other.category == leaf.category and near >= SIBLING_SIMILARITY),
                *(
                    other.id
                    for other, near in others
                    if other.category != leaf.category and near >= NEIGHBOUR_SIMILARITY
                ),
            ]
        return list(self._neighbours[leaf_id])

    def duplicate_of(self, leaf: Subcategory) -> str | None:
        """The leaf that already has this id, or nearly this meaning."""
        if leaf.id in self.leaves:
            return leaf.id
        return next((name for name, near in self._around(leaf).items() if near >= DUPLICATE_SIMILARITY), None)

    def _around(self, leaf: Subcategory) -> dict[str, float]:
        if not self.leaves:
            return {}
        return self._rank(cosines(self._index().centres, _centre(_vectors(leaf, self.embedder))))

    def _rank(self, scores: NDArray[np.floating]) -> dict[str, float]:
        return dict(sorted(zip(self.leaves, scores.tolist(), strict=True), key=lambda pair: (-pair[1], pair[0])))

    def _index(self) -> "_Index":
        if self._built is None:
            with _indexing:  # Questions that start together would each build it.
                self._built = self._built or _Index(list(self.leaves.values()), self.embedder)
        return self._built


class _Index:
    """A row for each leaf and for each of its texts. `starts` says where a leaf's texts begin."""

    def __init__(self, leaves: list[Subcategory], embedder: Embedder) -> None:
        blocks = [_vectors(leaf, embedder) for leaf in leaves]
        self.centres = np.array([_centre(block) for block in blocks])
        self.examples = np.concatenate(blocks)
        self.starts = np.cumsum([0, *map(len, blocks[:-1])])
        self.wording = _Wording([_texts(leaf) for leaf in leaves])


class _Wording:
    """Shared words and word pairs. MiniLM hears the topic; "say", "draw" and "above" give the form.

    scikit-learn's TF-IDF would add over a second of imports to the first forecast of every process.
    """

    def __init__(self, texts_by_leaf: list[list[str]]) -> None:
        rows = [(leaf, _terms(text)) for leaf, texts in enumerate(texts_by_leaf) for text in texts]
        self._rows_with: defaultdict[str, list[int]] = defaultdict(list)
        for row, (_, terms) in enumerate(rows):
            for term in terms:
                self._rows_with[term].append(row)
        self._weights = {
            term: math.log((2 + len(texts_by_leaf)) / (1 + len({rows[row][0] for row in found}))) ** 2
            * (LONE_TERM_WEIGHT if len(found) == 1 else 1)
            for term, found in self._rows_with.items()
        }
        self._lengths = np.array([self._length(terms) for _, terms in rows])
        sums: list[defaultdict[str, float]] = [defaultdict(float) for _ in texts_by_leaf]
        for (leaf, terms), length in zip(rows, self._lengths.tolist(), strict=True):
            for term in terms:
                sums[leaf][term] += math.sqrt(self._weights[term]) / length
        # The length of the sum of a leaf's texts: dividing by it gives a leaf no credit for having many.
        self.leaf_lengths = np.array([math.hypot(*total.values()) or 1.0 for total in sums])

    def overlaps(self, text: str) -> NDArray[np.float64]:
        """The cosine with each example, where a term counts for more the fewer leaves use it."""
        terms = [term for term in _terms(text) if term in self._weights]
        shared = np.zeros(len(self._lengths))
        for term in terms:
            shared[self._rows_with[term]] += self._weights[term]
        shared /= self._lengths * self._length(terms)
        return shared

    def _length(self, terms: list[str]) -> float:
        return math.sqrt(sum(self._weights[term] for term in terms)) or 1.0


def _terms(text: str) -> list[str]:
    stems = ["0" if word.isdigit() else word[:5] for word in re.findall(r'[^\W\d]+|\d+|[$%°#"]', text.lower())]
    return sorted({*stems, *map(" ".join, pairwise(stems))})


def _form_of(text: str) -> str:
    """The first paragraph, with every day made the same one: which day it is says nothing about the form."""
    return _DAY.sub("Sunday", text[:MAX_CHARS].partition("\n\n")[0])


def _texts(leaf: Subcategory) -> list[str]:
    return [_form_of(text) for text in (leaf.description, *leaf.examples)]


def cosines(rows: Vectors, vector: Vectors) -> Vectors:
    # Unlike `@`, einsum wakes no pool of BLAS threads.
    products: Vectors = np.einsum("ij,j->i", rows, vector)
    return products


def _centre(rows: Vectors) -> Vectors:
    return unit(rows.sum(axis=0))


@lru_cache(maxsize=4096)
def _vectors(leaf: Subcategory, embedder: Embedder) -> Vectors:
    """A row for each of the leaf's texts. MiniLM's alone are kept on disk, under a name that follows their content."""
    texts = _texts(leaf)
    if embedder is not MINILM:
        return embedder.embed(texts)
    path = folders.cache_folder() / "leaves" / f"{fingerprint(SIGNATURE, texts)}.f32"
    with suppress(OSError, ValueError):
        stored = np.fromfile(path, dtype=np.float32).reshape(len(texts), WIDTH)
        if np.allclose(np.einsum("ij,ij->i", stored, stored), 1, atol=1e-5):
            return stored
    vectors = embed(texts)
    with suppress(StorageError), replacing(path) as file:
        file.write(vectors.tobytes())
    return vectors
