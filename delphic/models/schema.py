"""Reply schemas, and the one check that holds a reply to every limit in its schema."""

import json
from collections.abc import Sequence
from typing import Any

Schema = dict[str, Any]
GENERAL = "In general words, with no names or dates."


class InvalidReplyError(ValueError):
    """The message is shown to the model when it is asked again."""


def record(title: str = "", /, **fields: Schema) -> Schema:
    """Every field required and no other allowed, as OpenAI's strict mode demands."""
    named = {"title": title} if title else {}
    return named | {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def text(longest: int) -> Schema:
    return {"type": "string", "maxLength": longest}


def general(longest: int) -> Schema:
    """Text that must hold for any event."""
    return text(longest) | {"description": GENERAL}


def choice(options: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(options)}


def several(item: Schema, most: int, least: int = 0) -> Schema:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


PROBABILITY: Schema = {"type": "number", "minimum": 0, "maximum": 1}


def read_reply(reply: str, schema: Schema) -> Any:
    """The reply's JSON. Text and lists that run long are cut; anything else that is off is an error."""
    # Models without a JSON mode wrap the object in prose or a code fence, or think aloud first.
    answer = reply.rpartition("</think>")[2] if reply.lstrip().startswith("<think>") else reply
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(answer, max(answer.find("{"), 0))
    except (ValueError, RecursionError):
        raise InvalidReplyError("the reply was not complete JSON" if reply.strip() else "the reply was empty") from None
    return _conform(value, schema, "the reply")


def _conform(value: Any, schema: Schema, name: str) -> Any:
    kind = schema["type"]
    if kind == "object" and isinstance(value, dict):
        return {field: _conform(value.get(field), part, field) for field, part in schema["properties"].items()}
    if kind == "array" and isinstance(value, list) and len(value) >= schema["minItems"]:
        return [_conform(item, schema["items"], name) for item in value[: schema["maxItems"]]]
    if kind == "string" and isinstance(value, str) and value in schema.get("enum", [value]):
        # JSON can spell half a surrogate pair, which no store accepts.
        return value if "enum" in schema else value.strip()[: schema["maxLength"]].encode(errors="replace").decode()
    if kind in ("number", "integer") and type(value) in (int, float):
        if schema["minimum"] <= value <= schema["maximum"]:
            return float(value) if kind == "number" else round(value)
        raise InvalidReplyError(f"{name} must lie between {schema['minimum']} and {schema['maximum']}, not be {value}")
    raise InvalidReplyError(f"{name} was missing or did not fit the schema")
