import json
from enum import Enum

import pytest
from pydantic import BaseModel

from delphic.domain.question import Question
from delphic.models import PROFILES
from delphic.models.replies import InvalidReplyError, ReplyFormat
from delphic.prompts import replies
from delphic.prompts.answers import answer_reply
from delphic.testing import ScriptedModel

SCHEMA = {
    "type": "object",
    "properties": {
        "why": {"type": "string", "maxLength": 5},
        "side": {"type": "string", "enum": ["a", "b"]},
        "scores": {"type": "array", "items": {"type": "integer", "minimum": 1, "maximum": 5}, "maxItems": 2},
    },
}
GOOD = {"why": "so", "side": "a", "scores": [1]}


class Mood(Enum):
    CALM = "calm"


class Reason(BaseModel):
    mood: Mood
    weight: float = 1


class Verdict(BaseModel):
    reasons: list[Reason]
    doubt: str | None
    final: bool


def test_what_runs_long_is_cut_and_what_is_extra_is_dropped():
    given = json.dumps({"why": " \ud800 because ", "side": "b", "scores": [1, 2.0, 9], "more": 1})
    read = ReplyFormat.of(SCHEMA).read(f"<think>{{hm}}</think>Here:\n```json\n{given}\n```")
    assert read == {"why": "? bec", "side": "b", "scores": [1, 2]}


@pytest.mark.parametrize(
    "change", [{"why": None}, {"side": "c"}, {"scores": [0]}, {"scores": [True]}, {"scores": ["1"]}, {"scores": 1}]
)
def test_anything_else_that_is_off_is_named(change):
    with pytest.raises(InvalidReplyError, match=next(iter(change))):
        ReplyFormat.of(SCHEMA).read(json.dumps(GOOD | change))


@pytest.mark.parametrize("reply", ["", "[]", '{"scores": [1e999]}', '{"a":' * 100_000])
def test_what_is_not_an_object_is_invalid(reply):
    with pytest.raises(InvalidReplyError):
        ReplyFormat.of(SCHEMA).read(reply)


def test_a_users_model_is_sent_as_strict_mode_demands_and_read_back():
    schema = ReplyFormat.of(Verdict).schema
    reason = schema["properties"]["reasons"]["items"]
    assert "$" not in json.dumps(schema)
    assert (reason["required"], reason["additionalProperties"]) == (["mood", "weight"], False)
    assert ScriptedModel().with_structured_output(Verdict).invoke("Well?").reasons[0].mood is Mood.CALM


def test_choices_keep_their_order():
    for labels in ["E1", "E2"], ["E2", "E1"]:
        pattern = ReplyFormat.of(replies.consolidate(labels, PROFILES["standard"])).schema["properties"]["patterns"]
        assert pattern["items"]["properties"]["gaps"]["items"]["enum"] == labels


@pytest.mark.parametrize("outcomes", [["Yes", "No"], ["title", "$ref", "_x", "model_config"]])
def test_a_forecast_gives_its_reasons_first(outcomes):
    question = Question.parse({"question": "Which?", "outcomes": outcomes})
    wanted = answer_reply(question, [], PROFILES["standard"])
    assert list(ReplyFormat.of(wanted).schema["properties"])[:2] == ["rationale", "cited"]
    assert list(question.space.read(ScriptedModel().with_structured_output(wanted).invoke("?"))) == outcomes
