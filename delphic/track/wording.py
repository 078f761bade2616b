"""What wording alone says about a question's kin: the stock phrases it shares, and its nearest neighbours."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from delphic.track.known import WINDOW

Words = tuple[str, ...]

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[^\W\u3040-\u9fff]+|[\u3040-\u9fff]")
_NUMBER = re.compile(r"\d+(?:[-.,:/]\d+)*")
_MAX_WORDS = 60
_PHRASE_WORDS = 6
_MIN_PHRASE_WORDS = 4
_BLANK = "*"
_MIN_FAMILY = 5
# A phrase is part of a template if this share of the family has it. Rarer ones name the particular case.
_TEMPLATE_SHARE = 0.1


@lru_cache(WINDOW)
def words_of(text: str) -> Words:
    """The first words, with every number and numeric date made alike."""
    return tuple(_WORD.findall(_NUMBER.sub("0", text[: 20 * _MAX_WORDS].casefold()))[:_MAX_WORDS])


@dataclass
class Phrasebook:
    """Finds mass-produced questions by the phrases that they share.

    It holds the uses of common words and of stock phrases, and the family that each such phrase belongs to.
    """

    words: dict[str, int]
    phrases: dict[str, int]
    families: dict[str, str]

    def __post_init__(self) -> None:
        self._kin: dict[Words, tuple[str, str]] = {}

    @classmethod
    def of(cls, wordings: Sequence[Words]) -> Self:
        phrasebook = cls(_stock(word for words in wordings for word in dict.fromkeys(words)), {}, {})
        phrases = {words: phrasebook._phrases_in(words) for words in dict.fromkeys(wordings)}
        phrasebook.phrases = _stock(phrase for words in wordings for phrase in phrases[words])
        phrasebook._kin = {words: phrasebook._kin_by(found) for words, found in phrases.items()}
        phrasebook.families = {family: family for family, _ in phrasebook._kin.values()}
        for words, (family, _) in phrasebook._kin.items():
            for phrase in filter(phrasebook.phrases.__contains__, phrases[words]):
                phrasebook.families.setdefault(phrase, family)
        return phrasebook

    def kin(self, words: Words) -> tuple[str, str]:
        """Its family, named by the commonest phrase, and its template within that. Both are empty for a one-off."""
        if words in self._kin:
            return self._kin[words]
        # A question that has only part of a family's wording may lack the phrase that names it.
        phrase, template = self._kin_by(self._phrases_in(words))
        return self.families.get(phrase, phrase), template

    def _kin_by(self, phrases: Sequence[str]) -> tuple[str, str]:
        counted = [(self.phrases[phrase], phrase) for phrase in phrases if phrase in self.phrases]
        most, family = max(counted, default=(0, ""))
        return family, " | ".join(phrase for count, phrase in counted if count >= _TEMPLATE_SHARE * most)

    def _phrases_in(self, words: Words) -> list[str]:
        """Runs of words, with a blank in place of each stretch of rare ones."""
        skeleton: list[str] = []
        for is_common, stretch in groupby(words, self.words.__contains__):
            skeleton += stretch if is_common else [_BLANK]
        runs = (skeleton[start : start + _PHRASE_WORDS] for start in range(max(1, len(skeleton) - _PHRASE_WORDS + 1)))
        return list(dict.fromkeys(" ".join(run) for run in runs if len(run) - run.count(_BLANK) >= _MIN_PHRASE_WORDS))


def _stock(uses: Iterable[str]) -> dict[str, int]:
    return {used: count for used, count in Counter(uses).items() if count >= _MIN_FAMILY}


@dataclass
class Neighbours:
    """Search by the cosine of TF-IDF vectors.

    It holds each word's rarity and the positions of the wordings that have it, and the length of each wording's vector.
    """

    rarities: dict[str, float]
    holders: dict[str, list[int]]
    lengths: list[float]

    @classmethod
    def of(cls, wordings: Sequence[Words]) -> Self:
        if not any(wordings):
            return cls({}, {}, [])
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer(analyzer=list, binary=True, norm=None)
        vectors = vectorizer.fit_transform(wordings).tocsc()
        words = vectorizer.get_feature_names_out().tolist()
        holders = (part.tolist() for part in np.split(vectors.indices, vectors.indptr[1:-1]))
        return cls(
            dict(zip(words, vectorizer.idf_.tolist(), strict=True)),
            dict(zip(words, holders, strict=True)),
            np.sqrt(vectors.power(2) @ np.ones(len(words))).clip(1).tolist(),
        )

    def __post_init__(self) -> None:
        self._lengths = np.array(self.lengths)
        self._rarest = max(self.rarities.values(), default=1.0)
        self._arrays: dict[str, NDArray[np.intp]] = {}

    def nearest(self, words: Words, least: float) -> NDArray[np.intp]:
        """Positions of the wordings that are at least so similar, nearest first. Of equals, the first wins."""
        similarity = self.similarities(words)
        near = np.flatnonzero(similarity >= least)
        return near[np.argsort(-similarity[near], kind="stable")]

    def similarity(self, words: Words, other: Words) -> float:
        """Of two wordings that need not be among those held."""
        first, second = self._vector(words), self._vector(other)
        lengths = math.hypot(*first.values()) * math.hypot(*second.values())
        return sum(first[word] ** 2 for word in first.keys() & second.keys()) / (lengths or 1)

    def similarities(self, words: Words) -> NDArray[np.float64]:
        rarities = self._vector(words)
        overlap = np.zeros(len(self.lengths))
        for word in filter(self.holders.__contains__, rarities):
            if word not in self._arrays:
                self._arrays[word] = np.array(self.holders[word])
            overlap[self._arrays[word]] += rarities[word] ** 2
        similarity: NDArray[np.float64] = overlap / self._lengths / (math.hypot(*rarities.values()) or 1)
        return similarity

    def _vector(self, words: Words) -> dict[str, float]:
        return {word: self.rarities.get(word, self._rarest) for word in words}
