"""A live object as JSON data, to tell whether two of them would behave alike."""

import dis
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from datetime import date, timedelta
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from delphic.domain.fingerprint import fingerprint

_SECRET_NAME = re.compile(r"(api.?key|authorization|password|secret|(access|auth|api).?token)$", re.IGNORECASE)
_DEEPEST = 12
_PLAIN = str | int | float | PurePath | FunctionType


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
    return Description(reader.read(thing, without), reader.complete)


class _Reader:
    def __init__(self) -> None:
        self.complete = True
        self._within: list[int] = []

    def read(self, thing: Any, without: Collection[str] = ()) -> Any:
        if isinstance(thing, Enum | PurePath | date | timedelta | bytes):
            return repr(thing)
        if thing is None or isinstance(thing, SecretStr):
            return None
        if isinstance(thing, str | int | float):
            return str(thing) if isinstance(thing, str) else _number(thing)
        if len(self._within) > _DEEPEST or id(thing) in self._within:
            self.complete = False
            return None
        self._within.append(id(thing))
        data = self._parts(thing, without)
        self._within.pop()
        return data

    def _parts(self, thing: Any, without: Collection[str]) -> Any:
        if isinstance(thing, Mapping):
            return {str(name): self.read(value) for name, value in thing.items() if not _is_secret(name, value)}
        if isinstance(thing, list | tuple):
            return [self.read(item) for item in thing]
        if isinstance(thing, set | frozenset):
            return sorted(map(self.read, thing), key=repr)
        if isinstance(thing, partial):
            return self.read([thing.func, thing.args, thing.keywords])
        if isinstance(thing, MethodType):
            return self.read([thing.__func__, thing.__self__])
        if isinstance(thing, FunctionType):
            # Only the plain values that it reads are in sight.
            self.complete = False
            code = fingerprint(_code(thing.__code__), self.read(_constants(thing)))
            return {"function": thing.__qualname__, "code": code}
        if isinstance(thing, type):
            # A class from a script or a function may be another one each time.
            self.complete &= thing.__module__ != "__main__" and "<locals>" not in thing.__qualname__
            return f"{thing.__module__}.{thing.__qualname__}"
        state = {name: value for name, value in self._state(thing).items() if name not in without}
        return self._parts(state, ()) | {"class": self.read(type(thing))}

    def _state(self, thing: Any) -> dict[str, Any]:
        """A library's defaults are left out, so that a new field in it changes no key."""
        if isinstance(thing, BaseModel):
            fields = type(thing).model_fields
            state = vars(thing) | (thing.model_extra or {}) | (thing.__pydantic_private__ or {})
            return {name: value for name, value in state.items() if not _is_default(value, fields.get(name))}
        if is_dataclass(thing) and hasattr(thing, "__dict__"):
            return vars(thing)
        self.complete = False
        return {name: value for name, value in getattr(thing, "__dict__", {}).items() if isinstance(value, _PLAIN)}


def _is_secret(name: object, value: object) -> bool:
    return isinstance(value, SecretStr) or bool(_SECRET_NAME.search(str(name)))


def _number(number: float) -> float | str:
    """As JSON can hold it."""
    if not abs(number) < 2**63:
        return repr(number)
    return float(number) if isinstance(number, float) else number


def _is_default(value: Any, field: FieldInfo | None) -> bool:
    if field is None or field.default_factory:
        return value is None or (isinstance(value, dict | list) and not value)
    return value is field.default or (isinstance(value, str | int | float) and value == field.default)


def _constants(function: FunctionType) -> list[Any]:
    """What it reads from its module, closure and defaults. What it changes, such as a counter, is no part of it."""
    code = function.__code__
    module = function.__globals__
    # Following a library's functions would tie a run to that library's version.
    names = {name: module.get(name) for name in code.co_names if not _is_foreign(module.get(name), module)}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has no value yet.
            names[name] = cell.cell_contents
    changed = {one.argval for one in dis.get_instructions(code) if one.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    values = [value for name, value in names.items() if name not in changed]
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return [value for value in values + defaults if isinstance(value, _PLAIN)]


def _is_foreign(value: object, module: dict[str, Any]) -> bool:
    return isinstance(value, FunctionType) and value.__globals__ is not module


def _code(code: CodeType) -> list[Any]:
    constants = [_code(one) if isinstance(one, CodeType) else describe(one).data for one in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]
