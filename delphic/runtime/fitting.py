"""Fitting a prompt to a model's context: its long texts are cut to their best passages, and then documents go."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from delphic.evidence.routing import best_passages
from delphic.models.tokens import estimate

_SHORTEST, _LONGEST = 240, 4_000_000
# The question and its outcomes are never cut. Its rules get several times a document's room.
_SHARES = {"text": 1, "rationale": 2, "retrospective": 4, "description": 6}


@dataclass(frozen=True)
class FittedPrompt:
    """`unread` holds the ids of the documents that were left out."""

    system: str
    prompt: str
    unread: frozenset[str]


def fit(
    render: Callable[[Mapping[str, Any]], tuple[str, str]], variables: Mapping[str, Any], tokens: int
) -> FittedPrompt | None:
    """The fullest prompt within `tokens`, or None if even the bare question is too long."""
    asked = variables.get("question")
    query = asked["question"] if isinstance(asked, dict) else ""
    lists = [value for value in variables.values() if _is_documents(value)]
    # Each list is in order of relevance, and gives up the same share.
    places = {one["id"]: place / len(listed) for listed in lists for place, one in enumerate(listed)}
    expendable = sorted(places, key=places.__getitem__, reverse=True)

    def rendered(chars: int, dropped: int, cut: Callable[[str, int], str]) -> tuple[str, str]:
        return render(_shortened(variables, chars, set(expendable[:dropped]), cut))

    def fits(chars: int, dropped: int) -> bool:
        return estimate(*rendered(chars, dropped, lambda text, most: text[:most])) <= tokens

    dropped = bisect_left(range(len(expendable) + 1), True, key=lambda number: fits(_SHORTEST, number))
    if dropped > len(expendable):
        return None
    sizes = range(_SHORTEST, min(6 * tokens, _LONGEST) + _SHORTEST, 20)
    chars = sizes[bisect_left(sizes, True, key=lambda size: not fits(size, dropped)) - 1]
    best = rendered(chars, dropped, lambda text, most: best_passages(query, text, most))
    if estimate(*best) > tokens:  # The best passages may be denser than the first.
        best = rendered(int(chars * 0.8), dropped, lambda text, most: best_passages(query, text, most))
    if estimate(*best) > tokens:
        best = rendered(chars, dropped, lambda text, most: text[:most])
    return FittedPrompt(*best, frozenset(expendable[:dropped]))


def _is_documents(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(one, dict) and {"id", "text", "url"} <= one.keys() for one in value
    )


def _shortened(value: Any, chars: int, dropped: set[str], cut: Callable[[str, int], str], name: str = "") -> Any:
    if isinstance(value, str):
        return cut(value, chars * _SHARES[name]) if name in _SHARES else value
    if isinstance(value, dict):
        return {key: _shortened(part, chars, dropped, cut, key) for key, part in value.items()}
    if isinstance(value, list):
        kept = [one for one in value if one["id"] not in dropped] if _is_documents(value) else value
        return [_shortened(one, chars, dropped, cut) for one in kept]
    return value
