"""The addresses that a question's rules point to."""

import re

from delphic.evidence.tidying import without_markup

MOST_LINKS = 4
# Brackets belong to an address only in pairs, as in Wikipedia's. Otherwise they are Markdown's, or the sentence's.
_CHARACTER = r"""[^\s<>"`()\[\]{}“”‘’，。、；（）]"""
_ADDRESS = re.compile(rf"(?:https?://|\bwww\.)(?:{_CHARACTER}|\({_CHARACTER}{{0,200}}\)){{3,2000}}", re.IGNORECASE)
_MARKDOWN_ESCAPE = re.compile(r"\\([_&#~*.-])")


def links_in(rules: str) -> list[str]:
    """The first few, each once."""
    text = _MARKDOWN_ESCAPE.sub(r"\1", without_markup(rules, keep_links=True))
    found = (address.rstrip(".,;:!?*'").partition("#")[0] for address in _ADDRESS.findall(text))
    return list(dict.fromkeys(one if one[0] in "hH" else f"https://{one}" for one in found))[:MOST_LINKS]
