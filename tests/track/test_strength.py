"""Each signal pulls by what stands behind it, and a weight belongs to one kind of work."""

import random

import pytest

from delphic.domain.pooling import sigmoid
from tests.support.track_world import World, ask, day, forecast, name, settled, weight

COUP = "Will the government of {} be overthrown by its own army?"
SHARE = "Will the closing share price of {} have risen by then?"


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def yes(made):
    return made["probabilities"]["Yes"]


def history(world, text, count, rate, panel=None, **options):
    """Outcomes at `rate`, each forecast by `panel` if there is one."""
    rng = random.Random(0)
    questions = [ask(text.format(name(n)), n // 2) for n in range(count)]
    if panel:
        world.store((one, forecast(world.empty, one, panel(rng), **options)) for one in questions)
    world.ledger.resolve(settled(one, rng.random() < rate, n // 2 + 1) for n, one in enumerate(questions))
    return world.at()


def noise(rng):
    return sigmoid(rng.gauss(0, 2))


@pytest.mark.parametrize("record", [0, 300])
def test_near_certainty_survives_if_the_whole_panel_shares_it(world, record):
    fitted, sun = history(world, "{}?", record, 0.2, noise), ask("Will the sun rise?", 400)
    assert yes(forecast(fitted, sun, [0.9999] * 3)) > 0.98
    assert yes(forecast(fitted, sun, [0.0005] * 3)) < (0.1 if record else 0.001)
    assert yes(forecast(fitted, sun, [0.9999, 0.9999, 0.8])) < 0.95


def test_disagreement_moves_the_pool_towards_no(world):
    assert yes(forecast(world.empty, ask("Rain?"), [0.2, 0.5, 0.8])) < 0.42
    assert yes(forecast(world.empty, ask("Rain?"), [0.5] * 3)) == pytest.approx(0.5)


def test_the_order_of_a_pair_without_a_yes_does_not_matter(world):
    one, other = (ask("Who?", outcomes=labels) for labels in (["a", "b"], ["b", "a"]))
    made = forecast(world.empty, one, [0.6, 0.9]), forecast(world.empty, other, [0.4, 0.1])
    assert made[0]["probabilities"] == pytest.approx(made[1]["probabilities"])


@pytest.mark.parametrize("text", [COUP, "{}?"])
@pytest.mark.parametrize("panel", [0.5, 0.97])
def test_a_base_rate_with_no_like_cases_has_no_pull(world, text, panel):
    coin = ask("Will a fair coin land heads?", 400)
    made = forecast(history(world, text, 300, 0.1), coin, panel)
    assert made["base_rate"]["sample_size"] == 0
    assert yes(made) == pytest.approx(yes(forecast(world.empty, coin, panel)))


@pytest.mark.parametrize(("cases", "low", "high"), [(3, 0.6, 0.75), (300, 0, 0.1)])
def test_hundreds_of_like_cases_overrule_the_panel_and_a_few_do_not(world, cases, low, high):
    made = forecast(history(world, COUP, cases, 0.01), ask(COUP.format("Peru"), 400), 0.9)
    assert low < yes(made) < high


def test_a_base_rate_near_even_leaves_a_sure_panel_its_answer(world):
    assert yes(forecast(history(world, SHARE, 300, 0.35), ask(SHARE.format("Acme"), 400), [0.001] * 3)) < 0.01


def test_no_skill_in_one_family_barely_moves_the_weight_of_others(world):
    fitted, other = history(world, SHARE, 600, 0.5, noise), ask("Will the treaty be signed?", 400)
    assert weight(forecast(fitted, ask(SHARE.format("Acme"), 400), 0.1), "panel") < 0.1
    for panel in 0.03, 0.97:
        assert yes(forecast(fitted, other, panel)) == pytest.approx(yes(forecast(world.empty, other, panel)), abs=0.02)


def test_no_skill_without_evidence_says_nothing_of_work_with_it(world):
    fitted, new = history(world, "{}?", 600, 0.5, noise), ask("New?", 400)
    assert yes(forecast(fitted, new, 0.97)) < 0.6
    assert yes(forecast(fitted, new, 0.97, researched=True)) == yes(forecast(world.empty, new, 0.97))


def test_skill_at_short_range_earns_no_weight_at_long_range(world):
    rng, made, cases = random.Random(0), [], []
    for number in range(600):
        truth, is_soon = rng.gauss(0, 2), number % 2
        question = ask(f"{name(number)}?", number, closes=day(number + (3 if is_soon else 300)))
        made.append((question, forecast(world.empty, question, sigmoid(truth) if is_soon else noise(rng))))
        cases.append(settled(question, rng.random() < sigmoid(truth), number + 3))
    world.store(made)
    world.ledger.resolve(cases)
    soon, late = (forecast(world.at(), ask("New?", 700, closes=day(700 + days)), 0.1) for days in (3, 300))
    assert weight(late, "panel") + 0.5 < weight(soon, "panel")


def test_weights_are_bounded(world):
    fitted = world.play(random.Random(0), 1000, lambda truth: sigmoid(truth / 4))
    assert weight(forecast(fitted, ask("New?", 900), 0.4), "panel") == 1.5


@pytest.mark.parametrize(
    ("quote", "low", "high"),
    [
        ({}, 0.8, 0.9),
        ({"market_at": day(99.9), "market_spread": {"Yes": 0.01}}, 0.8, 0.9),
        ({"market_at": day(0)}, 0.1, 0.35),
        ({"market_at": day(99), "closes": day(100.1)}, 0.1, 0.45),
        ({"market_spread": {"Yes": 0.18}}, 0, 0.1),
    ],
)
def test_an_old_or_wide_quote_is_little_price(world, quote, low, high):
    assert low < weight(forecast(world.empty, ask("Rain?", 100, market=0.1, **quote), 0.4), "price") < high


def test_the_midpoints_of_empty_books_are_little_price(world):
    labels = [name(number) for number in range(30)]
    quoted = {"market": dict.fromkeys(labels[1:], 0.09), "market_spread": dict.fromkeys(labels[1:], 0.18)}
    made = forecast(world.empty, ask("Which range?", outcomes=labels, **quoted))
    assert weight(made, "price") < 0.2
    assert made["probabilities"][labels[0]] == pytest.approx(1 / 30, abs=0.005)


def test_a_price_quoted_after_as_of_is_not_used(world):
    assert yes(forecast(world.empty, ask("Rain?", 0, market=0.99, market_at=day(1)))) == 0.5


def test_a_large_move_is_explained(world):
    def notes(fitted, question, panel, **options):
        return " ".join(forecast(fitted, question, panel, **options)["notes"])

    assert not notes(world.empty, ask("Rain?"), 0.3)
    priced = notes(world.empty, ask("Rain?", market=0.9), 0.2)
    assert priced.startswith('The blend moved "Yes" from the panel\'s 20% to 8') and "price is 90%" in priced
    assert "often too sure" in notes(world.empty, ask("Rain?"), 0.9)
    assert "the agents disagree" in notes(world.empty, ask("Rain?"), [0.1, 0.5, 0.9])
    assert "not yet shown skill" in notes(world.empty, ask("Rain?"), 0.9, embedded=True)
    assert "on 300 questions of this kind" in notes(history(world, "{}?", 300, 0.5, noise), ask("New?", 400), 0.1)
    assert "base rate of like questions" in notes(history(world, COUP, 300, 0), ask(COUP.format("Peru"), 400), 0.6)
