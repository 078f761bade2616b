"""How many tokens a text makes, without the model's tokeniser, and whether a server read them all."""

import string
from typing import Literal

_LETTERS, _SPACE = string.ascii_letters.encode(), b" "
_ASCII = bytes(range(128))
_CHAT_TEMPLATE = 40
# Below this, a count that falls short is more likely made up by a proxy than the size of a context.
_SMALLEST_ODD_CONTEXT = 2000


def estimate(*texts: str) -> int:
    """Errs high: English has about 4.5 letters a token, and most tokenisers give each digit its own."""
    data = "".join(texts).encode(errors="replace")
    unlettered = data.translate(None, _LETTERS)
    letters, foreign = len(data) - len(unlettered), len(unlettered.translate(None, _ASCII))
    signs = len(unlettered) - foreign - unlettered.count(_SPACE)
    return round(letters / 3.6 + signs + foreign * 0.6) + _CHAT_TEMPLATE


def was_cut(read: int, system: str, prompt: str) -> Literal["yes", "no", "perhaps"]:
    """From the tokens that a server says it read. One that cuts a prompt reports the size of its context."""
    is_round = read >= 256 and read & (read - 1) == 0
    if not is_round and read < _SMALLEST_ODD_CONTEXT:
        return "no"
    chars = len(system) + len(prompt)
    # No tokeniser makes fewer tokens than words.
    if read < chars / 4.5 and read < 0.95 * (len(system.split()) + len(prompt.split())):
        return "yes"
    return "perhaps" if is_round and read >= _SMALLEST_ODD_CONTEXT else "no"
