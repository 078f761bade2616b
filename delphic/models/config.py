"""`delphic.toml`: models with their addresses, keys and prices, and the roles that they play."""

import os
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from delphic.domain.errors import InputError, describe_invalid, suggestion
from delphic.models.parameters import checked
from delphic.system.folders import data_folder

FILE = "delphic.toml"
_SET_ELSEWHERE = {"model", "messages", "stream", "base_url", "api_key", "response_format", "format"}
_Usd = Annotated[float | None, Field(ge=0)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known(cls, given: Any) -> Any:
        """No message here quotes a value, which may be a key in the wrong place."""
        if not isinstance(given, dict):
            raise ValueError("must be a table")
        for name in given.keys() - cls.model_fields.keys():
            if name in ("api_key", "key"):
                raise ValueError("a key does not belong in this file. Give the name of its variable as api_key_env")
            inner = " A model's own parameters go in `parameters`." if "parameters" in cls.model_fields else ""
            raise ValueError(f"there is no field {name!r}. {suggestion(name, list(cls.model_fields))}{inner}")
        return given


class ModelEntry(_Table):
    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    parameters: Annotated[dict[str, Any], AfterValidator(checked)] = {}
    context: Annotated[int | None, Field(ge=256)] = None
    max_requests: Annotated[int | None, Field(ge=1, le=1000)] = None
    input_price: _Usd = None
    output_price: _Usd = None
    cached_input_price: _Usd = None

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if ":" not in self.model:
            raise ValueError("`model` is PROVIDER:NAME, such as openai:NAME for any OpenAI-compatible server")
        if self.base_url is not None and not self.base_url.startswith(("http://", "https://")):
            raise ValueError("base_url must start with http:// or https://")
        if self.api_key_env is not None and not (self.api_key_env.isidentifier() and self.api_key_env.isupper()):
            raise ValueError("api_key_env is the name of a variable, in capitals, and not the key itself")
        prices = [self.input_price, self.output_price]
        if None in prices and {*prices, self.cached_input_price} != {None}:
            raise ValueError("a price needs both input_price and output_price")
        for name in self.parameters.keys() & _SET_ELSEWHERE:
            raise ValueError(f"{name} cannot be among the parameters")
        return self


class Roles(_Table):
    default: str | None = None
    agents: tuple[str, ...] | str = ()
    research: str | None = None
    learning: str | None = None


class Config(_Table):
    models: dict[str, ModelEntry] = {}
    roles: Roles = Roles.model_construct()

    __hash__ = object.__hash__  # Each reading of the file is a new one, and keys its own models.

    @model_validator(mode="after")
    def _named_plainly(self) -> Self:
        for name in self.models:
            if set(name) & set(":,?"):
                raise ValueError(f"the name {name!r} may hold no colon, comma or question mark")
        return self


_EMPTY = Config.model_construct()


def config_file() -> str | None:
    """DELPHIC_CONFIG, else the file in the working folder, else that in the data folder."""
    if chosen := os.environ.get("DELPHIC_CONFIG"):
        return str(Path(chosen).expanduser())
    for path in FILE, _in_data_folder(os.environ.get("DELPHIC_HOME")):
        if os.path.exists(path):  # noqa: PTH110  Every node asks, and a Path costs more than the look-up.
            return path
    return None


def read_config() -> Config:
    """The file is read again when it changes."""
    if (path := config_file()) is None:
        return _EMPTY
    try:
        found = Path(path).stat()
        return _read(path, found.st_ino, found.st_mtime_ns, found.st_size)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


@lru_cache(maxsize=8)
def _in_data_folder(home: str | None) -> str:
    return str(data_folder() / FILE)


@lru_cache(maxsize=8)
def _read(path: str, *stamp: int) -> Config:
    try:
        return Config.model_validate(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: {describe_invalid(error)}") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
