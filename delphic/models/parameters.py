"""The parameters that may follow a model's name, as in `openai:NAME?temperature=0.3&top_p=0.9`."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from delphic.domain.errors import InputError, describe_invalid, suggestion

_Word = Annotated[str, Field(pattern=r"^[a-z]{1,16}$")]
_Share = Annotated[float, Field(ge=0, le=1)]


class _Parameters(BaseModel):
    """A name can come from a server's caller, so this list is closed: no address, header or file is on it."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    reasoning_effort: _Word | None = None
    thinking_budget: int | None = None
    verbosity: _Word | None = None
    max_tokens: Annotated[int, Field(ge=16, le=200_000)] | None = None
    top_p: _Share | None = None
    top_k: Annotated[int, Field(ge=0)] | None = None
    min_p: _Share | None = None
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    repeat_penalty: float | None = None
    seed: int | None = None


def split_parameters(given: str) -> tuple[str, dict[str, Any]]:
    name, _, query = given.partition("?")
    pairs = dict(pair.partition("=")[::2] for pair in query.split("&") if pair)
    known = list(_Parameters.model_fields)
    for unknown in pairs.keys() - known:
        raise InputError(
            f"{unknown[:40]!r} cannot follow a model's name. {suggestion(unknown, known)} Others go in delphic.toml."
        )
    return name, checked(pairs)


def checked(parameters: dict[str, Any]) -> dict[str, Any]:
    """With those that we know in their own types, so that 1 and 1.0 make one model."""
    if not parameters:
        return parameters
    try:
        return parameters | _Parameters(**parameters).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise InputError(f"Bad model parameter {describe_invalid(error)}") from None
