"""Parameters, roles and delphic.toml; and where keys may go."""

from contextlib import suppress
from functools import partial

import pytest
from langchain_openai import ChatOpenAI
from langgraph_sdk import get_sync_client

from delphic import InputError, Workspace, build_forecast_graph, forecast_graph
from tests.support.provider import KEY, Provider, Raw
from tests.support.questions import ferry, match, write_lines
from tests.support.search_servers import SearchServer
from tests.support.servers import langgraph_server
from tests.support.web_server import set_environment

OTHER_KEY = "plainOtherSecret77"
NAMES = "openai:m", "openrouter:m", "anthropic:m", "google:m", "ollama:m"


@pytest.fixture
def second(monkeypatch):
    monkeypatch.setenv("LAB_PASS", OTHER_KEY)
    server = Provider()
    yield server
    server.close()


@pytest.fixture
def configure(home):
    return (home / "delphic.toml").write_text


def forecast(**settings):
    return forecast_graph.invoke(ferry(), context={"preset": "cot"} | settings)["forecast"]


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("openai:gpt-5.4-mini", lambda body: (body["temperature"], body["reasoning_effort"], body["top_p"])),
        ("openrouter:a/b", lambda body: (body["temperature"], body["reasoning"]["effort"], body["top_p"])),
        ("anthropic:m", lambda body: (body["temperature"], body["output_config"]["effort"], body["top_p"])),
        ("ollama:m:8b", lambda body: (body["options"]["temperature"], body["think"], body["options"]["top_p"])),
        (
            "google:gemini-3-flash",
            lambda body: (
                (sent := body["generationConfig"])["temperature"],
                next(iter(sent["thinkingConfig"].values())).lower(),
                sent["topP"],
            ),
        ),
    ],
)
def test_parameters_reach_each_provider_and_the_record(provider, model, sent):
    result = forecast(model=f"{model}?top_p=0.9", temperature=0.3, reasoning_effort="low")
    assert sent(provider.seen[0].body) == (0.3, "low", 0.9) and provider.seen[0].enforced
    assert result["models"][0]["parameters"] == {"temperature": 0.3, "reasoning_effort": "low", "top_p": 0.9}


def test_settings_tune_a_chat_model_too(provider):
    graph = build_forecast_graph(model=ChatOpenAI(model="m", temperature=1))
    graph.invoke(ferry(), context={"preset": "cot", "temperature": 0.2})
    assert provider.seen[0].body["temperature"] == 0.2


def test_a_refused_parameter_stops_at_once(provider, cli):
    provider.script = lambda seen: Raw("Unsupported value: 'temperature' does not support 0.3", status=400)
    ran = cli("forecast", "Rain?", "--preset", "cot", "--set", "temperature=0.3", "--set", "search=none", status=1)
    assert "parameter temperature was refused" in ran.err and len(provider.seen) == 1


def test_swept_parameters_share_no_call_and_a_changed_file_does_not_resume(provider, cli, tmp_path, configure):
    configure('[models.m]\nmodel = "openai:m"\nparameters = {top_p = 0.5}')
    data = write_lines(tmp_path / "q.jsonl", [match(0)])
    command = "backtest", data, "--preset", "cot", "--model", "m", "--sweep", "temperature=0,1", "--out", tmp_path / "r"
    cli(*command)
    cli(*command)
    assert sorted(seen.body["temperature"] for seen in provider.seen) == [0, 1]
    configure('[models.m]\nmodel = "openai:m"\nparameters = {top_p = 0.75}')
    assert "other settings" in cli(*command, status=2).err


def test_a_panel_spans_servers_each_with_its_own_key_and_price(provider, second, configure, monkeypatch):
    configure(f"""
        [models.lab]
        model = "openai:big"
        base_url = "{second.url}/v1"
        api_key_env = "LAB_PASS"
        parameters = {{ temperature = 0.5, chat_template_kwargs = {{ enable_thinking = false }} }}
        input_price = 1000
        output_price = 0
        [roles]
        agents = ["lab", "lab?temperature=1", "ollama:small"]
        research = "anthropic:scout"
    """)
    with SearchServer() as web:
        set_environment(monkeypatch, web.environment("searxng"))
        web.hits = [web.page("News", "a snippet")]
        result = forecast_graph.invoke({"question": "Snow?"}, context={"rounds": 1, "memory": "none"})["forecast"]
    assert [(seen.purpose, seen.model) for seen in provider.seen] == [("queries", "scout"), ("forecast", "small")]
    assert sorted((seen.body["temperature"], seen.key) for seen in second.seen) == [
        (0.5, f"Bearer {OTHER_KEY}"),
        (1, f"Bearer {OTHER_KEY}"),
    ]
    assert second.seen[0].body["chat_template_kwargs"] == {"enable_thinking": False}
    costs = {one["agent"]: one["cost_usd"] / one["input_tokens"] for one in result["receipts"] if "agent" in one}
    assert costs == pytest.approx({1: 0.001, 2: 0.001, 3: 0})
    assert forecast(model="openai:chosen")["models"][0]["name"] == "chosen"


@pytest.mark.parametrize("name", NAMES)
def test_the_usual_key_does_not_follow_a_model_to_another_address(provider, second, configure, monkeypatch, name):
    monkeypatch.setenv("OLLAMA_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    configure(f'[models.m]\nmodel = "{name}"\nbase_url = "{second.url}{"/v1" * name.startswith("open")}"')
    forecast(model="m")
    assert KEY not in second.seen[0].key and not provider.seen


@pytest.mark.parametrize("field", ["base_url", "api_key_env", "openai_proxy", "default_headers", "extra_body"])
def test_a_context_cannot_name_an_address_or_a_key(provider, second, field):
    for setting in "model", "agent_models":
        for name in f"openai:m?{field}={second.url}", f"huggingface:{second.url}":
            with pytest.raises(InputError):
                forecast(**{setting: name})
    with pytest.raises(InputError):
        forecast(**{field: second.url})
    assert not second.seen and not provider.seen


def test_a_redirect_is_not_followed(provider, second, cli):
    provider.script = lambda seen: Raw(status=307, headers={"Location": f"{second.url}/v1/chat/completions"})
    assert "redirects" in cli("forecast", "Rain?", "--preset", "cot", "--set", "search=none", status=1).err
    assert not second.seen


@pytest.mark.parametrize("name", NAMES)
def test_a_key_that_a_server_quotes_is_nowhere(provider, second, configure, cli, tmp_path, name):
    address = second.url + "/v1" * name.startswith("open")
    configure(f'[models.m]\nmodel = "{name}"\nbase_url = "{address}"\napi_key_env = "LAB_PASS"\n[roles]\ndefault = "m"')
    second.script = lambda seen: None if "Team 1" in seen.prompt else Raw(f"Bad request from {seen.key}", status=400)
    rows = [match(number, question=f"Will Team {number} win?") for number in range(2)]
    data, run, page = write_lines(tmp_path / "q.jsonl", rows), tmp_path / "run", tmp_path / "report.html"
    commands = ("forecast", data, "--preset", "cot"), ("backtest", data, "--preset", "cot", "--out", run)
    commands += ("report", run, "--out", page), ("doctor", "--only", "models")
    printed = "".join(ran.out + ran.err for ran in (cli(*command, status=None) for command in commands))
    ledger = Workspace.current().ledger
    with ledger.database.transaction() as connection:
        keys = [key for (key,) in connection.exec_driver_sql("SELECT key FROM calls")]
    stored = f"{list(ledger.entries())} {ledger.calls(keys)}"
    assert "Bad request from" in printed and stored.count("Bad request from") == 2
    assert OTHER_KEY in second.seen[0].key and OTHER_KEY not in printed + stored + page.read_text()


def test_a_key_in_a_reply_is_not_kept(provider):
    provider.script = lambda seen: {"rationale": f"Sent {seen.key}", "cited": [], "probability": 0.5}
    assert forecast()["rationale"] == "Sent Bearer ***"


def test_a_servers_caller_can_use_the_files_models_and_no_other_address(provider, second, configure, tmp_path):
    configure(f'[models.lab]\nmodel = "anthropic:m"\nbase_url = "{provider.url}"')
    with langgraph_server(tmp_path) as url:
        run = partial(get_sync_client(url=url).runs.wait, None, "forecast", input=ferry())
        context = {"preset": "infodelphi", "agent_models": ["lab", "ollama:m", "openrouter:m"], "temperature": 0.1}
        assert len(run(context=context)["forecast"]["panel"]) == 6
        for context in {"model": f"openai:m?base_url={second.url}"}, {"model": "openai:m", "base_url": second.url}:
            with suppress(Exception):
                run(context=context)
    assert not second.seen


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f'model = "openai:m"\napi_key = "{OTHER_KEY}"', "does not belong"),
        (f'model = "openai:m"\napi_key_env = "{OTHER_KEY}"', "not the key itself"),
        (f'model = "openai:m"\nparameters = {{api_key = "{OTHER_KEY}"}}', "cannot be among"),
        (f'model = "openai:m"\napi_key = {OTHER_KEY}', "is not TOML"),
        ('model = "openai:m"\napi_key_env = "UNSET"', "Set UNSET"),
        ('model = "openai:m"\nbaseurl = "x"', "Did you mean 'base_url'"),
        ('model = "openai:m"\nbase_url = "localhost:8000"', "must start with http"),
        ('model = "openai:m"\ninput_price = 1', "both"),
        ('model = "m"', "PROVIDER:NAME"),
        ('model = "google:m"\nparameters = {warmth = 1}', "no parameter warmth"),
        ('model = "cohere:m"', "pip install langchain-cohere"),
        ('model = "opnai:m"', "no provider has that name"),
    ],
)
def test_a_mistake_in_the_file_is_named(provider, configure, cli, text, said):
    configure(f"[models.m]\n{text}")
    ran = cli("forecast", "Rain?", "--model", "m", "--preset", "cot", "--set", "search=none", status=None)
    assert ran.status == 2 and said in ran.err and OTHER_KEY not in ran.err


def test_any_other_provider_is_built_by_langchain(provider, configure, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2026-01-01")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", provider.url)
    assert forecast(model="azure_openai:m", temperature=0.4)["probabilities"]
    assert provider.seen[0].body["temperature"] == 0.4 and "fits this schema" in provider.seen[0].prompt
