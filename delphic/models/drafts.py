"""Finding a model's final answer among its thoughts, drafts and second thoughts."""

import json
import re
from typing import Any

_THOUGHT = r"(?:seed:)?(?:think|thinking|thought|reasoning|scratchpad)"
# Some chat templates write the opening tag themselves, so a reply may have only the closing one.
_MARK = re.compile(
    rf"(?P<closes></{_THOUGHT}>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|>final|assistantfinal)"
    rf"|(?P<opens><{_THOUGHT}>|\[THINK\]|◁think▷|<\|channel>|<\|channel\|>analysis)"
    r"|\{\s*[\"'}]",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(
    r"\b(wait|actually|correction|corrected|on reflection|second thought|instead|revis|reconsider|scratch that)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d*\.?\d+")
_MOST_FALSE_STARTS = 200
_decoder = json.JSONDecoder(strict=False)


class InvalidReplyError(ValueError):
    """The message is shown to the model when it is asked again."""


class ShapelessReplyError(InvalidReplyError):
    """No server that enforced the schema could have sent it."""


def final_answer(reply: str, *, cut_off: bool = False) -> Any:
    """The last JSON object after all thinking, unless the reply goes on to put it in doubt."""
    try:
        return _decoder.decode(reply)
    except (ValueError, RecursionError):
        if cut_off or not reply.strip():
            raise InvalidReplyError("the reply was cut off" if cut_off else "the reply was empty") from None
    found = _last_object(reply)
    if found is None:
        raise ShapelessReplyError("the reply was not complete JSON")
    value, start, end = found
    stated = {round(float(number) * scale, 6) for number in _NUMBER.findall(reply, start, end) for scale in (1, 100)}
    others = {round(float(number), 6) for number in _NUMBER.findall(reply, end)} - stated
    if others or _SECOND_THOUGHT.search(reply, end):
        raise ShapelessReplyError("the reply went on after its JSON; give only the final JSON")
    return value


def _last_object(reply: str) -> tuple[Any, int, int] | None:
    """Tags inside an object's strings are only text, so objects are stepped over whole."""
    found, thinking, position, false_starts = None, False, 0, 0
    while mark := _MARK.search(reply, position):
        found, position = None, mark.end()
        if mark.lastgroup:
            thinking = mark.lastgroup == "opens"
            continue
        try:
            value, position = _decoder.raw_decode(reply, mark.start())
            found = value, mark.start(), position
        except (ValueError, RecursionError):
            false_starts += 1
            if false_starts > _MOST_FALSE_STARTS:
                return None
    return None if thinking else found
