"""On invented series, whose true distributions are known."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphic.domain.series import Series
from delphic.domain.spaces.scale import LEVELS
from delphic.series.forecaster import LEAST_VALUES, Forecaster
from tests.support.series_servers import days_until, months_until, prices, temperatures

DAILY = days_until("2025-12-31", 2500)
TRADING = days_until("2026-01-02", 2500, weekdays=range(5))


def on(day):
    return date.fromisoformat(day).toordinal()


def forecaster(days, values):
    return Forecaster(Series.of(zip(days, values, strict=True)))


def interval(days, values, day):
    return forecaster(days, values).distribution(on(day)).quantiles([0.1, 0.5, 0.9])


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@st.composite
def histories(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(st.sampled_from([LEAST_VALUES, 7, 12, 40, 300, 1500]))
    gaps = draw(st.sampled_from([[1], [1, 1, 1, 1, 3], [7], [30, 31], [91], [365], [1, 2, 9, 40], [1] * 30 + [900]]))
    days = 700_000 + np.cumsum(random.choice(gaps, count))
    steps = random.standard_t(2, count)
    shapes = [
        np.cumsum(steps),
        np.exp(np.cumsum(steps.clip(-9, 9)) / 20),
        np.round(steps).clip(0),
        np.cumsum(random.random(count) < 0.03) / 4,
        np.full(count, 3.0),
        np.zeros(count),
        np.arange(count) * 2.0,
        steps + 9 * np.sin(days / 58.13),
    ]
    return days, draw(st.sampled_from(shapes)), draw(st.sampled_from([1, 2, 7, 45, 400, 3650]))


@pytest.mark.filterwarnings("error")
@settings(max_examples=120)
@given(histories(), st.sampled_from([1e-6, 0.3048, 1000, 1e9]))
def test_distributions_are_valid_and_a_change_of_unit_only_rescales_them(history, unit):
    days, values, span = history
    last = int(days[-1])
    first, second = (Forecaster(Series(tuple(days.tolist()), tuple(values * one))) for one in (1, unit))
    quantiles = first.distribution(last + span).quantiles(LEVELS)
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()
    assert quantiles[0] >= 0 or values.min() < 0
    assert 0 <= (rise := first.chance_of_rise(last + 1, last + span)) <= 1
    close = 1e-6 * (abs(quantiles).max() + 1)
    assert second.distribution(last + span).quantiles(LEVELS) / unit == pytest.approx(quantiles, abs=close)
    assert second.chance_of_rise(last + 1, last + span) == pytest.approx(rise, abs=1e-3)


def test_celsius_and_fahrenheit_agree():
    celsius = temperatures(DAILY)
    assert interval(DAILY, celsius * 1.8 + 32, "2026-03-01") == pytest.approx(
        interval(DAILY, celsius, "2026-03-01") * 1.8 + 32, abs=0.2
    )


@pytest.mark.parametrize("kept", [1, 0.5, 0.1])
def test_an_annual_season_is_followed_through_gaps(kept):
    chosen = np.random.default_rng(1).random(len(DAILY)) < kept
    low, median, high = interval(np.array(DAILY)[chosen], temperatures(DAILY)[chosen], "2026-07-15")
    assert median == pytest.approx(20, abs=1)
    assert high - low == pytest.approx(5.4, abs=1.4)


def test_a_week_has_a_season_too():
    values = 100 + 40 * np.array([day.weekday() == 5 for day in DAILY[-120:]]) + noise(120)
    medians = [interval(DAILY[-120:], values, day)[1] for day in ("2026-01-16", "2026-01-17")]
    assert medians == pytest.approx([100, 140], abs=3)


def test_a_monthly_peak_grows_with_the_trend_and_is_carried_through_its_month():
    count = np.arange(96)
    values = 100 * 1.01**count * np.where(count % 12 == 11, 1.5, 1) * (1 + noise(96) / 200)
    months = months_until(2025, 96)
    for day, expected in ("2026-11-01", 100 * 1.01**106), ("2026-12-20", 150 * 1.01**107):
        assert interval(months, values, day)[1] == pytest.approx(expected, rel=0.025)
    assert forecaster(months, values).chance_of_rise(on("2026-01-04"), on("2026-01-11")) == 0


def test_a_random_walk_gets_its_true_width_and_no_direction():
    found = np.array(
        [
            interval(DAILY, walk - walk[-1], "2026-01-25")
            for walk in (np.cumsum(noise(2500, seed)) for seed in range(20))
        ]
    )
    assert found.mean(axis=0) == pytest.approx([-6.4, 0, 6.4], abs=0.6)
    assert abs(found[:, 1]).mean() < 0.6


def test_intervals_follow_volatility():
    sizes = np.where(np.arange(2500) // 250 % 2, 5, 1)
    wild, calm = (np.ptp(interval(DAILY, np.cumsum(noise(2500) * one), "2026-01-07")) for one in (sizes, 6 - sizes))
    assert wild > 3 * calm


def test_a_rate_that_seldom_moves_is_expected_to_stay():
    rate = 2 + np.cumsum(np.random.default_rng(0).choice([-0.25, 0, 0.25], len(TRADING), p=[0.004, 0.992, 0.004]))
    assert interval(TRADING, rate, "2026-01-09") == pytest.approx([rate[-1]] * 3)
    assert forecaster(TRADING, rate).chance_of_rise(on("2026-01-05"), on("2026-01-12")) < 0.08
    assert np.ptp(interval(TRADING, rate, "2027-01-09")) >= 0.5


def test_dry_days_stay_dry():
    random = np.random.default_rng(0)
    rain = forecaster(DAILY, random.exponential(4, 2500) * (random.random(2500) < 0.5))
    assert rain.distribution(on("2026-02-01")).cdf(1e-9) == pytest.approx(0.5, abs=0.05)
    assert rain.chance_of_rise(on("2026-01-10"), on("2026-02-01")) == pytest.approx(0.375, abs=0.04)


def test_a_price_is_carried_over_a_weekend():
    shares = forecaster(TRADING, prices(TRADING))
    assert shares.chance_of_rise(on("2026-01-09"), on("2026-01-11")) == 0
    assert 0.4 < shares.chance_of_rise(on("2026-01-11"), on("2026-01-12")) < 0.6


def test_a_short_history_is_unsure_of_a_long_span():
    walk = np.cumsum(noise(30))
    near, far = (np.ptp(interval(DAILY[-30:], walk, day)) for day in ("2026-01-04", "2026-12-31"))
    assert far > 4 * near
