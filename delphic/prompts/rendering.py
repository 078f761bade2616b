"""Filling templates so that users' text stays text."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined

# Read now, because the event loop may not touch the disk.
_SOURCES = {path.stem: path.read_text("utf-8") for path in (Path(__file__).parent / "templates").glob("*.jinja")}
_TAGS = {tag for source in _SOURCES.values() for tag in re.findall(r"</(\w+)>", source)}
# Our own delimiters, and the control tokens of chat templates.
_DELIMITER = re.compile(rf"<(?=\s*/?\s*(?:{'|'.join(sorted(_TAGS))})\b|\|)", re.IGNORECASE)
_DIVIDER = "\n=====\n"


def _as_text(value: Any) -> Any:
    return _DELIMITER.sub("&lt;", value) if isinstance(value, str) and "<" in value else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=DictLoader(_SOURCES),
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters["odds"] = lambda probabilities: ", ".join(f"{k}: {p:.3g}" for k, p in probabilities.items())
    return environment


def render(name: str, **variables: Any) -> tuple[str, str]:
    """The system message and the prompt. A template holds both; no user's text comes before the divider."""
    system, _, prompt = _environment().get_template(name).render(variables).partition(_DIVIDER)
    return system.strip(), prompt.strip()
