"""A scripted chat model, to test graphs with no key. It shows behaviour, never skill."""

import json
import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from pydantic import Field

from delphic.models.replies import ReplyFormat, Schema

LESSON = "Weigh how often such deadlines slip"
_VALUE = r"(\d{4}-\d\d-\d\d|-?\d[\d,]*(?:\.\d+)?(?:e[+-]?\d+)?)"


@dataclass
class ScriptedCall:
    """`purpose` is the schema's title, such as "forecast", or "prose" for a call with no schema."""

    purpose: str
    system: str
    prompt: str
    schema: Schema

    @property
    def documents(self) -> list[str]:
        """The ids of the documents in the prompt."""
        return re.findall(r"<document>\n\[(.+?)\]", self.prompt)


class ScriptedModel(BaseChatModel):
    """Gives a valid reply to any request, always the same one for a prompt, and lists the requests in `calls`.

    `script(call)` may return the fields to change in that reply, the whole reply as text, or None.
    """

    script: Callable[[ScriptedCall], Mapping[str, Any] | str | None] | None = None
    model: str = "model"
    calls: list[ScriptedCall] = Field(default_factory=list, repr=False)

    @property
    def _llm_type(self) -> str:
        return "delphic-scripted"

    def _get_ls_params(self, stop: list[str] | None = None, **options: Any) -> LangSmithParams:
        return super()._get_ls_params(stop, **options) | LangSmithParams(ls_provider="scripted")

    def with_structured_output(self, schema: Any, *, include_raw: bool = False, **_: Any) -> Runnable[Any, Any]:
        wanted = ReplyFormat.of(schema)

        def parse(message: AIMessage) -> Any:
            parsed = wanted.read(message.text)
            return {"raw": message, "parsed": parsed, "parsing_error": None} if include_raw else parsed

        return self.bind(json_schema=wanted.schema) | parse

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        system = "\n\n".join(message.text for message in messages if message.type == "system")
        prompt = "\n\n".join(message.text for message in messages if message.type != "system")
        schema = options.get("json_schema") or {"title": "prose", "type": "string"}
        call = ScriptedCall(schema["title"], system, prompt, schema)
        self.calls.append(call)
        reply = self.script(call) if self.script else None
        if not isinstance(reply, str):
            usual = usual_reply(call)
            reply = usual if isinstance(usual, str) else json.dumps(usual | _changes(reply or {}, call))
        read, written = (len(system) + len(prompt)) // 4, len(reply) // 4
        message = AIMessage(
            reply, usage_metadata={"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


def usual_reply(call: ScriptedCall) -> Any:
    """Depends on the whole prompt, so that anything that leaks into a prompt changes the forecast."""
    reply = fill(call.schema, call.prompt)
    if call.purpose == "forecast" and "cited" in reply:
        reply["cited"] = call.documents[-1:]
    if isinstance(reply, dict) and reply.keys() & {"percentiles", "likeliest"}:
        reply |= _on_a_scale(call)
    if call.purpose == "consolidate":
        [pattern] = reply["patterns"]
        gaps, pattern["gaps"] = pattern["gaps"], pattern["gaps"][:2]
        second = [gap for gap in gaps if gap.endswith(".2")][:2] or pattern["gaps"]
        reply["patterns"].append(pattern | {"kind": "principle", "text": "stay near the base rate", "gaps": second})
    if call.purpose == "revise":
        [edit] = reply["edits"]
        patterns = call.schema["properties"]["edits"]["items"]["properties"]["pattern"]["enum"]
        reply["edits"] = [
            edit | {"pattern": pattern, "text": f"{advice}, and {edit['text']}"}
            for pattern, advice in zip(patterns, [LESSON, "Stay near the base rate"], strict=False)
        ]
    return reply


def fill(schema: Schema, seed: str) -> Any:
    """A value that fits the schema, and always the same one for a seed."""
    if "anyOf" in schema:
        return fill(schema["anyOf"][0], seed)
    if "enum" in schema:
        return schema["enum"][0]
    kind = schema.get("type")
    if kind == "object":
        return {name: fill(part, seed + name) for name, part in schema.get("properties", {}).items()}
    if kind == "array":
        item, count = schema.get("items", {}), max(schema.get("minItems", 0), 1)
        return (item.get("enum") or [fill(item, seed + "+" * n) for n in range(count)])[: schema.get("maxItems")]
    if kind in ("number", "integer"):
        low = schema.get("minimum", min(0, schema.get("maximum", 1) - 1))
        high = schema.get("maximum", low + 1)
        share = 0.05 + 0.9 * noise(seed)
        return round(low + (high - low) * share, 3) if kind == "number" else (low + high) // 2
    if kind == "string":
        return f"weigh the signal {''.join(chr(97 + int(digit)) for digit in str(zlib.crc32(seed.encode())))}"
    return noise(seed) < 0.5 if kind == "boolean" else None


def noise(seed: str) -> float:
    """From 0 to 1, and always the same for a seed."""
    return zlib.crc32(seed.encode()) % 1000 / 1000


def _on_a_scale(call: ScriptedCall) -> dict[str, Any]:
    """Rising values within the range that the question states or, without one, around its latest value."""
    fields, dated = call.schema["properties"], "The answer is a date" in call.system + call.prompt
    low, high = _span(f"{call.system}\n{call.prompt}", dated)
    middle, width = 0.3 + 0.4 * noise(call.prompt), 0.3 + 0.2 * noise(call.prompt + "width")

    def at(level: float) -> Any:
        number = low + (high - low) * (middle + width * (level - 0.5))
        return date.fromordinal(round(number)).isoformat() if dated else float(f"{number:.10g}")

    if "percentiles" in fields:
        return {"percentiles": {name: at(int(name[1:]) / 100) for name in fields["percentiles"]["properties"]}}
    if listed := fields["likeliest"].get("enum"):
        return {"likeliest": listed[int(middle * len(listed))]}
    return {"likeliest": at(0.5) if dated else f"{at(0.5):.4f}"}


def _span(prompt: str, dated: bool) -> tuple[float, float]:
    def stated(before: str) -> float | None:
        for spelled in re.findall(f"{before}{_VALUE}", prompt):
            if dated == bool(re.fullmatch(r"\d{4}-\d\d-\d\d", spelled)):
                return date.fromisoformat(spelled).toordinal() if dated else float(spelled.replace(",", ""))
        return None

    low, high = (
        stated(f"- It (?:cannot be|could be, but is not expected to be,) {side} ") for side in ("below", "above")
    )
    if low is not None and high is not None:
        return low, high
    latest = stated("(?:Closes|due on): " if dated else "Latest value: ")
    known = next((one for one in (latest, low, high) if one is not None), date(2030, 1, 1).toordinal() if dated else 10)
    reach = 180 if dated else abs(known) / 5 or 1
    least, most = known - reach if low is None else max(low, known - reach), known + reach
    return (least, most) if high is None or high > most else (min(least, high - reach), high)


def _changes(given: Mapping[str, Any], call: ScriptedCall) -> dict[str, Any]:
    """One script answers every kind of call, so a field that this one does not ask for is passed over."""
    return {name: value for name, value in given.items() if name in call.schema.get("properties", given)}
