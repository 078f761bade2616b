"""What a reply must look like, as a pydantic model: the schema that is sent, and the reading of what comes back."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from operator import or_
from typing import Annotated, Any, Literal, NotRequired

import orjson
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from delphic.domain.errors import InputError
from delphic.models.drafts import InvalidReplyError, ShapelessReplyError, final_answer
from delphic.models.schemas import Schema, portable

__all__ = ["GENERAL", "InvalidReplyError", "ReplyFormat", "Schema", "choice", "general", "several", "text", "whole"]

GENERAL = "For any event of this kind: no contender, place or date of one."


def text(longest: int | None, description: str | None = None) -> Any:
    """Text that runs long is cut, since asking again costs more than its end is worth."""
    cut = BeforeValidator(lambda given: given.strip()[:longest] if isinstance(given, str) else given)
    return Annotated[str, Field(max_length=longest, description=description), cut]


def general(longest: int) -> Any:
    """Text that must hold for any event."""
    return text(longest, GENERAL)


def choice(options: Sequence[Any]) -> Any:
    # `Literal[...]` is cached without regard to order once it is nested, so the order is stated again.
    return Annotated[Literal[tuple(options)], Field(json_schema_extra={"enum": list(options)})]


def several(item: Any, most: int | None, least: int = 0) -> Any:
    """A list that runs long is cut."""
    cut = BeforeValidator(lambda given: given[:most] if isinstance(given, list) else given)
    return Annotated[list[item], Field(min_length=least, max_length=most), cut]


def whole(least: float | None, most: float | None) -> Any:
    rounded = BeforeValidator(lambda given: round(given) if isinstance(given, float) else given)
    return Annotated[int, Field(ge=least, le=most), rounded]


@dataclass(frozen=True)
class ReplyFormat:
    """`schema["title"]` is the purpose under which a call is recorded."""

    schema: Schema
    validate: Callable[..., Any]

    @staticmethod
    def of(wanted: type[BaseModel] | Schema) -> "ReplyFormat":
        if isinstance(wanted, type) and issubclass(wanted, BaseModel):
            return _of_model(wanted)
        if not isinstance(wanted, dict) or wanted.get("type") != "object":
            raise InputError("A request's schema is a pydantic model, or the JSON schema of an object.")
        return _of_schema(orjson.dumps(wanted))

    @cached_property
    def portable(self) -> Schema:
        return portable(self.schema)

    @cached_property
    def spelled(self) -> str:
        return orjson.dumps(self.portable).decode()

    def read(self, reply: str, *, cut_off: bool = False) -> Any:
        value = final_answer(reply, cut_off=cut_off)
        try:
            # JSON can spell half a surrogate pair, which no store accepts.
            clean = json.dumps(value, ensure_ascii=False, allow_nan=False).encode(errors="replace")
        except (ValueError, RecursionError):
            raise InvalidReplyError("the reply was not complete JSON") from None
        try:
            return self.validate(clean, strict=True, extra="ignore")
        except ValidationError as error:
            first = error.errors(include_url=False)[0]
            place = ".".join(map(str, first["loc"])) or "the reply"
            kind = ShapelessReplyError if first["type"] == "missing" else InvalidReplyError
            raise kind(f"{place} did not fit the schema ({first['msg'][:300]})") from None


@lru_cache(maxsize=1024)
def _of_model(model: type[BaseModel]) -> ReplyFormat:
    schema = model.model_json_schema()
    try:
        plain = _strict(schema, schema.get("$defs", {}))
    except RecursionError:
        raise InputError(f"The reply {model.__name__} contains itself, which providers cannot follow.") from None
    return ReplyFormat({"title": re.sub(r"[^\w-]", "_", schema["title"])} | plain, model.model_validate_json)


def _strict(schema: Schema, definitions: Schema) -> Schema:
    """As every provider takes it: no references, every field required, and no other allowed."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    plain = {key: value for key, value in schema.items() if key not in ("$ref", "$defs", "title", "default", "const")}
    if "const" in schema:
        plain["enum"] = [schema["const"]]
    if "items" in schema:
        plain["items"] = _strict(schema["items"], definitions)
    for key in schema.keys() & {"anyOf", "oneOf", "prefixItems"}:
        plain[key] = [_strict(part, definitions) for part in schema[key]]
    if isinstance(schema.get("additionalProperties"), dict):
        plain["additionalProperties"] = _strict(schema["additionalProperties"], definitions)
    if "properties" in schema:
        fields = {name: _strict(part, definitions) for name, part in schema["properties"].items()}
        plain |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return plain


@lru_cache(maxsize=256)
def _of_schema(spelled: bytes) -> ReplyFormat:
    schema = orjson.loads(spelled)
    return ReplyFormat(schema | {"title": schema.get("title") or "reply"}, TypeAdapter(_type_of(schema)).validate_json)


def _type_of(schema: Schema) -> Any:
    """Types, choices and limits are checked. Anything else in a JSON schema is left to the provider."""
    kind = schema.get("type")
    if "enum" in schema:
        return choice(schema["enum"])
    if "anyOf" in schema or isinstance(kind, list):
        return reduce(or_, map(_type_of, schema.get("anyOf") or [schema | {"type": one} for one in kind or ()]))
    if kind == "object" and "properties" in schema:
        required = set(schema.get("required", schema["properties"]) or ())
        types = {name: _type_of(part) for name, part in schema["properties"].items()}
        fields = {name: one if name in required else NotRequired[one] for name, one in types.items()}
        return TypedDict("Reply", fields)  # type: ignore[operator]
    if kind == "array":
        return several(_type_of(schema.get("items", {})), schema.get("maxItems"), schema.get("minItems", 0))
    if kind == "string":
        return Annotated[text(schema.get("maxLength")), Field(min_length=schema.get("minLength"))]
    if kind in ("integer", "number"):
        ends = schema.get("minimum"), schema.get("maximum")
        number = whole(*ends) if kind == "integer" else Annotated[float, Field(ge=ends[0], le=ends[1])]
        return Annotated[number, Field(gt=schema.get("exclusiveMinimum"), lt=schema.get("exclusiveMaximum"))]
    return {"boolean": bool, "null": type(None)}.get(str(kind), Any)
