"""What wording alone says about a question's kin: the stock phrases it shares, and its nearest neighbours."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np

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
_MIN_SIMILARITY = 0.25


@lru_cache(WINDOW)
def words_of(text: str) -> Words:
    """The first words, with every number and numeric date made alike."""
    return tuple(_WORD.findall(_NUMBER.sub("0", text[: 20 * _MAX_WORDS].casefold()))[:_MAX_WORDS])


class Phrasebook:
    """Finds mass-produced questions by the phrases that they share."""

    def __init__(self, wordings: Sequence[Words]) -> None:
        uses = Counter(word for words in wordings for word in set(words))
        self._common = {word for word, count in uses.items() if count >= _MIN_FAMILY}
        self._counts: Counter[str] = Counter()
        phrases = {words: self._phrases(words) for words in wordings}
        for words in wordings:
            self._counts.update(phrases[words])
        self._kin = {words: self._kin_by(found) for words, found in phrases.items()}
        self._families = {family: family for family, _ in self._kin.values()}
        for words, (family, template) in self._kin.items():
            for phrase in phrases[words] if template else ():
                self._families.setdefault(phrase, family)

    def kin(self, words: Words) -> tuple[str, str]:
        """Its family, named by the commonest phrase, and its template within that. Both are empty for a one-off."""
        if words in self._kin:
            return self._kin[words]
        # A question that has only part of a family's wording may lack the phrase that names it.
        phrase, template = self._kin_by(self._phrases(words))
        return self._families.get(phrase, phrase), template

    def _kin_by(self, phrases: list[str]) -> tuple[str, str]:
        counted = [(self._counts.get(phrase, 0), phrase) for phrase in phrases]
        most, family = max(counted, default=(0, ""))
        if most < _MIN_FAMILY:
            return "", ""
        least = max(_MIN_FAMILY, _TEMPLATE_SHARE * most)
        return family, " | ".join(phrase for count, phrase in counted if count >= least)

    def _phrases(self, words: Words) -> list[str]:
        """Runs of words, with a blank in place of each stretch of rare ones."""
        skeleton: list[str] = []
        for is_common, stretch in groupby(words, self._common.__contains__):
            skeleton += stretch if is_common else [_BLANK]
        runs = (skeleton[start : start + _PHRASE_WORDS] for start in range(max(1, len(skeleton) - _PHRASE_WORDS + 1)))
        return list(dict.fromkeys(" ".join(run) for run in runs if len(run) - run.count(_BLANK) >= _MIN_PHRASE_WORDS))


class Neighbours:
    """Search by the cosine of TF-IDF vectors."""

    def __init__(self, wordings: Sequence[Words]) -> None:
        self._columns: dict[str, int] = {}
        if any(wordings):
            from sklearn.feature_extraction.text import TfidfVectorizer

            vectorizer = TfidfVectorizer(analyzer=list, binary=True)
            self._vectors = vectorizer.fit_transform(wordings).tocsc()
            self._columns, self._rarities = vectorizer.vocabulary_, vectorizer.idf_

    def nearest(self, words: Words, count: int) -> list[int]:
        """Positions of the most similar wordings. Of equals, the first wins."""
        columns = sorted({self._columns[word] for word in words if word in self._columns})
        if not columns:
            return []
        # The vectorizer would drop new words, and so take a question on a new subject for its stock phrases.
        rarities, new = self._rarities[columns], len(set(words)) - len(columns)
        length = math.sqrt((rarities**2).sum() + new * self._rarities.max() ** 2)
        similarity = self._vectors[:, columns] @ rarities / length
        near = np.flatnonzero(similarity >= _MIN_SIMILARITY)
        return [int(at) for at in near[np.argsort(-similarity[near], kind="stable")[:count]]]
