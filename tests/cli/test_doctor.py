from tests.support.market_servers import MarketServer
from tests.support.provider import KEY, Raw
from tests.support.search_servers import SearchServer
from tests.support.web_server import set_environment


def by_name(ran):
    return {line["name"]: (line["status"], line["detail"]) for line in ran.lines}


def test_a_working_set_up_passes_with_one_request_each(provider, cli, monkeypatch):
    with SearchServer() as web, MarketServer() as markets:
        set_environment(monkeypatch, web.environment("tavily") | markets.environment())
        web.hits = [web.page("News", "a snippet")]
        found = by_name(cli("doctor", "--json"))
    assert {"openai:gpt-5.4-mini", "tavily", "kalshi", "metaculus", "ledger", "memory", "embeddings"} < found.keys()
    assert {status for status, _ in found.values()} == {"ok"} and len(provider.seen) == 1


def test_each_model_says_what_is_wrong(provider, cli, home, nowhere):
    faults = {"key": Raw(f"bad {KEY}", status=401), "gone": Raw("no", status=404), "stalls": Raw(hang=30)}
    provider.script = lambda seen: faults.get(seen.model)
    tables = [f'[models.{name}]\nmodel = "openai:{name}"' for name in (*faults, "fine", "down")]
    (home / "delphic.toml").write_text("\n".join(tables) + f'\nbase_url = "{nowhere}"')
    cli("doctor", "--only", "models", "--wait", 3, status=1)
    ran = cli("doctor", "--only", "models", "--wait", 2, "--json", status=1)
    expected = {"key": "key was refused", "gone": "check its name", "stalls": "--wait", "down": "cannot be reached"}
    for name, advice in expected.items():
        assert by_name(ran)[name][0] == "failed" and advice in by_name(ran)[name][1]
    assert by_name(ran)["fine"][0] == "ok" and KEY not in ran.out


def test_a_broken_file_or_store_hides_no_other_finding(cli, home, monkeypatch, nowhere):
    (home / "delphic.toml").write_text("[models")
    monkeypatch.setenv("DELPHIC_CHROMA_URL", nowhere)
    found = by_name(cli("doctor", "--only", "models", "--only", "stores", "--json", status=1))
    assert "not TOML" in found[str(home / "delphic.toml")][1] and "DELPHIC_CHROMA_URL" in found["memory"][1]
    assert found["ledger"][0] == "ok"


def test_with_no_key_the_embedded_model_is_not_downloaded(cli):
    assert "no measured forecasting skill" in cli("doctor", "--only", "models").out
