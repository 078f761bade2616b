"""Outcomes of which one implies another keep their order, and no others are touched."""

import random

import pytest

from delphic import Settings, build_forecast_graph
from delphic.domain.spaces.order import ladders, word_before_blank
from delphic.sources.files import read_questions
from tests.support.track_world import World, ask, forecast

# Each from its least likely rung to its likeliest.
LADDERS = [
    ["Above 97", "Above 90", "Above 8.5", "Above -2"],
    ["$100,250 or above", "$99,750 or above", "$900 or above"],
    ["More than 1.2 billion", "More than 30 million", "More than 900k"],
    ["At least 10%", "At least 7%"],
    ["10+ goals", "2+ goals", "1+ goal"],
    ["3 seats or fewer", "12 seats or fewer"],
    ["<2.5%", "<10%"],
    ["Top 5", "Top 10"],
    ["By December 31, 2026", "By March 1, 2027", "By March 2027"],
    ["Before 2026", "Before Jul 1, 2026", "Before 2027"],
    ["by 2026-09-30", "by 2026-10-01"],
    ["By May 15", "By the end of May", "By June 30"],
]


@pytest.mark.parametrize("rungs", LADDERS, ids=lambda rungs: rungs[0])
def test_a_ladder_is_found_in_any_order_and_among_other_labels(rungs):
    assert ladders([*reversed(rungs), "Something else"]) == [tuple(rungs)]


@pytest.mark.parametrize(
    "labels",
    [
        ["2026-01-01", "2026-02-01"],
        ["10 to 20", "20 to 30"],
        ["Lakers over 100", "Celtics over 110"],
        ["Above 5", "Below 3"],
        ["Not above 5", "Not above 6"],
        ["Written by May", "Written by Smith"],
        ["By Friday", "By Monday"],
        ["By 5 points", "By 10 points"],
        ["By December 31", "By June 30", "By March 31"],
    ],
)
def test_other_lists_are_no_ladders(labels):
    assert ladders(labels) == []


def test_dates_without_a_year_may_pass_new_year():
    assert ladders(rungs := ("By November 30", "By December 31", "By March 31")) == [rungs]


@pytest.mark.parametrize(
    ("text", "labels", "ordered"),
    [
        ("Ceasefire by...?", ["March 31", "June 30"], True),
        ("By which dates will it launch?", ["2026-03-31", "2026-06-30"], True),
        ("Bitcoin above ___ on 5 May?", ["110,000", "90,000"], True),
        ("Will it have risen by the resolution date?", ["2026-03-31", "2026-06-30"], False),
    ],
)
def test_the_question_can_make_bare_labels_a_ladder(text, labels, ordered):
    assert bool(ladders(labels, word_before_blank(text))) == ordered
    space = ask(text, outcomes=labels, exclusive=False).space
    pooled = space.pool([dict(zip(labels, (0.6, 0.2), strict=True))], "mean")
    assert list(pooled.values()) == pytest.approx([0.4, 0.4] if ordered else [0.6, 0.2])


@pytest.mark.parametrize("rungs", LADDERS, ids=lambda rungs: rungs[0])
def test_the_blend_keeps_the_order(tmp_path, rungs):
    empty, rng = World(tmp_path).empty, random.Random(0)
    for _ in range(20):
        market = {label: rng.random() for label in rungs if rng.random() < 0.5}
        question = ask("How much?", outcomes=rng.sample(rungs, len(rungs)), exclusive=False, market=market)
        final = forecast(empty, question, rng.choice([None, {label: rng.random() for label in rungs}]))["probabilities"]
        assert [final[label] for label in rungs] == sorted(final.values())


def test_an_unpriced_rung_gives_way_to_a_priced_one(tmp_path):
    question = ask("Score?", outcomes=["Above 90", "Above 97"], exclusive=False, market={"Above 90": 0.22})
    made = forecast(World(tmp_path).empty, question)
    assert list(made["probabilities"].values()) == pytest.approx([0.22, 0.22], abs=0.005)
    assert [step["name"] for step in made["blend"]["steps"]] == ["Weighted sum", "Put in order"]


def test_a_real_ladder_with_unpriced_rungs(shared_data):
    cases = read_questions(shared_data / "prophet_arena" / "subset_data_100.csv").cases
    [question] = [case.question for case in cases if case.question.id == "KXRTNAKEDGUN"]
    made = build_forecast_graph().invoke(question, context=Settings(preset="prior"))["forecast"]
    rising = [made.probabilities[label] for label in sorted(question.outcomes, key=lambda one: -int(one.split()[1]))]
    assert rising == sorted(rising)
