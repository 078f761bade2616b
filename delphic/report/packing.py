"""Data inside a page: gzipped JSON in base64, which can hold no markup and is unpacked only when it is wanted."""

import gzip
from base64 import b64encode
from typing import Any

import orjson


def packed(value: Any) -> str:
    return b64encode(gzip.compress(orjson.dumps(value), 6, mtime=0)).decode()


class Lines:
    """Texts as numbers of lines, each line kept once.

    Every prompt of every arm repeats the question's documents, further apart than the 32 KB that gzip can look back.
    """

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def keep(self, text: str) -> list[int]:
        numbers = self.numbers
        return [numbers.setdefault(line, len(numbers)) for line in text.split("\n")]
