"""A live object as JSON data, to tell whether two of them would behave alike."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, is_dataclass
from datetime import date, timedelta
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

from pydantic import BaseModel, SecretStr

from delphic.domain.fingerprint import fingerprint

_SECRET_NAME = re.compile(r"(api.?key|authorization|password|secret|(access|auth|api).?token)$", re.IGNORECASE)
_DEEPEST = 12


@dataclass(frozen=True)
class Description:
    """`data` is the same in every process. Unless it is `complete`, objects that differ may have the same."""

    data: Any
    complete: bool

    @property
    def digest(self) -> str:
        return fingerprint(self.data, length=16)


def describe(thing: object, *, without: Collection[str] = ()) -> Description:
    """Keys are left out, and so are the thing's own fields that `without` names."""
    reader = _Reader()
    return Description(reader.read(thing, 0, without), reader.complete)


class _Reader:
    complete = True

    def read(self, thing: Any, depth: int, without: Collection[str] = ()) -> Any:
        inner = partial(self.read, depth=depth + 1)
        if isinstance(thing, Enum | PurePath | date | timedelta | bytes):
            return repr(thing)
        if thing is None or isinstance(thing, SecretStr):
            return None
        if isinstance(thing, str | int | float):
            return str(thing) if isinstance(thing, str) else _number(thing)
        if depth > _DEEPEST:
            self.complete = False
            return None
        if isinstance(thing, Mapping):
            return {str(name): inner(value) for name, value in thing.items() if not _SECRET_NAME.search(str(name))}
        if isinstance(thing, list | tuple):
            return [inner(item) for item in thing]
        if isinstance(thing, set | frozenset):
            return sorted(map(inner, thing), key=repr)
        if isinstance(thing, partial):
            return inner([thing.func, thing.args, thing.keywords])
        if isinstance(thing, FunctionType):
            # What it reads from its module or its closure is out of sight.
            self.complete = False
            return {"function": thing.__qualname__, "code": fingerprint(_code(thing.__code__), length=12)}
        if isinstance(thing, type):
            # A class from a script or a function may be another one each time.
            self.complete &= thing.__module__ != "__main__" and "<locals>" not in thing.__qualname__
            return f"{thing.__module__}.{thing.__qualname__}"
        state = {name: value for name, value in self._state(thing).items() if name not in without}
        return self.read(state, depth) | {"class": inner(type(thing))}

    def _state(self, thing: Any) -> dict[str, Any]:
        """A library's defaults are left out, so that a new field in it changes no key."""
        if isinstance(thing, BaseModel):
            defaults = {name: field.default for name, field in type(thing).model_fields.items()}
            state = vars(thing) | (thing.model_extra or {}) | (thing.__pydantic_private__ or {})
            return {name: value for name, value in state.items() if not _same(value, defaults.get(name))}
        if is_dataclass(thing) and hasattr(thing, "__dict__"):
            return vars(thing)
        self.complete = False
        plain = str | int | float | PurePath
        return {name: value for name, value in getattr(thing, "__dict__", {}).items() if isinstance(value, plain)}


def _number(number: float) -> float | str:
    """As JSON can hold it."""
    if not abs(number) < 2**63:
        return repr(number)
    return float(number) if isinstance(number, float) else number


def _same(value: Any, default: Any) -> bool:
    return value is default or (isinstance(value, str | int | float) and value == default)


def _code(code: CodeType) -> list[Any]:
    constants = [_code(one) if isinstance(one, CodeType) else describe(one).data for one in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]
