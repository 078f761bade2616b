import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphic.domain.pooling import logit, normalised, sigmoid
from tests.support.track_world import World, ask, forecast, name, settled, weight

NEW = ask("New?", 900)
PRICED = ask("New?", 900, market=0.5)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return World(tmp_path_factory.mktemp("empty")).empty


@pytest.fixture
def rng():
    return random.Random(0)


def noise(rng):
    return lambda _: sigmoid(rng.gauss(0, 2))


def yes(made):
    return made["probabilities"]["Yes"]


def test_with_no_record_a_hosted_panel_is_tempered_on_yes_and_not_on_no(world):
    assert 0.6 < yes(forecast(world.empty, NEW, 0.9)) < 0.8
    assert yes(forecast(world.empty, NEW, 0.1)) == pytest.approx(0.1)
    assert 0.5 < yes(forecast(world.empty, PRICED, 0.9)) < 0.6


def test_with_no_record_and_no_panel_the_price_stands(world):
    assert yes(forecast(world.empty, ask("New?", market=0.003))) == pytest.approx(0.003)


def test_a_panel_of_noise_gives_way_to_the_prior(world, rng):
    fitted = world.play(rng, 600, noise(rng))
    for panel in 0.1, 0.9:
        made = forecast(fitted, NEW, panel)
        assert yes(made) == pytest.approx(made["base_rate"]["probabilities"]["Yes"], abs=0.06)


def test_an_informed_panel_is_followed_to_the_extremes(world, rng):
    fitted = world.play(rng, 1500, sigmoid)
    assert yes(forecast(fitted, NEW, 0.8)) == pytest.approx(0.8, abs=0.04)
    assert yes(forecast(fitted, NEW, 0.99)) > 0.98
    assert yes(forecast(fitted, NEW, 0.01)) < 0.02


def test_a_short_record_moves_a_weight_only_part_of_the_way(tmp_path, rng):
    worlds = [World(tmp_path / str(n)) for n in range(10)]
    weights = [weight(forecast(world.play(rng, 8, noise(rng)), NEW, 0.1), "panel") for world in worlds]
    assert 0.6 < sum(weights) / len(weights) < weight(forecast(worlds[0].empty, NEW, 0.1), "panel")


def test_a_panel_that_is_always_wrong_is_ignored(world, rng):
    assert weight(forecast(world.play(rng, 300, lambda truth: sigmoid(-truth)), NEW, 0.9), "panel") == 0


def test_weights_belong_to_one_setup_and_one_arm(world, rng):
    fitted = world.play(rng, 200, noise(rng))
    cold = weight(forecast(world.empty, NEW, 0.9), "panel")
    assert weight(forecast(fitted, NEW, 0.9), "panel") < cold / 2
    assert weight(forecast(fitted, NEW, 0.9, setup="other"), "panel") == cold
    assert weight(forecast(world.at(arm="other"), NEW, 0.9), "panel") == cold


def test_a_subcategory_earns_its_own_weight_and_a_new_one_inherits(world, rng):
    world.play(rng, 400, sigmoid, label="good ", subcategory="a/good")
    fitted = world.play(rng, 400, noise(rng), label="bad ", subcategory="b/bad")
    good, new, bad = (
        weight(forecast(fitted, NEW, 0.9, subcategory=one), "panel") for one in ("a/good", "c/new", "b/bad")
    )
    assert bad + 0.15 < new < good - 0.15


def test_a_panel_that_knows_more_than_the_price_outweighs_it(world, rng):
    fitted = world.play(rng, 600, sigmoid, market=lambda truth: sigmoid(truth / 4 + rng.gauss(0, 0.5)))
    made = forecast(fitted, PRICED, 0.9)
    assert weight(made, "panel") > 0.7 > weight(made, "price")


def test_the_weights_shown_give_the_answer(world, rng):
    made = forecast(world.play(rng, 100, sigmoid, market=sigmoid), ask("New?", 900, market=0.3), 0.8)
    parts = made["blend"]["ingredients"]
    assert [part["name"] for part in parts] == ["prior", "price", "panel"]
    assert logit(yes(made)) == pytest.approx(sum(one["weight"] * logit(one["probabilities"]["Yes"]) for one in parts))


def test_a_lucky_streak_does_not_prove_the_embedded_model(world):
    questions = [ask(f"{name(n)}?", n, market=0.5) for n in range(20)]
    world.store((one, forecast(world.empty, one, 0.99, embedded=True)) for one in questions)
    world.ledger.resolve(settled(one, True, n + 1) for n, one in enumerate(questions))
    assert yes(forecast(world.at(), PRICED, 0.99, embedded=True)) < 0.53


@pytest.mark.parametrize("informed", [False, True])
def test_the_embedded_model_moves_a_price_only_once_it_has_shown_skill(world, rng, informed):
    fitted = world.play(rng, 300, sigmoid if informed else noise(rng), market=lambda _: 0.5, embedded=True)
    assert (yes(forecast(fitted, PRICED, 0.99, embedded=True)) > 0.53) == informed


def test_unpriced_outcomes_share_what_the_priced_ones_leave(world):
    made = forecast(world.empty, ask("Who?", outcomes=list("abc"), market={"a": 0.7}))
    assert made["probabilities"] == pytest.approx({"a": 0.7, "b": 0.15, "c": 0.15})


@st.composite
def lists(draw, priced):
    """A question and its panel's answer. Exclusive prices sum to 1 if all are given."""
    labels, exclusive = [name(n) for n in range(draw(st.sampled_from([2, 3, 10, 156])))], draw(st.booleans())
    rng = draw(st.randoms(use_true_random=True))

    def probabilities():
        drawn = {label: rng.choice([0.0, 0.0, 1e-6, rng.random(), 1.0]) for label in labels} | {rng.choice(labels): 1.0}
        return normalised(drawn) if exclusive else drawn

    market = {label: price for label, price in probabilities().items() if rng.random() < priced}
    return ask("Which?", outcomes=labels, exclusive=exclusive, market=market), probabilities()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(lists(priced=1))
def test_an_unproven_embedded_model_moves_no_price_by_more_than_three_points(empty, drawn):
    question, panel = drawn
    assert forecast(empty, question, panel, embedded=True)["probabilities"] == pytest.approx(question.market, abs=0.03)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(lists(priced=0.5))
def test_every_list_gets_probabilities_and_an_exclusive_one_sums_to_one(empty, drawn):
    question, panel = drawn
    probabilities = forecast(empty, question, panel)["probabilities"]
    assert tuple(probabilities) == question.outcomes
    assert all(0 < probability < 1 for probability in probabilities.values())
    assert not question.exclusive or math.fsum(probabilities.values()) == pytest.approx(1)
