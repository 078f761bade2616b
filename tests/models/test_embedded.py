"""The real embedded model, in its smallest size. This shows that it runs, not that it has skill."""

import json

import pytest
from pydantic import BaseModel, Field

from delphic import Settings, Workspace
from delphic.models.calls import Request
from delphic.models.specs import EMBEDDED, default_spec
from delphic.runtime.step import Step
from delphic.system import eventloop
from tests.support.questions import ferry, write_lines

SMALLEST = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_model_follows_the_key_that_is_present(monkeypatch):
    assert default_spec() == EMBEDDED
    monkeypatch.setenv("GEMINI_API_KEY", "key")
    assert default_spec().startswith("google:")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert default_spec().startswith("openai:")


def test_it_forecasts_with_no_key_says_what_it_is_and_barely_moves_a_price(spawn, tmp_path):
    pytest.importorskip("mistralrs")
    questions = write_lines(
        tmp_path / "q.jsonl", [ferry(market=0.2), ferry(id="list", outcomes=["0", "1", "2 or more"])]
    )
    process = spawn("forecast", questions, "--model", SMALLEST, "--set", "agents=1", "--json")
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    priced, listed = map(json.loads, printed.splitlines())
    assert priced["probabilities"]["Yes"] == pytest.approx(0.2, abs=0.03)
    assert sum(listed["pooled"].values()) == pytest.approx(1)
    assert priced["usage"]["output_tokens"] > 0 == priced["usage"]["cost_usd"]
    assert all(turn["rationale"].endswith(".") for turn in priced["panel"] + listed["panel"])
    assert "classify" not in {receipt["purpose"] for receipt in priced["receipts"] + listed["receipts"]}
    assert "no measured forecasting skill" in errors


def test_a_folder_that_is_not_a_model_is_named(cli, tmp_path):
    ran = cli("forecast", "Rain?", "--preset", "cot", "--model", f"local:{tmp_path}", status=1)
    assert "Cannot load the embedded model" in ran.err


def test_it_gives_a_reply_of_a_users_own_shape():
    pytest.importorskip("mistralrs")

    class Guess(BaseModel):
        reasons: list[str]
        doubt: str | None
        degrees: float = Field(ge=10, le=30, multiple_of=0.5)

    step = Step(Settings(model=SMALLEST), Workspace.current())
    assert 10 <= eventloop.run(step.send(Request("Be brief.", "How warm will it be?", Guess))).degrees <= 30
