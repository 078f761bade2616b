"""Stable ids for content."""

from hashlib import sha256

import orjson


def fingerprint(*parts: object, length: int = 32) -> str:
    """The same JSON data gives the same id, on any machine and in any key order."""
    return sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:length]
