"""How a request is put to one model, and what its server has taught us about that."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from langchain_core.messages import AIMessage

from delphic.domain.errors import ModelError
from delphic.models import tokens
from delphic.models.drafts import InvalidReplyError, ShapelessReplyError
from delphic.models.faults import Fault
from delphic.models.replies import ReplyFormat
from delphic.models.schemas import as_grammar
from delphic.models.specs import ModelSpec
from delphic.models.wire import LIMIT_NAMES, TAKE_SCHEMAS, Outgoing, usual_limit_name

# The system message and the prompt within so many tokens, or None if they cannot be made that short.
Shorten = Callable[[int], tuple[str, str] | None]

_IN_WORDS = "\n\nReply with one JSON object, and nothing else, that fits this schema:\n"
_ONCE_MORE = "\n\nGive your answer now."
_MOST_SQUEEZES, _SQUEEZE = 3, 0.7
_GRAMMAR_SERVERS = re.compile(r"b\d+-|fp_ollama")
_MAKE_ROOM = "Give the model a larger context, or lower the setting evidence_chars"


@dataclass(frozen=True)
class Manner:
    """`in_words` puts the schema in the prompt."""

    schema: Literal["whole", "portable", "grammar", "none"]
    in_words: bool
    limit_name: str


@dataclass
class Habits:
    """What a model has shown of itself since this process began."""

    manner: Manner
    context: int | None = None
    has_answered: bool = False
    is_gone: bool = False


@lru_cache(maxsize=1024)
def habits_of(model: ModelSpec) -> Habits:
    provider = model.provider
    schema: Any = "whole" if provider in ("local", "scripted") else "portable" if provider in TAKE_SCHEMAS else "none"
    # Ollama turns a schema into a grammar, which the model never reads.
    manner = Manner(schema, schema == "none" or provider == "ollama", usual_limit_name(model))
    return Habits(manner, None if provider == "ollama" else model.context)


class Framing:
    """One request through its tries. A change of manner is remembered only once it has worked."""

    def __init__(
        self, system: str, prompt: str, shorten: Shorten | None, wanted: ReplyFormat, model: ModelSpec, room: int
    ) -> None:
        self.habits = habits_of(model)
        self._system, self._prompt, self._shorten = system, prompt, shorten
        self.asked = system, prompt
        """As the model last saw them, without what this class adds."""
        self._wanted, self._model = wanted, model
        # A long list of outcomes needs room in proportion, and the schema grows with it.
        self._room = model.max_tokens or room + len(wanted.spelled) // 4
        self._changes: dict[str, Any] = {}
        self._postscript = ""
        self._squeezes, self._ceiling = 0, float("inf")
        self._doubted: int | None = None

    def outgoing(self) -> Outgoing:
        wanted, context = self._wanted, self.habits.context
        self._manner = manner = replace(self.habits.manner, **self._changes) if self._changes else self.habits.manner
        ending = (_IN_WORDS + wanted.spelled if manner.in_words else "") + self._postscript
        system, prompt, room = self._system, self._prompt, self._room
        if context:
            system, prompt, room = self._fitted(context, ending)
            self.asked = system, prompt
        schema = wanted.schema if manner.schema == "whole" else None if manner.schema == "none" else wanted.portable
        if manner.schema == "grammar":
            schema = as_grammar(wanted.schema)
        self.sent = Outgoing(system, prompt + ending, schema, room, manner.limit_name, context)
        return self.sent

    def adapted(self, fault: Fault) -> Fault | None:
        """None if there is another way to ask, and else the fault to report."""
        manner = self._manner
        if fault.about == "context" and fault.kind == "final":
            if fault.context:
                self.habits.context = min(fault.context, self.habits.context or fault.context)
            if self.habits.context != self.sent.context or self._squeezed():
                return None
            return Fault("final", f"the prompt is too long for the model ({fault.message}). {_MAKE_ROOM}")
        if fault.about == "limit" and "limit_name" not in self._changes:
            self._changes["limit_name"] = LIMIT_NAMES[manner.limit_name == LIMIT_NAMES[0]]
            return None
        # Gemini, for one, does not say which argument it refuses.
        if fault.about in ("schema", "unexplained") and manner.schema in ("portable", "grammar"):
            self._changes |= {"schema": "portable" if manner.schema == "grammar" else "none", "in_words": True}
            return None
        return fault

    def read_in_full(self, reply: AIMessage) -> bool:
        """False if it must be asked again. A reply to part of a prompt is never used."""
        self.habits.has_answered, self.habits.is_gone = True, False
        model, sent, usage = self._model, self.sent, reply.usage_metadata
        if not usage or model.provider in ("local", "scripted", "anthropic", "google"):
            return True
        if model.provider == "openai" and not model.address:
            return True
        if usage["output_tokens"] > sent.room and sent.limit_name == "max_completion_tokens":
            self._changes.setdefault("limit_name", "max_tokens")  # It paid the new name no heed.
        read = usage["input_tokens"]
        filled = bool(sent.context and 0 <= sent.context - read < 8)
        if filled and self._squeezed():
            return False
        verdict = tokens.was_cut(read, sent.system, sent.prompt)
        if verdict == "perhaps" and self._doubted is None:
            # If a longer prompt makes just as many tokens, it was cut.
            self._doubted, self._postscript = read, self._postscript + _ONCE_MORE
            return False
        if filled or verdict == "yes" or read == self._doubted:
            raise ModelError(
                f"{model.label}: the server cut the prompt to {read} tokens, so its reply was not used. {_MAKE_ROOM}. "
                f"With `context = {read}` for the model in delphic.toml, or with ollama:NAME, prompts are fitted."
            )
        return True

    def ask_again(self, error: InvalidReplyError, reply: AIMessage, *, cut_off: bool) -> str:
        """Prepare another try, and say what was wrong."""
        problem = "the reply was cut off at the setting max_tokens" if cut_off else str(error)
        self._postscript = f"\n\nAn earlier try could not be used: {problem}. Answer again."
        self._doubted = None
        if cut_off:
            self._room = self._model.max_tokens or 2 * self._room
        if self._manner.schema == "portable":
            server = str(reply.response_metadata.get("system_fingerprint"))
            if self._model.provider == "ollama" or _GRAMMAR_SERVERS.match(server):
                self._changes |= {"schema": "grammar", "in_words": True}
            elif isinstance(error, ShapelessReplyError):
                self._changes["in_words"] = True
        return problem

    def worked(self) -> None:
        if self._changes:
            self.habits.manner = replace(self.habits.manner, **self._changes)

    def _fitted(self, context: int, ending: str) -> tuple[str, str, int]:
        system, prompt, added = self._system, self._prompt, tokens.estimate(ending)
        least_room = min(self._room, context // 4)
        most = int(min(context - least_room, self._ceiling)) - added
        if tokens.estimate(system, prompt) > most:
            shorter = self._shorten and self._shorten(most)
            if not shorter:
                raise ModelError(
                    f"{self._model.label}: the prompt cannot be made to fit its context of {context} tokens. "
                    "Give the model a larger context."
                )
            system, prompt = shorter
        spare = least_room if self._squeezes else context - added - tokens.estimate(system, prompt)
        return system, prompt, min(self._room, spare)

    def _squeezed(self) -> bool:
        """The text makes more tokens than we thought."""
        self._squeezes += 1
        self._ceiling = _SQUEEZE * tokens.estimate(self.sent.system, self.sent.prompt)
        return bool(self.sent.context) and self._squeezes <= _MOST_SQUEEZES
