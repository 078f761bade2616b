"""`delphic run`, against a loopback Metaculus with its rules and its rate limit."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from delphic import Workspace, build_forecast_graph, build_revision_graph
from delphic.live.tick import run_tick
from delphic.sources.markets import list_open, metaculus
from delphic.testing import ScriptedModel
from tests.support.market_servers import MarketServer
from tests.support.metaculus_server import LOSE_THE_REPLY, SLUG
from tests.support.provider import Raw
from tests.support.web_server import HANG_UP, Answer, set_environment

QUICK = {"search": "none", "agents": 1, "rounds": 1, "memory": "none"}
SETS = [word for name, value in QUICK.items() for word in ("--set", f"{name}={value}")]
RUN = "run", "metaculus", "--tournament", SLUG, *SETS


def tick(**changes):
    return run_tick("metaculus", **({"tournament": SLUG, "submit": True, "settings": QUICK} | changes))


def posted(site):
    return [len(asked.forecasts) for asked in site.questions.values()]


def test_every_type_is_forecast_posted_resolved_and_scored(site, provider, cli):
    outcomes = {"binary": "yes", "multiple_choice": "Green", "numeric": "above_upper_bound", "discrete": "3"}
    results = [(site.add(kind), outcome) for kind, outcome in outcomes.items()]
    results += [(site.add("date"), f"{site.clock.now() + timedelta(days=4)}")]
    results += [(site.add("numeric", low=1, high=1e4, zero_point=0, open_below=True, unit="USD"), "12.5")]
    results += zip(site.add_group("Seats?", ["North", "South"], "numeric"), ["0", "ambiguous"], strict=True)
    results += zip(site.add_conditional("Will it pass?", "Will it rise?"), ["no", "annulled"], strict=True)
    assert "10 open: 0 already done, 10 forecast, 10 posted" in cli(*RUN, "--submit").out
    assert (posted(site), len(site.comments), site.refused, site.throttled) == ([1] * 10, 10, [], 0)
    prompts = "\n".join(seen.prompt for seen in provider.seen)
    assert 'If "Will it pass?" resolves No: Will it rise?' in prompts and "Rules of Will it rise?" in prompts
    assert f"{results[0][0].resolves:%Y-%m-%d}" in prompts

    site.clock.skip(days=6)
    for asked, outcome in results:
        site.resolve(asked, outcome, peer_score=12.5)
    assert "10 resolved" in cli(*RUN, "--submit").out
    history = cli("history", "--json").lines
    assert sorted(line["status"] for line in history) == ["resolved"] * 8 + ["void"] * 2
    assert {line["peer_score"] for line in history if line["status"] == "resolved"} == {12.5}


def test_only_what_is_new_is_paid_for_and_posted_also_on_a_new_machine(site, provider, monkeypatch, tmp_path):
    site.add(open_for=timedelta(hours=1)), site.add()
    tick()
    site.clock.skip(hours=2)
    site.add()
    assert [one.question.id for one in tick().handled] == ["metaculus:3/1003"]
    monkeypatch.setenv("DELPHIC_HOME", str(tmp_path))
    again = tick()
    assert (again.open, again.done, again.handled, again.usage["calls"]) == (2, 2, [], 0)
    assert (posted(site), len(site.comments), len(provider.seen)) == ([1, 1, 1], 3, 3)


def test_a_trial_posts_nothing_and_its_forecasts_are_then_posted_without_paying_again(site, provider, cli):
    site.add()
    for _ in range(2):
        assert "(would be posted)" in cli(*RUN).out
    assert {request.method for request in site.requests} == {"GET"}
    [line] = cli(*RUN, "--submit", "--json").lines
    assert (line["is_new"], line["posted"], line["commented"], len(provider.seen)) == (False, True, True, 1)


@pytest.mark.parametrize("change", ["age", "model", "options"])
def test_a_trials_forecast_that_no_longer_fits_is_not_posted(site, provider, change):
    asked = site.add("multiple_choice")
    tick(submit=False, settings=QUICK | {"model": "openai:other"} if change == "model" else QUICK)
    site.clock.skip(days=2 * (change == "age"))
    asked.options += ("Pink",) * (change == "options")
    assert [(one.is_new, one.posted) for one in tick().handled] == [(True, True)]


def test_refresh_forecasts_again_with_a_comment_of_its_own(site, provider, cli):
    site.add()
    for hours, forecasts in (0, 1), (11, 1), (2, 2), (1, 2):
        site.clock.skip(hours=hours)
        cli(*RUN, "--submit", "--refresh", "12h")
        assert (posted(site), len(site.comments), len(provider.seen)) == ([forecasts], forecasts, forecasts)


def test_a_small_budget_goes_to_the_soonest_and_the_rest_wait(site, provider):
    for days in 9, 2, 7, 1, 8, 6:
        site.add(open_for=timedelta(days=days))
    # Only replies cost, so a call sets aside about $0.18 and costs about $0.03.
    priced = QUICK | {"input_price": 0, "output_price": 1500, "max_tokens": 40}
    short = tick(settings=priced, budget=0.26)
    assert len(short.failures) == 1 and "budget" in short.failures[0] and short.usage["cost_usd"] <= 0.26
    by_close = [len(one.forecasts) for one in sorted(site.questions.values(), key=lambda one: one.closes)]
    assert by_close == sorted(by_close, reverse=True) and 0 < sum(by_close) < 6
    assert tick(settings=priced).failures == []
    assert (posted(site), len(provider.seen)) == ([1] * 6, 6)


def test_a_bad_question_loses_nothing_else_and_is_not_paid_for_at_every_tick(site, provider):
    site.add(title="Cursed?"), site.add("numeric", low=5, high=5), site.add()
    provider.script = lambda seen: Raw("no JSON") if "Cursed" in seen.prompt else None
    assert len(tick().failures) == 2 and posted(site) == [0, 0, 1]
    tick(), tick()
    assert tick().usage["calls"] == 0
    provider.script = lambda seen: None
    site.clock.skip(hours=2)
    tick()
    assert posted(site) == [1, 0, 1]


@pytest.mark.parametrize("fault", [HANG_UP, LOSE_THE_REPLY, Answer(status=503)])
def test_a_failed_forecast_is_posted_at_once_and_a_failed_comment_by_the_next_tick(site, provider, fault):
    site.add(open_for=timedelta(minutes=10))
    faults = {"/questions/forecast/": fault, "/comments/create/": fault}
    site.meddle = lambda request: faults.pop(request.path, None)
    [first] = tick().handled
    assert (first.posted, first.commented) == (True, False)
    site.clock.skip(hours=1)
    assert tick().failures == [] and tick().handled == []
    assert (posted(site), len(site.comments), len(provider.seen)) == ([1], 1, 1)


def test_a_forecast_that_another_machine_posts_meanwhile_is_not_doubled(site, provider):
    asked = site.add()
    provider.script = lambda seen: asked.forecasts.append({"start_time": site.clock.now().timestamp()})
    assert tick().failures == [] and (posted(site), site.comments) == ([1], [])


def test_ticks_that_overlap_take_turns(site, provider):
    site.add(), site.add()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: tick(), range(3)))
    assert (posted(site), len(site.comments), len(provider.seen)) == ([1, 1], 2, 2)


def test_a_quiet_day_succeeds_and_a_hidden_outcome_is_said_once(site, provider, cli):
    assert cli(*RUN).out.startswith("0 open")
    asked = site.add()
    cli(*RUN)
    site.resolve(asked, "yes")
    assert "shown only to accounts" in cli("sync", *SETS).err
    for days in 0, 8:
        site.clock.skip(days=days)
        assert "shown only" not in cli("sync", *SETS).err + cli(*RUN).err


def test_a_peer_score_that_comes_after_the_outcome_is_kept(site, provider):
    asked = site.add()
    tick()
    site.resolve(asked, "no")
    tick()
    asked.peer_score = -3.0
    tick()
    assert list(Workspace.current().ledger.peer_scores().values()) == [-3.0]


def test_outcomes_are_fetched_by_the_page_and_requests_are_paced(site, monkeypatch):
    monkeypatch.setattr(metaculus, "PAGE_SIZE", 20)
    for _ in range(30):
        site.add()
    assert tick(settings={"preset": "prior"}).failures == [] and site.throttled == 0
    for asked in site.questions.values():
        site.resolve(asked, "yes", 1.0)
    site.requests.clear()
    assert len(tick(settings={"preset": "prior"}).synced.resolved) == 30 and len(site.requests) == 3


def test_a_window_that_another_process_filled_is_waited_out(site):
    site._served["GET"] = [site.clock.monotonic()] * 8
    assert list_open("metaculus", limit=1).problems == [] and site.throttled == 1


def test_a_venue_that_is_down_fails_the_tick_but_loses_nothing(site, provider, cli):
    site.add()
    site.meddle = lambda request: Answer(status=502)
    assert "HTTP 502" in cli(*RUN, "--submit", status=1).err
    site.meddle = lambda request: None
    cli(*RUN, "--submit")
    assert posted(site) == [1]


def test_the_embedded_model_does_not_post_unless_it_is_named(site, cli):
    site.add()
    assert "--model local:" in cli(*RUN, "--submit", status=2).err
    assert site.requests == []


def test_a_fault_in_learning_costs_no_forecast_and_is_tried_again(site, provider):
    first = site.add()
    tick()
    site.resolve(first, "yes", 1.0)
    site.add()
    broken = lambda state: 1 / 0  # noqa: E731
    assert tick(learner=build_revision_graph(nodes={"collect": broken})).failures and posted(site) == [1, 1]
    assert tick().revision is not None and tick().revision is None


def test_a_graph_of_ones_own_forecasts_and_its_model_learns(site):
    asked, model = site.add(), ScriptedModel()
    own = {"graph": build_forecast_graph(model=model), "settings": QUICK | {"memory": "reflexion"}}
    assert tick(**own).failures == [] and (len(model.calls), posted(site)) == (1, [1])
    site.resolve(asked, "yes", 1.0)
    assert tick(**own).revision["questions"] == 1 and len(model.calls) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["metacalculus"], "Did you mean 'metaculus'"),
        (["kalshi", "--submit"], "Only Metaculus"),
        (["kalshi", "--tournament", "a"], "cannot filter"),
        (["metaculus", "--refresh", "12"], "with its unit"),
        (["metaculus", "--tournament", ""], "is empty"),
        (["metaculus", "minibench"], "--tournament"),
        (["forecastbench"], "--organization"),
    ],
)
def test_a_mistake_is_named(site, provider, cli, arguments, message):
    assert message in cli("run", *arguments, status=2).err
    assert site.requests == provider.seen == []


@pytest.mark.parametrize("venue", ["polymarket", "kalshi", "manifold"])
def test_other_venues_keep_a_paper_record(provider, cli, monkeypatch, venue):
    with MarketServer() as server:
        set_environment(monkeypatch, server.environment())
        first = server.add(venue, "First?")
        cli("run", venue, *SETS)
        server.add(venue, "Second?")
        first.resolve("Yes")
        assert "1 resolved" in cli("run", venue, *SETS).out
        assert "1 already done, 0 forecast" in cli("run", venue, *SETS).out
    assert len(provider.seen) == 2 and {request.method for request in server.requests} == {"GET"}
    assert [question.question for question in Workspace.current().ledger.open_questions()] == ["Second?"]
