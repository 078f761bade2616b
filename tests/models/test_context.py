"""Prompts and the size of a model's context."""

import pytest

from delphic import ForecastError, forecast_graph
from delphic.models.tokens import was_cut
from tests.support.provider import Raw
from tests.support.questions import ferry

FILLER = " ".join(f"Item {chr(97 + n % 26) * (n % 7 + 1)} of the town council was about parking." for n in range(60))
EVIDENCE = [{"id": f"d{n}", "text": f"{FILLER} The ferry {n} has passed its trials. {FILLER}"} for n in range(12)]


def forecast(model, **changes):
    question = ferry(**{"evidence": EVIDENCE} | changes)
    return forecast_graph.invoke(question, context={"preset": "cot", "model": model})["forecast"]


def size(seen):
    return len(seen.system + seen.prompt) // 4


def test_ollama_is_asked_for_room_and_the_prompt_fits_what_the_model_has(provider):
    forecast("ollama:large")
    notes = forecast("ollama:tiny-4096")["notes"]
    large, tiny = provider.seen
    assert [seen.body["options"]["num_ctx"] for seen in provider.seen] == [16_384, 4096]
    assert size(large) > 4096 >= size(tiny) + tiny.body["options"]["num_predict"] > 3000
    assert ferry()["question"] in tiny.prompt and tiny.prompt.count("passed its trials") == 12
    assert any("shortened" in note for note in notes)


def test_documents_that_have_no_room_are_not_recorded_as_read(provider):
    [turn] = forecast("ollama:tiny-1500")["panel"]
    assert turn["evidence"] == provider.seen[0].documents and 0 < len(turn["evidence"]) < 12


def test_a_question_that_cannot_fit_is_refused_and_not_sent(provider):
    with pytest.raises(ForecastError, match="cannot be made to fit its context of 300"):
        forecast("ollama:tiny-300")
    assert not provider.seen


@pytest.mark.parametrize(
    "refusal",
    [
        "request (9000 tokens) exceeds the available context size (4096 tokens), try increasing it",
        "This model's maximum context length is 4096 tokens. However, you requested 9000 tokens",
        "prompt is too long: 9000 tokens > 4096 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (4096).",
    ],
)
def test_a_size_that_a_server_states_is_kept_to(provider, refusal):
    provider.script = lambda seen: Raw(refusal, status=400) if size(seen) + seen.body["max_tokens"] > 4096 else None
    for _ in range(2):
        forecast("openai:own")
    assert len(provider.seen) == 3


def test_text_that_is_denser_than_foreseen_is_fitted_again(provider):
    provider.script = lambda seen: Raw("{}", read=4096) if size(seen) > 2000 else None
    assert forecast("ollama:tiny-4096")["probabilities"] and len(provider.seen) == 2


def test_a_count_that_only_happens_to_be_round_costs_one_call(provider):
    counts = iter([2048, 2053])
    provider.script = lambda seen: Raw('{"rationale": "", "cited": [], "probability": 0.7}', read=next(counts))
    assert forecast("openai:own", evidence=["Trials went well."])["usage"]["calls"] == 2


@pytest.mark.parametrize(
    ("read", "verdict"), [(5000, "yes"), (512, "yes"), (8192, "perhaps"), (9000, "no"), (10, "no")]
)
def test_a_cut_shows_in_the_count(read, verdict):
    assert was_cut(read, "", "ferry " * 8000) == verdict
