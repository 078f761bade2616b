from datetime import timedelta

import pytest

from delphic.domain.errors import InputError, ServiceError
from delphic.domain.question import Question
from delphic.domain.utc import now
from delphic.sources.markets import list_open, read_market, venue_of
from tests.support.market_servers import CLOSES, RULES
from tests.support.markets import SETTLED, ask, every_venue, fetch_resolution, titles, untimed, without

CHOICE = {"0": 0.5, "1": 0.3, "3 or more": 0.2}
LADDER = {"Above 1": 0.9, "Above 2": 0.6, "Above 3": 0.2}
PRICE_FIELDS = (
    "outcomePrices",
    "probability",
    "aggregations",
    "yes_bid_dollars",
    "yes_ask_dollars",
    "last_price_dollars",
)


@every_venue
@pytest.mark.parametrize("winner", ["Yes", "No"])
def test_a_yes_no_market_from_open_to_resolved(server, venue, winner):
    market, started = server.add(venue), now()
    question = ask(market)
    assert (question.question, question.description, question.outcomes) == ("Will it rain?", RULES, ("Yes", "No"))
    assert (question.closes, question.as_of, question.market) == (CLOSES, None, {"Yes": 0.62, "No": 0.38})
    assert question.source == venue_of(question) == venue
    assert started <= question.market_at <= now()
    assert question.market_spread == ({"Yes": 0.02, "No": 0.02} if venue in ("kalshi", "polymarket") else None)
    assert untimed(ask(question)) == untimed(question)
    assert fetch_resolution(question) is None
    market.resolve(winner, SETTLED)
    resolution = fetch_resolution(question)
    assert resolution.known() == {"Yes": winner == "Yes", "No": winner == "No"}
    assert resolution.first_known == SETTLED


@every_venue
@pytest.mark.parametrize("options", [None, CHOICE])
def test_a_resolved_market_keeps_its_answer_out_of_the_question(server, venue, options):
    market = server.add(venue, options=options)
    asked = ask(market)
    market.resolve(asked.outcomes[1], SETTLED)
    [case] = read_market(market.url).cases
    assert case.resolution.known()[asked.outcomes[1]]
    assert (case.question.key, case.question.market) == (asked.key, None)
    assert case.question.closes in (CLOSES, None)


@every_venue
def test_multiple_choice_with_labels_that_look_like_values(server, venue):
    market = server.add(venue, "How many cuts?", options=CHOICE)
    question = ask(market)
    assert (question.outcomes, question.exclusive, question.market) == (tuple(CHOICE), True, CHOICE)
    assert question.description == RULES
    assert fetch_resolution(question) is None
    market.resolve("0")
    assert fetch_resolution(question).known() == {"0": True, "1": False, "3 or more": False}


@every_venue
def test_many_outcomes(server, venue):
    assert len(ask(server.add(venue, options={f"Player {n}": 0.0125 for n in range(156)})).outcomes) == 156


@every_venue
@pytest.mark.parametrize("options", [None, CHOICE])
def test_a_cancelled_market_is_void(server, venue, options):
    market = server.add(venue, options=options)
    question = ask(market)
    market.resolve(None)
    assert fetch_resolution(question).model_dump() == {"results": {}, "void": True}


@pytest.mark.parametrize("venue", ["polymarket", "kalshi", "metaculus"])
def test_a_group_is_unpacked(server, venue):
    market = server.add(venue, "How high?", options=LADDER, exclusive=False)
    questions = [case.question for case in read_market(market.url).cases]
    assert {one.question: one.market["Yes"] for one in questions} == {f"How high? ({k})": v for k, v in LADDER.items()}
    assert [untimed(ask(one)) for one in questions] == list(map(untimed, questions))
    assert {one.description for one in questions} == {RULES}
    market.settle({"Above 1": True})
    assert [bool(fetch_resolution(one)) for one in questions] == [True, False, False]
    assert titles(list_open(venue, limit=9)) == ["How high? (Above 2)", "How high? (Above 3)"]


def test_manifolds_independent_answers_are_not_normalised_and_resolve_apart(server):
    market = server.add("manifold", options=LADDER, exclusive=False)
    question = ask(market)
    assert (question.exclusive, question.market) == (False, LADDER)
    market.settle({"Above 1": True})
    assert fetch_resolution(question).known() == {"Above 1": True}
    assert ask(market).market == {"Above 2": 0.6, "Above 3": 0.2}
    market.settle({"Above 2": None, "Above 3": False})
    assert fetch_resolution(question).known() == {"Above 1": True, "Above 3": False}


@pytest.mark.parametrize("venue", ["polymarket", "kalshi"])
def test_contenders_that_are_out_or_leave_evidence_limit_no_winner(server, venue):
    market = server.add(venue, options={"A": 0.6, "B": 0.4, "C": 0.02})
    market.settle({"C": False})
    question = ask(market)
    assert (question.outcomes, fetch_resolution(question)) == (("A", "B"), None)
    assert len(read_market(server.add(venue, options={"A": 0.2, "B": 0.3}).url).cases) == 2


@every_venue
@pytest.mark.parametrize(
    ("before", "after", "known"),
    [
        (["A", "Other"], ["A", "New", "Other"], {"A": False, "Other": True}),
        (["A", "B"], ["A", "B", "New"], {"A": False, "B": False}),
        (["Old", "Other"], ["New", "Other"], {}),
    ],
)
def test_a_winner_that_was_not_on_the_list(server, venue, before, after, known):
    market = server.add(venue, options=dict.fromkeys(before, 0.5))
    question = ask(market)
    market.options = dict.fromkeys(after, 0.3)
    market.resolve("New")
    resolution = fetch_resolution(question)
    assert (resolution.known(), resolution.void) == (known, not known)


@pytest.mark.parametrize("winner", ["A", "Other"])
@pytest.mark.parametrize("closes_other", [True, False])
def test_polymarkets_untraded_other_is_an_outcome(server, winner, closes_other):
    market = server.add("polymarket", options={"A": 0.6, "B": 0.35, "Other": 0.5})
    server.edit = lambda record: record | {"active": record["groupItemTitle"] != "Other"}
    question = ask(market)
    assert question.market == {"A": 0.6, "B": 0.35, "Other": 0.05}
    market.settle({label: label == winner for label in market.options if closes_other or label != "Other"}, SETTLED)
    resolution = fetch_resolution(question)
    assert resolution.known() == {label: label == winner for label in market.options}
    assert resolution.first_known == SETTLED


def test_a_kalshi_game_is_due_when_it_ends_and_not_at_its_stated_close(server):
    ends = CLOSES - timedelta(days=2)
    server.edit = lambda record: record | {"expected_expiration_time": ends.isoformat()}
    question = ask(server.add("kalshi"))
    assert question.due == question.closes == ends


@every_venue
def test_a_missing_price_is_no_price(server, venue):
    server.edit = without(*PRICE_FIELDS)
    assert ask(server.add(venue)).market is None
    assert {case.question.market for case in read_market(server.add(venue, options=CHOICE).url).cases} == {None}


@every_venue
def test_a_missing_result_is_an_error_and_a_missing_time_is_now(server, venue):
    market = server.add(venue)
    question = ask(market)
    market.resolve("Yes", SETTLED)
    server.edit = without("outcomePrices", "result", "resolution")
    with pytest.raises(ServiceError, match=r"cannot read|shown only"):
        fetch_resolution(question)
    server.edit = without("closedTime", "settlement_ts", "resolutionTime", "resolution_set_time", "actual_resolve_time")
    started = now()
    assert fetch_resolution(question).first_known >= started


@pytest.mark.parametrize(
    ("venue", "fields", "known"),
    [
        ("polymarket", {"closed": True, "outcomePrices": '["1", "0"]', "umaResolutionStatus": "proposed"}, None),
        ("polymarket", {"resolutionStatus": "resolved", "outcomePrices": ["0", "1"]}, {"Yes": False, "No": True}),
        ("kalshi", {"status": "determined", "result": "yes"}, None),
        ("manifold", {"isResolved": True, "resolution": "MKT", "resolutionProbability": 0.7}, {}),
        ("metaculus", {"status": "closed"}, None),
        ("metaculus", {"status": "resolved", "resolution": "ambiguous"}, {}),
    ],
)
def test_only_a_final_whole_result_is_an_outcome(server, venue, fields, known):
    question = ask(server.add(venue))
    server.edit = lambda record: record | fields
    resolution = fetch_resolution(question)
    assert (resolution and resolution.known()) == known


@pytest.mark.parametrize(
    ("venue", "fields", "prices"),
    [
        ("polymarket", {"outcomes": '["No", "Yes"]'}, {"No": 0.62, "Yes": 0.38}),
        ("polymarket", {"outcomes": '["Lakers", "Celtics"]'}, {"Lakers": 0.62, "Celtics": 0.38}),
        ("polymarket", {"outcomePrices": '["0", "0"]'}, None),
        ("kalshi", dict.fromkeys(PRICE_FIELDS, "0.0000"), None),
        ("kalshi", {"yes_bid_dollars": "0.0000", "yes_ask_dollars": "1.0000"}, {"Yes": 0.64, "No": 0.36}),
        ("manifold", {"closeTime": 8e15, "probability": 0.009}, {"Yes": 0.009, "No": 0.991}),
        ("metaculus", {"aggregations": {"recency_weighted": {"latest": None}}}, None),
    ],
)
def test_prices(server, venue, fields, prices):
    server.edit = lambda record: record | fields
    assert ask(server.add(venue)).market == prices


def test_metaculus_prices_skip_retired_options(server):
    market = server.add("metaculus", options={"A": 0.7, "Gone": None, "B": 0.3})
    server.edit = lambda record: record | {"all_options_ever": record["options"], "options": ["A", "B"]}
    assert ask(market).market == {"A": 0.7, "B": 0.3}


def test_answers_of_one_name_stay_apart(server):
    market = server.add("manifold", options={"A": 0.5, "A ": 0.5})
    question = ask(market)
    market.resolve("A ")
    assert fetch_resolution(question).known() == {"A": False, "A (2)": True}


@pytest.mark.parametrize("options", [None, CHOICE])
def test_kalshi_results_are_found_in_the_archive(server, options):
    market = server.add("kalshi", options=options)
    question = ask(market)
    market.resolve(question.outcomes[0])
    market.archived = True
    assert fetch_resolution(question).known()[question.outcomes[0]]


@pytest.mark.parametrize(
    ("venue", "fields", "kind"),
    [
        ("polymarket", {"active": False}, "not yet launched"),
        ("kalshi", {"market_type": "scalar"}, "scalar"),
        ("manifold", {"outcomeType": "POLL"}, "poll"),
        ("metaculus", {"type": "ranking"}, "ranking"),
    ],
)
def test_other_kinds_are_counted(server, venue, fields, kind):
    market = server.add(venue)
    server.edit = lambda record: record | fields
    for dataset in read_market(market.url), list_open(venue, limit=5):
        assert (dataset.cases, dataset.skipped) == ([], {kind: 1})


@pytest.mark.parametrize(
    ("venue", "url"),
    [
        ("polymarket", "https://polymarket.com/event/event-1/market-1000?tid=1"),
        ("polymarket", " https://WWW.Polymarket.com/es/event/event-1/ "),
        ("polymarket", "https://polymarket.com/sports/nba/games/week/3/event-1"),
        ("kalshi", "https://kalshi.com/markets/kx/a-title"),
        ("kalshi", "https://kalshi.com/events/KX-1"),
        ("manifold", "https://manifold.markets/embed/someone/market-1?r=x#comment"),
        ("metaculus", "https://metaculus.com/c/club/1/a-title/"),
    ],
)
def test_other_addresses_of_a_market(server, venue, url):
    server.add(venue)
    assert titles(read_market(url)) == ["Will it rain?"]


@pytest.mark.parametrize(
    "url",
    [
        *(f"https://{host}/event/a" for host in ["polymarket.com.test", "xpolymarket.com", "polymarket.com@a.test"]),
        *("https://a.test/polymarket.com/event/a", "polymarket", ""),
    ],
)
def test_a_host_must_match_exactly(server, url):
    with pytest.raises(InputError, match=r"Polymarket.*Kalshi.*Manifold.*Metaculus"):
        read_market(url)
    assert server.requests == []


@every_venue
def test_a_page_that_is_no_market(server, venue):
    market = server.add(venue)
    with pytest.raises(InputError, match="Give one like"):
        read_market("/".join(market.url.split("/")[:3]))
    server.markets.clear()
    with pytest.raises(ServiceError, match=r"HTTP 404|has no event"):
        read_market(market.url)


def test_an_id_stays_one_part_of_the_path(server):
    for key in "../bets?x=1", "..":
        with pytest.raises(ServiceError, match="404"):
            fetch_resolution(Question(question="Rain?", id=f"manifold:{key}"))
    assert [request.path.rpartition("/")[0] for request in server.requests] == ["/manifold/market"] * 2
    assert venue_of(Question(question="Rain?", id="q1", source="manifold")) is None
