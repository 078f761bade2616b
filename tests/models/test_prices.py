import pytest

from delphic import Settings, Workspace, forecast_graph
from delphic.models import ModelSpec
from tests.support.provider import Raw
from tests.support.questions import ferry, write_lines

GOOD = '{"rationale": "", "cited": [], "probability": 0.7}'


def price(provider, name, address=None):
    return ModelSpec(provider, name, address).price(Settings())


def test_a_price_goes_by_server():
    name = "openai/gpt-oss-120b"
    groq, router = price("openai", name, "https://api.groq.com/openai/v1"), price("openrouter", name)
    assert groq == price("groq", name) and 0 < router.input < groq.input
    assert price("openai", name, "https://openrouter.ai/api/v1") == router
    assert price("openai", name, "https://unknown.example/v1") is None


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:80", "192.168.1.4", "gpu", "box.local"])
def test_ones_own_server_is_free_unless_it_passes_calls_on(host):
    assert price("openai", "gpt-oss-120b", f"http://{host}/v1").is_free
    assert price("openai", "gpt-5.4-mini", f"http://{host}/v1") == price("openai", "gpt-5.4-mini")


def test_ollama_is_free_but_for_its_cloud():
    assert price("ollama", "gpt-oss:20b").is_free and price("ollama", "gpt-oss:120b-cloud") is None


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        ("openai:gpt-5.4-mini", {"prompt_tokens_details": {"cached_tokens": 800}}, 200 * 0.75 + 800 * 0.075 + 12 * 4.5),
        ("anthropic:claude-sonnet-4-5", {"cache_read_input_tokens": 800}, 1000 * 3 + 800 * 0.3 + 12 * 15),
        ("openrouter:unlisted", {"cost": 0.25}, 250_000),
        (
            "openrouter:unlisted",
            {"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}},
            21e4,
        ),
        ("openai:own", {"cost": {"total_cost": 0.005}}, 5000),
    ],
)
def test_cached_input_and_reported_costs_count(provider, model, usage, cost):
    provider.script = lambda seen: Raw(GOOD, read=1000, usage=usage)
    forecast = forecast_graph.invoke(ferry(), context={"preset": "cot", "model": model})["forecast"]
    assert forecast["usage"]["cost_usd"] == pytest.approx(cost / 1e6)


@pytest.mark.parametrize(("budget", "calls", "said"), [(0.2, 1, "has been passed"), (0.8, 3, "has run out")])
def test_charges_that_no_table_shows_stop_a_run_at_once(provider, cli, tmp_path, budget, calls, said):
    provider.latency, provider.script = 0.02, lambda seen: Raw(GOOD, usage={"cost": 0.25})
    questions = write_lines(tmp_path / "q.jsonl", [ferry(id=f"q{n}", question=f"Ferry {n}?") for n in range(20)])
    arguments = "--preset", "infodelphi", "--model", "openrouter:openai/gpt-oss-120b", "--budget", budget
    assert said in cli("forecast", questions, *arguments, status=1).err
    [spent] = Workspace.current().ledger.spend().values()
    assert (len(provider.seen), spent["cost_usd"]) == (calls, 0.25 * calls)
