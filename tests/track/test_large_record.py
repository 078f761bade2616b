"""A large record is not fitted again for each new outcome, unless that could show in a live forecast."""

import pytest

from delphic.domain.resolution import Case, Resolution
from delphic.track import TrackRecord, classes, record
from tests.support.track_world import ARM, World, ask, day, forecast, name, settled

RAIN, MATCH = "Will the station at {} record any rain this week?", "Does {} win its next home match by a goal?"
LIVE_QUESTION = ask(RAIN.format("Oslo"), None)
OLD = [ask(RAIN.format(name(number))) for number in range(200)]


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr(record, "_LARGE", len(OLD))
    world = World(tmp_path)
    world.ledger.resolve(settled(one, number % 3 == 0, 1 + number) for number, one in enumerate(OLD))
    TrackRecord(world.ledger, ARM).fit_ahead()
    return world


@pytest.fixture
def fits(world, monkeypatch):
    made, fit = [], classes.fit
    monkeypatch.setattr(classes, "fit", lambda *given, **more: made.append(1) or fit(*given, **more))
    return made


def next_forecast(world, question=LIVE_QUESTION):
    return forecast(TrackRecord(world.ledger, ARM).at(question.as_of, question), question, 0.8)


def resolve_matches(world, numbers):
    world.ledger.resolve(settled(ask(MATCH.format(name(number))), True, 300) for number in numbers)


def test_a_few_unrelated_outcomes_wait_and_more_do_not(world, fits):
    before = next_forecast(world)
    for number in range(2):
        resolve_matches(world, [number])
        TrackRecord(world.ledger, ARM).fit_ahead()
        assert (next_forecast(world), fits) == (before, [])
    resolve_matches(world, [2])
    next_forecast(world)
    assert fits == [1]


def test_an_outcome_that_would_be_a_precedent_counts_at_once(world):
    latest = ask(RAIN.format("Oslo"), 290)
    world.ledger.resolve([settled(latest, True, 300)])
    assert next_forecast(world)["base_rate"]["nearest"][0]["id"] == latest.id


def test_so_does_one_of_the_same_series(world, fits):
    world.ledger.resolve([settled(ask("Wet?", series="oslo"), True, 300)])
    next_forecast(world, ask("Any showers?", None, series="oslo"))
    assert fits == [1]


@pytest.mark.parametrize("later_word", [Resolution(void=True), Resolution.of(OLD[-1], True, day(200))])
def test_a_corrected_or_voided_outcome_is_never_used(world, later_word):
    stale = next_forecast(world)["base_rate"]["nearest"][0]
    assert stale["id"] == OLD[-1].id
    world.ledger.resolve([Case(OLD[-1], later_word)])
    assert stale not in next_forecast(world)["base_rate"]["nearest"]


def test_a_dated_forecast_knows_every_outcome_of_its_time(world, fits):
    resolve_matches(world, [0])
    next_forecast(world, ask(RAIN.format("Oslo"), 400))
    assert fits == [1]


def test_fitting_ahead_spares_the_next_forecast(world, fits):
    resolve_matches(world, range(10))
    TrackRecord(world.ledger, ARM).fit_ahead()
    assert fits == [1]
    next_forecast(world)
    assert fits == [1]
