"""A reply's schema as servers will take it. Whatever is sent, the reply is checked against the whole schema."""

from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

# Claude refuses all of these, Gemini nested limits on lists, and llama.cpp long limits on text.
BOUNDS = {
    "minimum": "At least {}.",
    "maximum": "At most {}.",
    "exclusiveMinimum": "More than {}.",
    "exclusiveMaximum": "Less than {}.",
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
}
_LONGEST_TEXT, _LONGEST_LIST = 600, 12
_PERCENTS = [0, 0.001, *(percent / 100 for percent in range(1, 100)), 0.999, 1]


def portable(schema: Schema) -> Schema:
    """With its bounds in words."""
    plain = _each_part({key: value for key, value in schema.items() if key not in BOUNDS}, portable)
    stated = [
        words.format(schema[key])
        for key, words in BOUNDS.items()
        if key in schema and (schema[key] or key not in ("minLength", "minItems"))
    ]
    if stated:
        plain["description"] = " ".join(filter(None, [schema.get("description"), *stated]))
    return plain


def as_grammar(schema: Schema) -> Schema:
    """With bounds that llama.cpp and Ollama can enforce, for a model that rambles or writes 70 for 0.7."""
    plain = _each_part(schema, as_grammar)
    if (schema.get("type"), schema.get("minimum"), schema.get("maximum")) == ("number", 0, 1):
        return {"enum": _PERCENTS}
    if schema.get("type") == "string" and not schema.keys() & {"enum", "pattern", "format"}:
        plain["maxLength"] = max(min(schema.get("maxLength", _LONGEST_TEXT), _LONGEST_TEXT), schema.get("minLength", 0))
    if schema.get("type") == "array":
        plain["maxItems"] = schema.get("maxItems", max(_LONGEST_LIST, schema.get("minItems", 0)))
    return plain


def _each_part(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    changed = dict(schema)
    for key, part in schema.items():
        if key in ("items", "additionalProperties") and isinstance(part, dict):
            changed[key] = change(part)
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            changed[key] = [change(one) for one in part]
        elif key == "properties":
            changed[key] = {name: change(one) for name, one in part.items()}
    return changed
