"""Whatever was forecast becomes something that Metaculus accepts, and that still says the same."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphic.domain.errors import InputError
from delphic.domain.spaces.scale import LEVELS
from delphic.sources.markets import metaculus
from delphic.sources.markets.metaculus_formats import payload, within_bounds, within_rules
from tests.support.metaculus_server import Asked, fault_in

WHEN = datetime(2099, 1, 1, tzinfo=UTC)
NUMERIC = Asked(1, 1, "numeric", "How much?", WHEN, WHEN, WHEN)


def question_of(asked):
    record = asked.record() | {"status": "open"}
    return metaculus._market({"id": 1, "title": "", "question": record}, record).case("metaculus").question


def posted(asked, numbers, levels=LEVELS):
    question = question_of(asked)
    scale = question.scale
    answer = {
        f"{level:g}": scale.value(np.clip(one, *scale.limits)) for level, one in zip(levels, numbers, strict=True)
    }
    cdf = payload(asked.record(), question, answer)["continuous_cdf"]
    assert fault_in(asked, {"question": 1, "continuous_cdf": cdf}) is None
    return cdf, scale.number(answer["0.5"])


def steps_to_median(cdf):
    return float(np.interp(0.5, cdf, np.arange(len(cdf))))


def nearest_allowed(asked, steps):
    """No bucket may hold over 40/N, so the median cannot be nearer to a closed end than N/80 steps."""
    buckets = asked.buckets or 200
    return np.clip(steps, 0 if asked.open_below else buckets / 80, buckets - (0 if asked.open_above else buckets / 80))


@st.composite
def scales(draw):
    kind, ends = draw(st.sampled_from(["numeric", "discrete", "date"])), draw(st.tuples(st.booleans(), st.booleans()))
    asked = replace(NUMERIC, type=kind, open_below=ends[0], open_above=ends[1])
    if kind == "discrete":
        step, buckets, first = (
            draw(st.sampled_from([1, 0.1, 0.25, 1000])),
            draw(st.integers(2, 200)),
            draw(st.integers(-50, 50)),
        )
        return replace(asked, low=(first - 0.5) * step, high=(first + buckets - 0.5) * step, buckets=buckets)
    width = 10 ** draw(st.floats(5, 9.5) if kind == "date" else st.floats(-4, 12))
    low = draw(st.integers(10**9, 2 * 10**9)) if kind == "date" else width * draw(st.floats(-20, 20))
    width = round(width) if kind == "date" else width
    away = width * 10 ** draw(st.floats(-4, 2))
    zero = draw(st.sampled_from([None, low - away, low + width + away]))
    return replace(asked, low=low, high=low + width, zero_point=zero, buckets=draw(st.sampled_from([None, 200, 50])))


@settings(max_examples=400)
@given(
    scales(),
    st.floats(-0.5, 1.5),
    st.sampled_from([0, 1e-6, 1e-3, 0.02, 0.2]),
    st.lists(st.sampled_from([0, 0.01, 0.3, 1, 5]), min_size=len(LEVELS), max_size=len(LEVELS)),
)
def test_any_distribution_on_any_scale_is_accepted_with_its_median_within_a_step(asked, middle, width, gaps):
    shares = np.cumsum(gaps) * width
    shares = (shares - shares[LEVELS.index(0.5)] + middle).clip(-0.5, 1.5)
    cdf, median = posted(asked, [asked.point(share) for share in shares])
    edges = [asked.point(edge / (len(cdf) - 1)) for edge in range(len(cdf))]
    expected = nearest_allowed(asked, np.interp(median, edges, np.arange(len(cdf))))
    assert abs(steps_to_median(cdf) - expected) <= 1 + 1e-6


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([0, 0, 1e-9, 1e-3, 1, 500]), min_size=3, max_size=202).filter(any),
    st.booleans(),
    st.booleans(),
)
def test_any_masses_however_lumpy_are_accepted(masses, open_below, open_above):
    asked = replace(NUMERIC, buckets=len(masses) - 2, open_below=open_below, open_above=open_above)
    chances = np.cumsum(masses)[:-1] / np.cumsum(masses)[-1]
    cdf = within_rules(chances.tolist(), open_below, open_above)
    assert fault_in(asked, {"question": 1, "continuous_cdf": cdf}) is None


@pytest.mark.parametrize("asked", [NUMERIC, replace(NUMERIC, low=1, high=1e6, zero_point=0, open_below=True)])
def test_an_ordinary_distribution_keeps_its_quantiles(asked):
    cdf, _ = posted(asked, [asked.point(share) for share in (0.3, 0.5, 0.8)], (0.1, 0.5, 0.9))
    assert [cdf[60], cdf[100], cdf[160]] == pytest.approx([0.1, 0.5, 0.9], abs=0.01)


def test_chance_past_an_open_end_stays_there_and_a_count_gets_its_own_bucket():
    assert posted(NUMERIC, [100, 140, 190], (0.1, 0.5, 0.9))[0][-1] == pytest.approx(0.1, abs=0.02)
    cdf, _ = posted(replace(NUMERIC, type="discrete", low=-0.5, high=10.5, buckets=11), [3] * len(LEVELS))
    assert cdf[4] - cdf[3] > 0.95


@given(st.lists(st.floats(0, 1), min_size=2, max_size=200).filter(any))
def test_bounds_hold_and_order_is_kept(values):
    bounded = list(within_bounds(dict(enumerate(values))).values())
    assert all(0.001 <= value <= 0.999 for value in bounded)
    assert sum(bounded) == pytest.approx(1, abs=1e-6)
    assert [after for _, after in sorted(zip(values, bounded, strict=True))] == sorted(bounded)


@pytest.mark.parametrize(("yes", "sent"), [(0.7, 0.7), (1, 0.999), (0, 0.001)])
def test_a_yes_is_bounded(yes, sent):
    asked = replace(NUMERIC, type="binary")
    assert payload(asked.record(), question_of(asked), {"No": 1 - yes, "Yes": yes}) == {"probability_yes": sent}


def test_options_are_sent_as_metaculus_spells_them():
    asked = replace(NUMERIC, type="multiple_choice", options=("0", "1 ", "2"))
    question, answer = question_of(asked), {"0": 1, "1": 0, "2": 0}
    assert payload(asked.record(), question, answer)["probability_yes_per_category"] == {
        "0": 0.998,
        "1 ": 0.001,
        "2": 0.001,
    }
    with pytest.raises(InputError, match="options have changed"):
        payload(replace(asked, options=("0", "1", "2", "3")).record(), question, answer)


@pytest.mark.parametrize(
    "answer", [{"Yes": 0.7}, {"Yes": 65.5, "No": 34.5}, {"Yes": np.nan, "No": 1}, {"Yes": 0, "No": 0}]
)
def test_senseless_probabilities_are_refused(answer):
    asked = replace(NUMERIC, type="binary")
    with pytest.raises(InputError):
        payload(asked.record(), question_of(asked), answer)
