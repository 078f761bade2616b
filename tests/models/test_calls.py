"""The call layer, through the real clients."""

import asyncio
import random
from itertools import count

import pytest

from delphic import ForecastError, Workspace, forecast_graph
from delphic.domain.errors import AccessError
from tests.support.provider import KEY, Raw
from tests.support.questions import ferry, write_lines
from tests.support.servers import eventually

MODELS = pytest.mark.parametrize(
    "model", ["openai:gpt-5.4-mini", "google:gemini-3.5-flash-lite", "anthropic:claude-sonnet-4-5"]
)
GOOD = {"rationale": "", "cited": [], "probability": 0.7}


def alone(**settings):
    return forecast_graph.invoke(ferry(), context={"preset": "cot"} | settings)["forecast"]


def in_turn(provider, *replies):
    waiting = iter(replies)
    provider.script = lambda seen: next(waiting)


def many(tmp_path, number):
    return write_lines(tmp_path / "questions.jsonl", [ferry(id=f"q{n}", question=f"Ferry {n}?") for n in range(number)])


@MODELS
@pytest.mark.parametrize(
    "bad",
    [
        GOOD | {"probability": 65.5},
        GOOD | {"probability": True},
        Raw('{"rationale": "", "cited": [], "probability": NaN}'),
        Raw(""),
        Raw('{"rati', finish="length"),
    ],
)
def test_an_invalid_reply_is_asked_for_again_and_then_is_a_failure(provider, model, bad):
    in_turn(provider, bad, GOOD, bad, bad)
    result = alone(model=model)
    assert (result["probabilities"]["Yes"], result["usage"]["calls"]) == (pytest.approx(0.7), 2)
    assert "could not be used" in provider.seen[1].prompt
    with pytest.raises(ForecastError, match="no usable reply"):
        alone(model=model)
    assert [usage["calls"] for usage in Workspace.current().ledger.spend().values()] == [4]


def test_a_paid_try_is_recorded_when_its_call_is_cancelled(provider):
    in_turn(provider, Raw("{"), Raw(hang=30))
    ledger = Workspace.current().ledger

    async def interrupted():
        task = asyncio.create_task(forecast_graph.ainvoke(ferry(), context={"preset": "cot"}))
        await asyncio.to_thread(eventually, lambda: len(provider.seen) == 2)
        task.cancel()

    asyncio.run(interrupted())
    eventually(lambda: [usage["calls"] for usage in ledger.spend().values()] == [1], seconds=10)


def test_a_cut_off_reply_gets_more_room(provider):
    in_turn(provider, Raw("{", finish="length"), GOOD)
    alone()
    first, second = (call.body["max_completion_tokens"] for call in provider.seen)
    assert second == 2 * first


@MODELS
def test_retry_after_is_honoured(provider, model):
    in_turn(provider, Raw(status=429, headers={"Retry-After": "1"}), GOOD)
    assert alone(model=model)["usage"]["calls"] == 1
    assert provider.seen[1].began - provider.seen[0].ended >= 1


@MODELS
def test_server_errors_and_hangs_are_tried_again(provider, model):
    in_turn(provider, Raw(status=500), Raw(hang=30), Raw(status=503), GOOD)
    assert alone(model=model, timeout=1)["probabilities"]["Yes"] == pytest.approx(0.7)


@MODELS
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Raw(f"Incorrect API key provided: {KEY}", status=401), "key was refused"),
        (Raw("You exceeded your quota", status=429, code="insufficient_quota"), "quota is used up"),
        (Raw("No such model", status=404), "does not know this model"),
    ],
)
def test_a_refusal_stops_a_batch_at_once_and_the_key_is_nowhere(provider, cli, tmp_path, model, reply, cause):
    provider.script = lambda seen: reply
    ran = cli("forecast", many(tmp_path, 50), "--preset", "cot", "--model", model, "--concurrency", 2, status=1)
    assert ran.err.count(cause) == 1
    assert KEY not in ran.out + ran.err
    assert len(provider.seen) <= 2


def test_a_provider_that_accepts_nothing_stops_the_run(provider):
    provider.script = lambda seen: Raw(status=429)
    with pytest.raises(AccessError, match="accepts no request"):
        alone(patience=0.2)


def test_a_dead_server_stops_a_batch(provider, cli, tmp_path, monkeypatch, nowhere):
    monkeypatch.setenv("OPENAI_BASE_URL", nowhere)
    ran = cli("forecast", many(tmp_path, 200), "--preset", "cot", status=1)
    assert ran.err.count("Error:") == 1 and "cannot be reached" in ran.err


def test_a_rate_limit_slows_a_run_and_does_not_fail_it(provider, cli, tmp_path):
    provider.latency = 0.03
    provider.script = lambda seen: Raw(status=429) if provider.in_flight >= 4 else None
    ran = cli("forecast", many(tmp_path, 40), "--preset", "infodelphi", "--concurrency", 40, "--json")
    assert [len(line["panel"]) for line in ran.lines] == [6] * 40
    assert len(provider.seen) < 2 * 240


def test_random_faults_lose_few_questions_and_invent_no_number(provider, cli, tmp_path):
    chance = random.Random(0)
    faults = [Raw(status=429), Raw(status=500), Raw(hang=30), Raw("{", finish="length"), GOOD | {"probability": 7}]
    provider.script = lambda seen: chance.choice(faults) if chance.random() < 0.2 else GOOD
    arguments = "--preset", "infodelphi", "--set", "timeout=1", "--concurrency", 30, "--json"
    ran = cli("forecast", many(tmp_path, 60), *arguments, status=None)
    assert len(ran.lines) >= 58
    assert {turn["probabilities"]["Yes"] for line in ran.lines for turn in line["panel"]} == {0.7}


def test_a_budget_holds_under_concurrency_and_a_rerun_resumes(provider, cli, tmp_path):
    provider.latency = 0.02
    command = (
        "forecast",
        many(tmp_path, 64),
        "--preset",
        "cot",
        "--concurrency",
        64,
        "--set",
        "max_tokens=100",
        "--json",
    )
    ledger = Workspace.current().ledger
    stopped = cli(*command, "--budget", 0.015, status=1)
    [spent] = ledger.spend().values()
    assert "budget of $0.015 has run out" in stopped.err
    assert 0.01 < spent["cost_usd"] <= 0.015
    assert len(stopped.lines) == len(provider.seen) < 64
    assert len(cli(*command, "--budget", 1).lines) == len(provider.seen) == len(list(ledger.entries())) == 64


def test_a_budget_needs_a_price(provider, cli):
    command = "forecast", "Rain?", "--preset", "cot", "--model", "openrouter:my-own", "--json"
    assert "input_price" in cli(*command, "--budget", 1, status=2).err
    assert not provider.seen
    assert cli(*command).lines[0]["usage"]["cost_usd"] is None
    usage = cli(*command, "--budget", 1, "--set", "input_price=2", "--set", "output_price=10").lines[0]["usage"]
    assert usage["cost_usd"] == pytest.approx((2 * usage["input_tokens"] + 10 * usage["output_tokens"]) / 1e6)


def test_repeated_samples_of_one_prompt_stay_distinct(provider, cli, tmp_path):
    numbers = count(1)
    provider.script = lambda seen: GOOD | {"probability": next(numbers) / 10}
    [line] = cli("forecast", many(tmp_path, 1), "--preset", "self-consistency", "--concurrency", 1, "--json").lines
    assert len({call.prompt for call in provider.seen}) == 1
    assert len({turn["probabilities"]["Yes"] for turn in line["panel"]}) == 6
