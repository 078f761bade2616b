import math
import random

import numpy as np
import pytest

from delphic.domain.pooling import logit, sigmoid
from delphic.domain.resolution import Case, Resolution
from delphic.track.regression import Observation, effect, fit
from tests.support.track_world import World, ask, day, forecast, name, settled

RAIN = "Will the weather station at {} record any rain this week?"
COUP = "Will the government of {} be overthrown by its own army?"


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def rate(fitted, question, label="Yes", subcategory=None):
    return fitted.base_rate(question, subcategory)["probabilities"][label]


def test_an_empty_record_gives_even_chances(world):
    assert world.empty.base_rate(ask("Rain?"), None) == {
        "probabilities": {"Yes": 0.5, "No": 0.5},
        "sample_size": 0,
        "nearest": [],
    }
    assert rate(world.empty, ask("Who?", outcomes=list("abcd")), "a") == pytest.approx(0.25)


@pytest.mark.parametrize("labelled", [False, True])
def test_wording_carries_the_class_with_or_without_a_source_on_record(world, labelled):
    for text, source, yes in (RAIN, "weather", 8), (COUP, "politics", 0):
        questions = [ask(text.format(name(n)), n, source=source * labelled) for n in range(200)]
        world.ledger.resolve(settled(one, n % 10 < yes, n + 7) for n, one in enumerate(questions))
    fitted = world.at()
    rain = fitted.base_rate(ask(RAIN.format("Oslo"), 300), None)
    assert rain["probabilities"]["Yes"] == pytest.approx(0.8, abs=0.07)
    assert rain["sample_size"] == 200
    assert [("rain" in case["question"]) for case in rain["nearest"]] == [True] * 5
    assert rate(fitted, ask(COUP.format("Norway"), 300)) < 0.03
    assert fitted.base_rate(ask("Something quite different?", 300), None)["nearest"] == []


def test_part_of_a_familys_wording_finds_the_family(world):
    texts = [RAIN.format(name(n)) + " Yes, zero millimetres will count as none at all." for n in range(100)]
    world.ledger.resolve(settled(ask(text, n), n % 10 > 0, n + 1) for n, text in enumerate(texts))
    base_rate = world.at().base_rate(ask(RAIN.format("Oslo"), 200), None)
    assert base_rate["sample_size"] == 100
    assert base_rate["probabilities"]["Yes"] > 0.7


def test_a_few_outcomes_move_the_rate_only_part_of_the_way(world):
    world.ledger.resolve(settled(ask(RAIN.format(name(n))), True, n + 1) for n in range(3))
    assert 0.55 < rate(world.at(), ask(RAIN.format("Oslo"))) < 0.85


@pytest.mark.parametrize("truth", [0.1, 0.7, 0.97, 1])
def test_many_outcomes_give_their_frequency(world, truth):
    outcomes = random.Random(0).sample([n < 500 * truth for n in range(500)], 500)
    world.ledger.resolve(settled(ask(RAIN.format(name(n)), n), one, n + 7) for n, one in enumerate(outcomes))
    assert rate(world.at(), ask(RAIN.format("Oslo"), 600)) == pytest.approx(truth, abs=0.02)


def test_outcomes_of_one_day_count_for_less_than_outcomes_of_many(tmp_path):
    rates = []
    for folder, days in ("together", 1), ("apart", 60):
        world = World(tmp_path / folder)
        questions = [ask(RAIN.format(name(n)), 10 * (n % days)) for n in range(60)]
        world.ledger.resolve(settled(one, n % 10 > 0, 10 * (n % days) + 1) for n, one in enumerate(questions))
        rates.append(world.at().base_rate(ask(RAIN.format("Oslo"), 700), None))
    together, apart = rates
    assert together["sample_size"] < apart["sample_size"] / 3
    assert 0.5 < together["probabilities"]["Yes"] < apart["probabilities"]["Yes"]


def test_one_event_asked_about_in_many_rounds_is_one_case(world):
    world.ledger.resolve(settled(ask(COUP.format("Norway"), n), True, 50) for n in range(20))
    base_rate = world.at().base_rate(ask(COUP.format("Sweden"), 60), None)
    assert (base_rate["sample_size"], len(base_rate["nearest"])) == (1, 1)


@pytest.mark.parametrize(
    ("likely", "unlikely"),
    [
        ({"series": "wet"}, {"series": "dry"}),
        ({"current_value": 250}, {"current_value": 0}),
        ({"source": "wet"}, {"source": "dry"}),
    ],
)
def test_stated_facts_split_a_class(world, likely, unlikely):
    questions = [ask(RAIN.format(name(n)), n, **(likely if n % 2 else unlikely)) for n in range(120)]
    world.ledger.resolve(settled(one, n % 2 == 1, n + 1) for n, one in enumerate(questions))
    fitted = world.at()
    assert rate(fitted, ask(RAIN.format("Oslo"), 200, **likely)) > 0.8
    assert rate(fitted, ask(RAIN.format("Oslo"), 200, **unlikely)) < 0.2


def test_the_subcategory_of_earlier_forecasts_splits_a_class(world):
    questions = [ask(f"{name(n)}?", n) for n in range(100)]
    world.store((one, forecast(world.empty, one, subcategory=f"sport/{n % 2}")) for n, one in enumerate(questions))
    world.ledger.resolve(settled(one, n % 2 == 1, n + 1) for n, one in enumerate(questions))
    fitted, new = world.at(), ask("New?", 200)
    assert rate(fitted, new, subcategory="sport/0") < 0.25 < 0.75 < rate(fitted, new, subcategory="sport/1")


def test_a_longer_horizon_is_learned_to_be_likelier(world):
    questions = [ask(COUP.format(name(n)), 4 * n, closes=day(4 * n + (365 if n % 2 else 2))) for n in range(100)]
    world.ledger.resolve(settled(one, n % 2 == 1, 4 * n + 2) for n, one in enumerate(questions))
    soon, late = (rate(world.at(), ask(COUP.format("Peru"), 500, closes=day(500 + days))) for days in (2, 365))
    assert soon < 0.25 < 0.75 < late


def ladder(text, on):
    return ask(text, on, outcomes=[f"{day(on + days):%Y-%m-%d}" for days in (30, 90, 180)], exclusive=False)


def rises(values, text):
    """Each fortnight for two years, ask of each series whether it will be higher at three dates."""
    for on in range(0, 730, 14):
        for number, series in enumerate(values):
            question = ladder(text.format(name(number)), on)
            results = {
                label: {"happened": bool(series[on + days] > series[on]), "known_at": label}
                for label, days in zip(question.outcomes, (30, 90, 180), strict=True)
            }
            yield Case(question, Resolution(results=results))


def test_season_is_learned_where_there_is_one_and_not_in_a_random_walk(world):
    rng = np.random.default_rng(0)
    warmth = -8 * np.cos(2 * np.pi * np.arange(1000) / 365.25) + 3 * rng.normal(size=(10, 1000))
    prices = rng.normal(size=(10, 1000)).cumsum(axis=1)
    warmer, dearer = "Will the air at the station in {} be warmer?", "Will the closing share price of {} have risen?"
    world.ledger.resolve([*rises(warmth, warmer), *rises(prices, dearer)])
    fitted = world.at()

    def half_a_year_from(on, text):
        question = ladder(text.format("Oslo"), on)
        return rate(fitted, question, question.outcomes[-1])

    winter, summer = 1095, 1278
    assert half_a_year_from(summer, warmer) < 0.1 < 0.9 < half_a_year_from(winter, warmer)
    assert abs(half_a_year_from(winter, dearer) - half_a_year_from(summer, dearer)) < 0.25


def test_a_list_learns_which_labels_win(world):
    def match(n):
        return ask(f"Match {name(n)}?", n, outcomes=[f"{name(n)} home", "Draw", f"{name(n)} away"])

    world.ledger.resolve(settled(match(n), match(n).outcomes[2 * (n % 2)], n + 1) for n in range(60))
    probabilities = world.at().base_rate(match(99), None)["probabilities"]
    assert probabilities["Draw"] < 0.1
    assert math.fsum(probabilities.values()) == pytest.approx(1)


def test_the_order_of_yes_and_no_does_not_matter(world):
    questions = [ask(COUP.format(name(n)), n, outcomes=["no", "yes"]) for n in range(30)]
    world.ledger.resolve(settled(one, "no", n + 1) for n, one in enumerate(questions))
    assert rate(world.at(), ask(COUP.format("Peru"), 40)) < 0.15


def test_a_shift_is_measured_from_the_offset():
    rows = [Observation({("x", "", ""): 1}, number < 300, logit(0.1)) for number in range(1000)]
    shift = effect(fit(rows, {"x": 3}), {("x", "", ""): 1})
    assert sigmoid(logit(0.1) + shift) == pytest.approx(0.3, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_a_rally_does_not_pass_for_a_pattern(world, seed):
    rng = np.random.default_rng(seed)
    prices = (rng.normal(size=1000) + rng.normal(size=(30, 1000))).cumsum(axis=1)
    text = "Will the closing share price of {} have risen?"
    world.ledger.resolve(case for case in rises(prices, text) if case.question.as_of < day(120))
    question = ladder(text.format("Acme"), 130)
    assert rate(world.at(130), question, question.outcomes[0]) == pytest.approx(0.5, abs=0.12)


def test_the_values_of_earlier_askings_tell_which_way_a_series_is_going(world):
    text, rng = "Will the monthly index of {} be higher than now?", random.Random(0)

    def asking(number, on, value):
        return ask(text.format(name(number)), on, series=name(number), current_value=1000 + value)

    cases = []
    for number in range(120):
        # Only the last asking follows the trend, so the series' own outcomes tell nothing.
        step = 1 if number % 2 else -1
        cases += [
            settled(asking(number, number + 10 * n, step * n), rng.random() < 0.5, number + 10 * n + 5)
            for n in range(2)
        ]
        cases += [settled(asking(number, number + 10 * n, step * n), step > 0, number + 10 * n + 5) for n in (2, 3)]
    for number, step in (200, 1), (201, -1):
        cases += [settled(asking(number, 200 + 10 * n, step * n), n % 2 == 0, 205 + 10 * n) for n in range(4)]
    world.ledger.resolve(cases)
    fitted = world.at()
    assert rate(fitted, asking(201, 240, -4)) < 0.2 < 0.8 < rate(fitted, asking(200, 240, 4))
