"""BM25 relevance."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from rank_bm25 import BM25Okapi

# Scripts written without spaces (and Korean, which glues particles on) are indexed by pairs of characters.
UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_WORD = re.compile(r"[^\W_]+")
_ASCII_WORDS = bytes(ord(chr(code).lower() if chr(code).isalnum() else " ") for code in range(128)) + b" " * 128


def tokens(text: str) -> list[str]:
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(UNSPACED.sub(_as_pairs, text).casefold())


def relevance(query: str, texts: Sequence[str]) -> list[float]:
    terms = list(dict.fromkeys(tokens(query)))
    corpus = [tokens(text) for text in texts]
    if not any(corpus):
        return [0.0] * len(texts)
    scores: list[float] = _QueryBM25(corpus, set(terms)).get_scores(terms).tolist()
    return scores


def by_relevance(query: str, texts: Sequence[str]) -> list[int]:
    """Positions, most relevant first. Ties keep their order."""
    scores = relevance(query, texts)
    return sorted(range(len(texts)), key=lambda position: -scores[position])


def _as_pairs(run: re.Match[str]) -> str:
    return f" {' '.join(run[0][start : start + 2] for start in range(max(len(run[0]) - 1, 1)))} "


class _QueryBM25(BM25Okapi):  # type: ignore[misc]
    """An index that serves one query, so it counts only that query's terms."""

    def __init__(self, corpus: list[list[str]], terms: set[str]) -> None:
        super().__init__([list(filter(terms.__contains__, words)) for words in corpus])
        self.doc_len = [len(words) for words in corpus]
        self.avgdl = sum(self.doc_len) / len(corpus)

    def _calc_idf(self, containing: Counter[str]) -> None:
        # The stock IDF is zero or negative for a term in half the documents, which is usual in an on-topic pool.
        for term, count in containing.items():
            self.idf[term] = math.log(1 + (self.corpus_size - count + 0.5) / (count + 0.5))
