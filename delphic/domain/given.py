"""The base of what users hand in, field by field."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from delphic.domain.errors import InputError, describe_invalid


class GivenFields(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
    )

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        """Like the constructor, but None means absent and a fault is one plain message."""
        try:
            return cls.model_validate({name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise InputError(describe_invalid(error)) from None
