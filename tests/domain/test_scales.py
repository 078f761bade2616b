"""Distributions over numbers, dates and counts."""

from datetime import UTC, date, datetime, timedelta
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from delphic import ForecastError, InputError, Question, Resolution
from delphic.domain.spaces.scale import LEVELS, PERCENTILES

NOW = datetime(2026, 6, 1, tzinfo=UTC)
rising = st.lists(st.integers(1, 999), min_size=7, max_size=7).map(sorted)
RANGES = [
    None,
    {"min": 0, "max": 1000},
    {"min": 200, "max": 600, "open_min": True, "open_max": True},
    {"min": 1, "max": 1000, "zero_point": 0, "open_max": True},
]


def asked(kind="numeric", **fields):
    return Question.parse({"question": "How much?", "kind": kind, **fields})


def said(space, values):
    percentiles = {f"p{percent}": value for percent, value in zip(PERCENTILES, values, strict=True)}
    return space.read(space.reply.model_validate({"percentiles": percentiles}))


def normal(mean, deviation):
    return {f"{level:g}": NormalDist(mean, deviation).inv_cdf(level) for level in LEVELS}


@given(st.lists(rising, min_size=1, max_size=4), st.sampled_from(RANGES), st.sampled_from(["mean", "median"]))
def test_a_pool_is_a_valid_distribution_among_its_answers(panel, ends, method):
    space = asked(range=ends).space
    answers = [space.checked(dict(zip(np.array(PERCENTILES) / 100, one, strict=True)), "agent") for one in panel]
    pooled = space.pool(answers, method)
    values = list(pooled.values())
    assert values == sorted(values) and space.limits[0] <= values[0] and values[-1] <= space.limits[1]
    assert {"0.05", "0.1", "0.2", "0.5", "0.9", "0.95"} <= pooled.keys()
    assert min(one[3] for one in panel) - 1e-3 <= pooled["0.5"] <= max(one[3] for one in panel) + 1e-3
    chances = space.cdf(pooled, np.linspace(-100, 2000, 50))
    assert (np.diff(chances) >= 0).all() and chances[0] >= 0 and chances[-1] <= 1
    assert 0 <= space.spread(answers) <= 1


@given(st.lists(rising, min_size=1, max_size=3), st.sampled_from([2**-10, 8, 2**20]), st.integers(0, 1000))
def test_a_change_of_unit_only_rescales(panel, factor, outcome):
    def forecast(factor):
        space = asked(range={"min": 0, "max": 1000 * factor}).space
        pooled = space.pool([said(space, [value * factor for value in one]) for one in panel], "mean")
        return np.array(list(pooled.values())) / factor, space.score(pooled, {"value": (outcome + 0.0) * factor})

    (before, scored), (after, rescored) = forecast(1), forecast(factor)
    assert after == pytest.approx(before, rel=1e-6, abs=1e-6)
    assert (rescored.crps, rescored.log_score) == pytest.approx((scored.crps, scored.log_score), abs=1e-5)


def test_scores_of_a_normal_distribution_are_the_textbook_ones():
    space = asked(range={"min": -20, "max": 20}).space
    score = space.score(normal(0, 2), {"value": 2.9})
    z, unit = 1.45, NormalDist()
    assert score.crps == pytest.approx(2 * (z * (2 * unit.cdf(z) - 1) + 2 * unit.pdf(z) - np.pi**-0.5) / 10, rel=0.01)
    assert score.log_score == pytest.approx(-np.log(40 * unit.pdf(z) / 2), abs=0.03)
    assert score.rank == pytest.approx(unit.cdf(z), abs=0.002) and score.covered == {50: False, 80: False, 90: True}
    assert asked().space.score(normal(0, 2), {"value": 1}).log_score is None


def test_agents_who_disagree_widen_the_pool():
    pooled = asked().space.pool([normal(0, 1), normal(10, 1)], "confidence")
    assert (pooled["0.25"], pooled["0.75"]) == pytest.approx((0, 10), abs=0.01)


@pytest.mark.parametrize(
    ("fields", "values", "cause"),
    [
        ({}, [1, 2, 3, 5, 4, 6, 7], "out of order"),
        ({"range": {"min": 2}}, [1, 2, 3, 4, 5, 6, 7], "below 2"),
        ({"current_value": 4.2e6}, [1, 2, 3, 4, 5, 6, 7], "another unit"),
        ({"range": {"min": 0, "max": 0.05, "open_max": True}}, [1, 2, 3, 4, 5, 6, 7], "another unit"),
        ({"kind": "date"}, ["soon"] * 7, "not a date"),
    ],
)
def test_an_unusable_reply_says_why(fields, values, cause):
    with pytest.raises(ValidationError, match=cause):
        said(asked(**fields).space, values)


def test_a_count_keeps_whole_values_and_gives_each_its_chance():
    space = asked("discrete", range={"min": 0, "max": 5}).space
    pooled = space.pool([said(space, [0, 0, 0, 0, 1, 2, 3])], "mean")
    assert set(pooled.values()) <= {0, 1, 2, 3, 4, 5} and list(space.grid) == [-0.5, 0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
    assert space.cdf(pooled, [-0.6, 0.5])[1] == pytest.approx(0.625, abs=0.03)
    assert space.score(pooled, {"value": 0}).log_score == pytest.approx(-np.log(6 * 0.625), abs=0.06)


def test_dates_are_answered_and_resolved_as_dates():
    question = asked("date", range={"min": "2026-01-01", "max": "2026-12-31", "open_max": True})
    space = question.space
    pooled = space.pool([said(space, [f"2026-{month:02}-15" for month in range(3, 10)])], "mean")
    assert space.headline(pooled) == "2026-06-15 (80%: 2026-04-15 to 2026-08-15)"
    on_time, never = (Resolution.of(question, one, NOW).known() for one in ("15 June 2026", "above_upper_bound"))
    assert (space.in_words(on_time), space.in_words(never)) == ("2026-06-15", "above 2026-12-31")
    assert space.score(pooled, on_time).crps < space.score(pooled, never).crps


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"range": {"min": 5, "max": 1}}, "must be below max"),
        ({"range": {"min": -1, "max": 1, "zero_point": 0}}, "zero_point"),
        ({"outcomes": ["A", "B"]}, "no outcomes"),
        ({"history": "/etc/prices.csv"}, "Only a question file"),
        ({"history": [["2026-01-01", 1], ["2026-01-01", 2]]}, "two values"),
        ({"history": [1, 2]}, "not a date and a number"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        asked(**fields)


def test_a_bad_outcome_or_answer_is_refused():
    question = asked(range={"min": 0, "max": 10})
    for outcome in "yes", True, 11, "above":
        with pytest.raises(InputError):
            Resolution.of(question, outcome, NOW)
    with pytest.raises(ForecastError, match="my_node"):
        question.space.checked({"0.1": 5, "0.9": 4}, "my_node")


def test_a_stored_question_has_the_same_scale_and_nothing_from_after_its_date():
    def with_future(value):
        history = [[date(2026, 1, 1) + timedelta(day), day if day < 59 else value] for day in range(120)]
        return asked(history=history, as_of="2026-03-01", target_date="2026-03-10")

    stored = with_future(0).without_evidence()
    assert stored == with_future(1e9).without_evidence()
    assert (stored["current_value"], stored["usual_change"]) == (58, 10)
    assert Question.model_validate(stored).space == with_future(0).space
    assert Question.model_validate_json(with_future(0).model_dump_json()) == with_future(0)
