"""A small language model that runs in this process, so that Delphic works with no key."""

import json
import math
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel, LangSmithParams
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from delphic.domain.errors import AccessError
from delphic.models.replies import GENERAL

_ROLES = {"system": "system", "human": "user", "ai": "assistant"}
_FILES = ["*.json", "*.safetensors", "*.jinja"]
# Small models write slowly and can loop until they are cut off, so they get less room than a schema allows.
_LONGEST_PHRASE, _LONGEST_LIST = 200, 2
# Longer text is held to one sentence, or it would often be empty, or run on until it is cut off.
_SENTENCE = {"type": "string", "pattern": r"^[A-Z]([^.\r\n]|\.[0-9]){20,240}\.$"}
# Asked for a general lesson, they copy the question. So they get no digits, and no capital but the first.
_PLAIN_WORDS = "^[A-Z][a-z]{{0,15}}( [a-z][a-z,-]{{0,15}}){{{}}}"
_GENERAL_NAME = {"type": "string", "pattern": _PLAIN_WORDS.format("1,3") + "$"}
_GENERAL_SENTENCE = {"type": "string", "pattern": _PLAIN_WORDS.format("4,28") + r"\.$"}
_one_at_a_time = threading.Lock()


class ChatEmbedded(BaseChatModel):
    """A Hugging Face model, by repository or folder, on mistral.rs. Pass `json_schema=` to hold it to a schema."""

    model: str
    temperature: float = 0.7

    @property
    def _llm_type(self) -> str:
        return "delphic-embedded"

    def _get_ls_params(self, stop: list[str] | None = None, **options: Any) -> LangSmithParams:
        return super()._get_ls_params(stop, **options) | LangSmithParams(ls_provider="local")

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        schema = options.get("json_schema")
        grammar = schema and json.dumps(_tightened(schema) | {"x-guidance": {"whitespace_flexible": False}})
        with _one_at_a_time:
            runner = _load(self.model)
            from mistralrs import ChatCompletionRequest

            response = runner.send_chat_completion_request(
                ChatCompletionRequest(
                    model="default",
                    messages=[{"role": _ROLES[message.type], "content": message.text} for message in messages],
                    max_tokens=options.get("max_tokens", 1024),
                    temperature=self.temperature,
                    top_k=40,
                    stop_seqs=stop,
                    grammar=grammar,
                    grammar_type=grammar and "json_schema",
                )
            )
        choice, usage = response.choices[0], response.usage
        message = AIMessage(
            choice.message.content or "",
            response_metadata={"model_name": self.model, "finish_reason": choice.finish_reason},
            usage_metadata={
                "input_tokens": usage.prompt_tokens,
                "output_tokens": usage.completion_tokens,
                "total_tokens": usage.total_tokens,
            },
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


@cache
def _load(model: str) -> Any:
    # Its log goes to standard output, where it would corrupt `--json`.
    os.environ.setdefault("RUST_LOG", "off")
    try:
        from mistralrs import Runner, Which

        weights: Any = Which.Plain(model_id=str(_folder(model)))
        return Runner(weights, token_source="none", max_seqs=1)
    except Exception as error:
        cause = (str(error) or type(error).__name__).splitlines()[0]
        raise AccessError(f"Cannot load the embedded model {model}: {cause}") from error


def _folder(model: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    if Path(model).expanduser().is_dir():
        return Path(model).expanduser()
    cached = [try_to_load_from_cache(model, name) for name in ("config.json", "tokenizer.json", "model.safetensors")]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    return Path(snapshot_download(model, allow_patterns=_FILES))


def _tightened(schema: dict[str, Any]) -> dict[str, Any]:
    tight = dict(schema)
    if schema.get("description") == GENERAL:
        return _GENERAL_NAME if schema["maxLength"] < _LONGEST_PHRASE else _GENERAL_SENTENCE
    free_text = schema.get("type") == "string" and not schema.keys() & {"enum", "pattern", "format"}
    if free_text and schema.get("maxLength", math.inf) > _LONGEST_PHRASE:
        return _SENTENCE
    if "items" in schema:
        tight["items"] = _tightened(schema["items"])
        tight["maxItems"] = max(min(schema.get("maxItems", _LONGEST_LIST), _LONGEST_LIST), schema.get("minItems", 0))
    if "anyOf" in schema:
        tight["anyOf"] = [_tightened(part) for part in schema["anyOf"]]
    if "properties" in schema:
        tight["properties"] = {name: _tightened(part) for name, part in schema["properties"].items()}
    if (schema.get("type"), schema.get("minimum"), schema.get("maximum")) == ("number", 0, 1):
        # Whole percents: a free number can go on for ever, and "0" or "1" is the likeliest first token.
        tight = {"enum": [percent / 100 for percent in range(1, 100)]}
    return tight
