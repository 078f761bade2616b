"""`delphic submit`: a forecast and its comment each land once, whatever happens to the requests."""

import shutil

import pytest

from delphic import Workspace, forecast_graph
from delphic.live.comments import comment_on
from delphic.models.specs import EMBEDDED
from delphic.sources.markets import read_market
from tests.support.metaculus_server import LOSE_THE_REPLY
from tests.support.web_server import HANG_UP, Answer, too_many

FORECAST, COMMENT = "/questions/forecast/", "/comments/create/"
URL = "https://www.metaculus.com/questions/1/"


@pytest.fixture
def asked(site, cli):
    asked = site.add()
    cli("forecast", URL, "--preset", "prior")
    return asked


def once(site, path, answer):
    waiting = [answer]
    site.meddle = lambda request: waiting.pop() if waiting and request.path == path else None


def landed(site, asked):
    return len(asked.forecasts), len(site.comments)


def test_the_newest_live_forecast_is_posted_once_with_a_private_comment(site, cli, asked):
    [newest] = cli("forecast", URL, "--preset", "prior", "--market", 0.9, "--json").lines
    cli("forecast", URL, "--preset", "prior", "--market", 0.1, "--as-of", "2098-01-01")
    assert cli("submit", asked.name).out == f"{asked.name}: submitted\n"
    assert "already submitted" in cli("submit", asked.name).out
    assert [one["probability_yes"] for one in asked.forecasts] == [pytest.approx(newest["probabilities"]["Yes"])]
    assert [(one["on_post"], one["is_private"], one["included_forecast"]) for one in site.comments] == [(1, True, True)]


@pytest.mark.parametrize("path", [FORECAST, COMMENT])
@pytest.mark.parametrize(
    "fault",
    [HANG_UP, LOSE_THE_REPLY, Answer(status=502), Answer(status=500), too_many(600), Answer({"code": "no"}, 403)],
    ids=["hung up", "lost", "502", "500", "429", "403"],
)
def test_a_failed_request_is_made_good_and_never_doubled(site, cli, asked, path, fault):
    once(site, path, fault)
    cli("submit", asked.name, status=1)
    assert [request.path for request in site.requests].count(path) == 1
    cli("submit", asked.name)
    assert landed(site, asked) == (1, 1)


def test_a_429_did_not_land_and_is_tried_again(site, cli, asked):
    once(site, FORECAST, too_many())
    cli("submit", asked.name)
    assert landed(site, asked) == (1, 1)


def test_a_comment_that_has_since_been_made_public_is_found(site, cli, asked):
    once(site, COMMENT, LOSE_THE_REPLY)
    cli("submit", asked.name, status=1)
    site.comments[0]["is_private"] = False
    cli("submit", asked.name)
    assert landed(site, asked) == (1, 1)


@pytest.mark.parametrize(("fault", "status"), [(LOSE_THE_REPLY, 1), (Answer(status=503), 0)])
def test_if_comments_cannot_be_listed_only_a_sure_failure_is_repeated(site, cli, asked, fault, status):
    once(site, COMMENT, fault)
    cli("submit", asked.name, status=1)
    site.meddle = lambda request: Answer(status=403) if request.path == "/comments/" else None
    cli("submit", asked.name, status=status)
    assert landed(site, asked) == (1, 1)


def test_an_earlier_forecast_is_not_taken_for_a_lost_one(site, cli, asked):
    cli("submit", asked.name)
    cli("forecast", URL, "--preset", "prior", "--market", 0.9)
    once(site, FORECAST, HANG_UP)
    cli("submit", asked.name, status=1)
    cli("submit", asked.name)
    assert landed(site, asked) == (2, 2)


def test_a_data_folder_from_an_older_copy_doubles_no_comment(site, cli, asked, home, tmp_path, monkeypatch):
    once(site, COMMENT, Answer(status=503))
    cli("submit", asked.name, status=1)
    shutil.copytree(home, tmp_path / "copy")
    cli("submit", asked.name)
    monkeypatch.setenv("DELPHIC_HOME", str(tmp_path / "copy"))
    cli("submit", asked.name)
    assert landed(site, asked) == (1, 1)


@pytest.mark.parametrize(("posted", "is_there"), [(True, True), (False, True), (False, False)])
def test_a_note_from_before_comments_still_counts(site, cli, asked, clock, posted, is_there):
    ledger = Workspace.current().ledger
    ledger.save_notes("submission", {next(ledger.entries()).key: {"at": clock.now(), "posted": posted}})
    asked.forecasts += [{"start_time": clock.now().timestamp()}] * is_there
    cli("submit", asked.name)
    assert landed(site, asked) == (1, 1)


def test_what_cannot_be_posted_says_why(site, cli, asked, monkeypatch, nowhere):
    assert "No live forecast" in cli("submit", "metaculus:9/9", status=2).err
    cli("forecast", "Rain?", "--id", "rain", "--preset", "prior")
    assert "not a Metaculus question" in cli("submit", "rain", status=2).err
    once(site, "/posts/1/", {"id": 1, "question": asked.record() | {"status": "open"}})
    assert "my_forecasts" in cli("submit", asked.name, status=1).err
    site.clock.skip(days=6)
    assert "closed before" in cli("submit", asked.name, status=1).err
    monkeypatch.setenv("METACULUS_TOKEN", "wrong-token")
    assert "Invalid Token ***" in cli("submit", asked.name, status=1).err
    monkeypatch.setenv("DELPHIC_METACULUS_URL", nowhere)
    assert "could not be reached" in cli("submit", asked.name, status=1).err
    monkeypatch.delenv("METACULUS_TOKEN")
    assert "METACULUS_TOKEN" in cli("submit", asked.name, status=2).err
    assert not any(request.method == "POST" for request in site.requests)


def test_the_embedded_models_forecast_is_posted_only_if_it_is_named(site, cli, asked, monkeypatch):
    entry = next(Workspace.current().ledger.entries())
    entry.forecast["models"] = [dict(zip(("provider", "name"), EMBEDDED.split(":"), strict=True))]
    monkeypatch.setattr(Workspace.current().ledger, "entries", lambda **equal: [entry])
    assert "no measured skill" in cli("submit", asked.name, status=2).err
    assert landed(site, asked) == (0, 0)
    cli("submit", asked.name, "--model", EMBEDDED)
    assert landed(site, asked) == (1, 1)


def test_a_comment_has_reasoning_sources_and_blend_as_plain_text(site, provider):
    site.add()
    question = read_market(URL).cases[0].question
    evidence = [
        {
            "id": "a",
            "title": "A [report]",
            "text": "First.",
            "url": "https://news.test/a_(b)",
            "published": "2026-01-02",
        },
        {"id": "b", "title": "Notes", "text": "Second.", "url": "file:///home/me/notes.md"},
        {"id": "c", "title": "Feed", "text": "Third.", "url": "https://me:password@news.test/"},
    ]
    said = {"rationale": "Ask @admins <img src=x> ![a](b)", "cited": ["a"], "probability": 0.3}
    provider.script = lambda seen: said if seen.purpose == "forecast" else None
    forecast = forecast_graph.invoke(dict(question) | {"evidence": evidence}, context={"public_ratio": 1})["forecast"]
    text = comment_on(question, forecast)
    assert "Ask @\u200badmins \\<img src=x\\> !\\[a\\](b)" in text
    assert r"- [\[a\] A \[report\]](https://news.test/a_%28b%29), 2026-01-02, cited" in text
    assert "- panel, with weight" in text and "/home/me" not in text and "password" not in text


def test_a_new_data_folder_neither_lists_nor_posts_what_the_account_has_done(site, cli, asked, tmp_path, monkeypatch):
    def listed(*more):
        return {line["id"] for line in cli("markets", "metaculus", "--json", *more).lines}

    cli("submit", asked.name)
    new = site.add()
    assert listed() == {asked.name, new.name}
    monkeypatch.setenv("DELPHIC_HOME", str(tmp_path / "new"))
    assert (listed(), listed("--again")) == ({new.name}, {asked.name, new.name})
    cli("forecast", URL, "--preset", "prior")
    for _ in range(2):
        assert "--again" in cli("submit", asked.name).out
    assert landed(site, asked) == (1, 1)
    cli("submit", asked.name, "--again")
    assert landed(site, asked) == (2, 2)
