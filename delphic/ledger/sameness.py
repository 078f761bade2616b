"""Whether two wordings under one id are one question, and two dates one date.

Taking two questions for one gives a forecast the wrong outcome, so the rules are strict.
"""

import re
from datetime import datetime, time

from delphic.domain.question import Question

_WORD_OR_SIGN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]+|[-.](?=\d)|[^\w\s.,;:?!'\"()\-\u2018\u2019\u201c\u201d]")
_APOSTROPHE = re.compile("['\u2019]")
_DOUBLED = re.compile(r"(.)\1")
_EASILY_LEFT_OUT = "a", "an", "be", "in", "it", "of", "on"
_MOST_SLIPS, _SHORTEST_MISSPELT, _LONG_WORD = 2, 4, 7


def is_market(question: Question) -> bool:
    """A venue's id names one event for good, whatever becomes of its title, contenders or dates."""
    return bool(question.source) and question.id.startswith(f"{question.source}:") and bool(question.url)


def same_question(one: Question, other: Question) -> bool:
    if is_market(one) and is_market(other):
        return one.kind == other.kind
    if (one.kind, one.above) != (other.kind, other.above):
        return False
    if any(mine and its and mine != its for mine, its in zip(_measured(one), _measured(other), strict=True)):
        return False
    ours, theirs = set(one.outcomes), set(other.outcomes)
    same_field = ours == theirs or 2 * len(ours & theirs) > max(min(len(ours), len(theirs)), 2)
    return same_field and (one.question == other.question or _differ_by_slips(one.question, other.question))


def same_date(one: datetime, other: datetime) -> bool:
    """A bare day is the same as any time on it."""
    is_bare = not {time.min, time.max}.isdisjoint((one.time(), other.time()))
    return one.date() == other.date() if is_bare else one == other


def _measured(question: Question) -> tuple[str | None, str | None]:
    """One outcome cannot serve two units, or two series. Listed values may be one series with more days."""
    return question.kind and question.unit, question.history if isinstance(question.history, str) else None


def _differ_by_slips(one: str, other: str) -> bool:
    ours, theirs = _words(one), _words(other)
    if "".join(ours).casefold() == "".join(theirs).casefold() and _numbers(ours) == _numbers(theirs):
        return True
    if len(ours) != len(theirs):
        short, long = sorted((ours, theirs), key=len)
        return any(word in _EASILY_LEFT_OUT and long[:at] + long[at + 1 :] == short for at, word in enumerate(long))
    changed = [
        (at, pair) for at, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0].lower() != pair[1].lower()
    ]
    return len(changed) <= _MOST_SLIPS and all(_is_slip(*pair, is_name=at > 0) for at, pair in changed)


def _words(text: str) -> list[str]:
    """Without punctuation, "the" or a word typed twice."""
    words = [word for word in _WORD_OR_SIGN.findall(_APOSTROPHE.sub("", text)) if word not in ("the", "teh")]
    return [word for word, last in zip(words, ["", *words], strict=False) if word != last or not word.isalpha()]


def _numbers(words: list[str]) -> list[str]:
    return [word for word in words if not word.isalpha()]


def _is_slip(one: str, other: str, *, is_name: bool) -> bool:
    """Letters swapped or doubled, or one added or changed. In a name, a changed letter makes Iran of Iraq."""
    if not (one.isalpha() and other.isalpha()) or (one.isupper() and other.isupper()):
        return False
    is_name = is_name and one[0].isupper() and other[0].isupper()
    short, long = sorted((one.lower(), other.lower()), key=len)
    if len(short) >= _LONG_WORD and _DOUBLED.sub(r"\1", short) == _DOUBLED.sub(r"\1", long):
        return True
    at = next((at for at, pair in enumerate(zip(short, long, strict=False)) if pair[0] != pair[1]), len(short))
    if len(short) < len(long):
        return len(long) >= _SHORTEST_MISSPELT and short == long[:at] + long[at + 1 :]
    swapped = long[:at] + long[at : at + 2][::-1] + long[at + 2 :]
    changed = short[at + 1 :] == long[at + 1 :] and len(long) >= _SHORTEST_MISSPELT and not is_name
    return short == swapped or changed
