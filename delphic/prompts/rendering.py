"""Filling templates, ours or a user's, so that users' text stays text."""

import re
from collections.abc import Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

from jinja2 import DictLoader, Environment, StrictUndefined, TemplateError, TemplateSyntaxError

from delphic.domain.errors import InputError, suggestion
from delphic.domain.fingerprint import fingerprint
from delphic.models.profiles import PROFILES, Profile

_FOLDER = Path(__file__).parent / "templates"
_DIVIDER = re.compile(r"^=====[ \t]*\r?$", re.MULTILINE)
_INCLUDE = re.compile(r'\{% include "(_\w+)" %\}\n?')
# Stands for the divider while a template is filled, so that no variable can hold one.
_MARK = uuid4().hex
_DICT_METHODS = frozenset(dir(dict))
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def _read(folder: Path, pattern: str = "*.jinja") -> dict[str, str]:
    files = [path for path in sorted(folder.glob(pattern)) if path.is_file() and not path.name.startswith(".")]
    return {path.stem: path.read_text("utf-8-sig") for path in files}


# Read now, because the event loop may not touch the disk.
_USUAL = _read(_FOLDER)
_STOCK = {name: _USUAL | _read(_FOLDER / name) for name in PROFILES}


class Prompts:
    """The stock templates of each profile, with a user's own in place of those of the same name."""

    def __init__(self, own: "str | PathLike[str] | Mapping[str, str] | None" = None) -> None:
        self.own = {} if own is None else _own_templates(own)
        self._environments: dict[str, Environment] = {}

    def fingerprint(self, *names: str) -> str | None:
        """Of the user's own templates, or only of those named and the parts that they may include. None if stock."""
        own = {name: source for name, source in self.own.items() if not names or name in names or name[0] == "_"}
        return fingerprint(own, length=16) if own else None

    def render(self, name: str, profile: Profile, variables: Mapping[str, Any]) -> tuple[str, str]:
        """The system message and the prompt. A template without a divider is all prompt."""
        if profile.name not in self._environments:
            self._environments[profile.name] = _environment(_STOCK[profile.name], self.own)
        try:
            filled = self._environments[profile.name].get_template(name).render(variables)
        except (TemplateError, TypeError, RecursionError) as error:
            raise InputError(
                f"The template {name!r} cannot be filled: {error!r}. Its variables are: {', '.join(variables)}."
            ) from error
        system, _, prompt = filled.partition(_MARK) if _MARK in filled else ("", "", filled)
        return system.strip(), prompt.replace(_MARK, "=====").strip()


class _Environment(Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Jinja finds a dict's item only after an `AttributeError`, which is slow."""
        if type(obj) is dict and attribute in obj and attribute not in _DICT_METHODS:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _environment(stock: dict[str, str], own: dict[str, str]) -> Environment:
    sources = stock | own | {f"stock/{name}": source for name, source in stock.items()}
    tags = {tag for source in sources.values() for tag in re.findall(r"</(\w+)>", source)}
    # The templates' own delimiters, and the control tokens of chat templates.
    delimiter = re.compile(rf"<(?=\s*/?\s*(?:{'|'.join(sorted(tags))})\b|\|)", re.IGNORECASE)

    def as_text(value: Any) -> Any:
        if not isinstance(value, str):
            return as_text(str(value)) if isinstance(value, (list, dict)) else value
        return delimiter.sub("&lt;", value) if "<" in value else value

    def whole(source: str) -> str:
        """An include costs more than filling most parts, so stock ones are written in."""
        return _INCLUDE.sub(lambda part: part[0] if part[1] in own else whole(stock[part[1]]), source)

    sources = {name: source if name in own else whole(source) for name, source in sources.items()}
    environment = _Environment(
        loader=DictLoader({name: _DIVIDER.sub(_MARK, source) for name, source in sources.items()}),
        undefined=StrictUndefined,
        finalize=as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {"odds": _odds, "percentiles": _percentiles, "with_weekday": _with_weekday}
    return environment


def _odds(probabilities: Mapping[str, float]) -> str:
    """Between semicolons, since labels often hold commas."""
    return "; ".join(f"{label}: {probability:.3g}" for label, probability in probabilities.items())


def _with_weekday(moment: str) -> str:
    """Models are poor at working it out, and markets, matches and releases go by it."""
    return f"{moment} ({_WEEKDAYS[date.fromisoformat(moment[:10]).weekday()]})"


def _percentiles(quantiles: Mapping[str, Any]) -> str:
    return "; ".join(f"p{100 * float(level):g}: {str(value).partition('T')[0]}" for level, value in quantiles.items())


def _own_templates(given: "str | PathLike[str] | Mapping[str, str]") -> dict[str, str]:
    if isinstance(given, Mapping):
        own = {str(name).removesuffix(".jinja"): source for name, source in given.items()}
    elif not isinstance(given, str | PathLike):
        raise InputError("`prompts` takes a folder of templates, or a dict of them by name.")
    else:
        try:
            own = _read(Path(given).expanduser())
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"Cannot read the templates in {given}, which must be UTF-8 text: {error}") from None
        if not own:
            raise InputError(f"There is no folder {given} with a template in it, such as agent.jinja.")
    for name, source in own.items():
        _check(name, source, own)
    return own


def _check(name: str, source: object, own: Mapping[str, object]) -> None:
    """A template that would never be used, or never show a question, would pass for an arm."""
    if name not in _USUAL and not any(f'"{name}"' in str(other) or f"'{name}'" in str(other) for other in own.values()):
        raise InputError(f"There is no template {name!r}, and none includes it. {suggestion(name, list(_USUAL))}")
    if not isinstance(source, str):
        raise InputError(f"The template {name!r} must be Jinja text, not a {type(source).__name__}.")
    if name in _USUAL and not name.startswith("_") and "{{" not in source and "{%" not in source:
        raise InputError(f"The template {name!r} uses no variable. Write them as in {{{{ question.question }}}}.")
    try:
        Environment().parse(source)
    except TemplateSyntaxError as error:
        raise InputError(f"The template {name!r}, line {error.lineno}: {error.message}") from None
