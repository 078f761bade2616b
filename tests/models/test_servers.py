"""What real servers are known to do, each through the real client, for forecasting and for learning."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pytest

import delphic
from delphic import DelphicError, ForecastError, Workspace, forecast_graph, revision_graph
from delphic.domain.errors import AccessError
from delphic.models import calls
from delphic.models.framing import habits_of
from delphic.models.schemas import BOUNDS
from tests.support.provider import LESSON, Raw, usual_reply
from tests.support.questions import match

OWN, OPENAI, ROUTER = "openai:llama-3", "openai:gpt-5.4-mini", "openrouter:anthropic/claude-sonnet-4.5"
CLAUDE, GEMINI, OLLAMA = "anthropic:claude-sonnet-4-5", "google:gemini-3.5-flash-lite", "ollama:qwen3"
DRAFT = "0.013 DRAFT"


def final(seen):
    return json.dumps(usual_reply(seen) | ({"probability": 0.7} if seen.purpose == "forecast" else {}))


def draft(seen):
    text = json.dumps(usual_reply(seen) | ({"probability": 0.013} if seen.purpose == "forecast" else {}))
    return text.replace("weigh the signal", DRAFT).replace(LESSON, DRAFT)


def wrapped(status, message, **metadata):
    return {"error": {"code": status, "message": message, "metadata": metadata}}


def refusing_bounds(seen):
    if any(f'"{word}"' in json.dumps(seen.enforced) for word in BOUNDS):
        return Raw("For 'number' type, properties maximum, minimum are not supported", status=400)
    return None


def refusing_schemas(message, status=400):
    return lambda seen: Raw(message, status=status) if seen.enforced else None


def needing(name):
    def serve(seen):
        other = {"max_tokens", "max_completion_tokens"} - {name}
        return Raw(f"Unsupported parameter: {other}", status=400) if other & seen.body.keys() else None

    return serve


def at_first(reply):
    """Each prompt meets it once."""
    met = set()

    def serve(seen):
        place = seen.purpose, seen.prompt.partition("\n\nReply with")[0].partition("\n\nAn earlier try")[0]
        met.symmetric_difference_update({place})
        return (reply(seen) if callable(reply) else reply) if place in met else None

    return serve


def chat(message=None, **choice):
    return Raw(body={"choices": [{"message": {"role": "assistant", "content": None} | (message or {})} | choice]})


@dataclass
class Row:
    """`serve` gives a reply, or None for a good one. `fails` is in the error, where it cannot be worked round."""

    model: str
    serve: Callable
    fails: str | None = None
    is_asked_once: bool = False


FLAGGED = wrapped(403, "Your input was flagged", reasons=["violence"], flagged_input="the context window...")
HIDDEN = wrapped(400, "Provider returned error", raw=json.dumps({"error": {"message": "the real cause"}}))
TABLE = {
    **{f"{model} refuses bounds": Row(model, refusing_bounds) for model in (CLAUDE, ROUTER, OWN, GEMINI, OLLAMA)},
    "refuses json_schema": Row(OWN, refusing_schemas("This response_format type is unavailable now")),
    "cannot build a grammar": Row(OWN, refusing_schemas("Failed to parse grammar", 500)),
    "refuses a schema and does not say so": Row(GEMINI, refusing_schemas("Request contains an invalid argument.")),
    "an older Claude takes no schema": Row(
        CLAUDE, refusing_schemas("This model does not support output_config.format")
    ),
    "ignores the schema": Row(OWN, lambda seen: None if "fits this schema" in seen.prompt else Raw("About 13%.")),
    "thinks with no opening tag": Row(OWN, lambda seen: Raw(f"Say {draft(seen)}. No.</think>{final(seen)}")),
    "thinks in tags": Row(OLLAMA, lambda seen: Raw(f"<think>{draft(seen)}</think>```json\n{final(seen)}\n```")),
    "corrects its JSON": Row(OWN, lambda seen: Raw(f"{draft(seen)}\nWait, rather:\n{final(seen)}")),
    "corrects its JSON in words": Row(OWN, at_first(lambda seen: Raw(f"{draft(seen)} Actually, no."))),
    "is cut off while it thinks": Row(OWN, lambda seen: Raw(f"Say {draft(seen)}, or", finish="length"), "cut off"),
    "cuts the prompt": Row(OWN, lambda seen: Raw(draft(seen), read=2048), "cut the prompt to 2048 tokens"),
    "refuses max_completion_tokens": Row(OPENAI, needing("max_tokens")),
    "refuses max_tokens": Row(OWN, needing("max_completion_tokens")),
    "ignores max_completion_tokens": Row(OWN, lambda seen: None if "max_tokens" in seen.body else Raw(status=400)),
    "flags a question": Row(ROUTER, lambda seen: Raw(status=403, body=FLAGGED), "flagged: ['violence']", True),
    "hides the cause": Row(ROUTER, lambda seen: Raw(status=400, body=HIDDEN), "the real cause"),
    "puts a 429 in a 200": Row(ROUTER, at_first(Raw(body=wrapped(429, "Rate limit exceeded")))),
    "puts a 400 in a 200": Row(ROUTER, lambda seen: Raw(body=HIDDEN), "the real cause"),
    "finishes with an error": Row(ROUTER, at_first(lambda seen: Raw(draft(seen), finish="error"))),
    "gives the error in a choice": Row(ROUTER, lambda seen: chat(**wrapped(502, "upstream fell")), "upstream fell"),
    "sends no choices": Row(ROUTER, at_first(Raw(body={"choices": []}))),
    "refuses": Row(OPENAI, lambda seen: chat({"refusal": "I cannot help"}), "I cannot help", True),
    "filters the reply": Row(OPENAI, lambda seen: Raw(finish="content_filter"), "content_filter", True),
    "Claude refuses": Row(CLAUDE, lambda seen: Raw(draft(seen), finish="content_filter"), "declined", True),
    "blocks the reply": Row(GEMINI, lambda seen: Raw(finish="content_filter"), "SAFETY", True),
    "blocks the prompt": Row(
        GEMINI, lambda seen: Raw(body={"promptFeedback": {"blockReason": "BLOCKLIST"}}), "BLOCKLIST", True
    ),
    "Claude is overloaded": Row(CLAUDE, at_first(Raw("Overloaded", status=529))),
    "Ollama is busy": Row(OLLAMA, at_first(Raw("server busy, please try again", status=503))),
}
ROWS = pytest.mark.parametrize("row", TABLE.values(), ids=TABLE)


def behave(provider, row):
    provider.seen.clear()
    provider.script = lambda seen: row.serve(seen) or Raw(final(seen))
    habits_of.cache_clear()


@ROWS
def test_forecasting(provider, row):
    behave(provider, row)
    context = {"preset": "cot", "model": row.model}
    if row.fails:
        with pytest.raises(ForecastError) as failure:
            forecast_graph.invoke(match(0), context=context)
        assert row.fails in str(failure.value)
        assert len(provider.seen) == 1 or not row.is_asked_once
    else:
        assert forecast_graph.invoke(match(0), context=context)["forecast"]["pooled"]["Yes"] == pytest.approx(0.7)


@ROWS
def test_learning(provider, row):
    for number in range(2):
        forecast_graph.invoke(question := match(number), context={"preset": "foco"})
        delphic.resolve(question["id"], question["outcome"], question["resolved_on"])
    behave(provider, row)
    try:
        said = revision_graph.invoke({"as_of": "2026-03-01"}, context={"learning_model": row.model})
    except DelphicError as error:
        assert not isinstance(error, AccessError)
        said = error
    versions = Workspace.current().memory.versions()
    learned = str(versions.contents(versions.head))
    assert {seen.model for seen in provider.seen} == {row.model.partition(":")[2]}
    assert DRAFT not in learned
    assert (row.fails in str(said) and LESSON not in learned) if row.fails else LESSON in learned


@pytest.mark.parametrize("name", ["refuses json_schema", "ignores the schema", "refuses max_tokens"])
def test_a_way_round_is_remembered(provider, name):
    behave(provider, TABLE[name])
    for number in range(3):
        forecast_graph.invoke(match(number), context={"preset": "cot", "model": OWN})
    assert len(provider.seen) == 4


def test_a_limit_that_is_ignored_is_sent_under_its_other_name(provider):
    provider.script = lambda seen: Raw(final(seen), usage={"completion_tokens": 9000})
    for number in range(2):
        forecast_graph.invoke(match(number), context={"preset": "cot", "model": OPENAI})
    assert ["max_tokens" in seen.body for seen in provider.seen] == [False, True]


def test_bounds_are_stated_in_words(provider):
    forecast_graph.invoke(match(0), context={"preset": "cot", "model": CLAUDE})
    assert "At least 0. At most 1." in provider.seen[0].enforced["properties"]["probability"]["description"]


def test_a_429_inside_a_200_slows_the_run(provider):
    behave(provider, TABLE["puts a 429 in a 200"])
    forecast_graph.invoke(match(0), context={"preset": "cot", "model": ROUTER})
    assert calls._limiter("openrouter", f"{provider.url}/v1", 256).limit < 2


def test_a_rambling_model_on_ollama_is_held_by_a_grammar(provider):
    provider.script = lambda seen: None if "maxLength" in str(seen.enforced) else Raw("{", finish="length")
    for number in range(2):
        forecast_graph.invoke(match(number), context={"preset": "cot", "model": OLLAMA})
    assert len(provider.seen) == 3
    assert provider.seen[-1].enforced["properties"]["rationale"]["maxLength"] < 2000


def test_one_flagged_question_fails_alone(provider, cli, tmp_path):
    provider.script = lambda seen: Raw(status=403, body=FLAGGED) if "Ferry 0" in seen.prompt else None
    (tmp_path / "q.jsonl").write_text("\n".join(json.dumps({"question": f"Ferry {n}?"}) for n in range(5)))
    arguments = "--model", ROUTER, "--preset", "cot", "--set", "search=none", "--concurrency", 1, "--json"
    ran = cli("forecast", tmp_path / "q.jsonl", *arguments, status=1)
    assert len(ran.lines) == 4 and "key" not in ran.err


def test_a_panel_goes_on_without_a_retired_model_while_it_has_a_majority(provider):
    provider.script = lambda seen: Raw("retired", status=404) if seen.model.startswith("old") else None
    context = {"preset": "infodelphi", "agent_models": '["openai:old", "openai:b", "openai:c"]'}
    forecast = forecast_graph.invoke(match(0), context=context)["forecast"]
    assert {turn["agent"] for turn in forecast["panel"]} == {2, 3} and "retired" in str(forecast["notes"])
    with pytest.raises(AccessError):
        forecast_graph.invoke(match(0), context=context | {"agent_models": "openai:old,openai:older,openai:c"})
