"""Questions with a history, through the real graph."""

import numpy as np
import pytest

from delphic import ForecastError, build_forecast_graph
from delphic.testing import ScriptedModel
from tests.support.series_servers import days_until, pairs, temperatures

DAYS = days_until("2026-12-31", 2200)
HISTORY = pairs(DAYS, temperatures(DAYS))
WEATHER = {"question": "How warm?", "as_of": "2026-01-10", "target_date": "2026-07-15", "history": HISTORY}
FORMS = [
    {"kind": "numeric"},
    {"kind": "discrete", "range": {"min": -20, "max": 40}},
    {"kind": "numeric", "range": {"min": 1, "max": 100, "zero_point": 0}},
    {"above": 20},
    {"above": "2026-01-10"},
    {"above": "2026-01-10", "outcomes": ["2026-01-17", "2026-07-09"], "exclusive": False},
    {"outcomes": ["Below 19", "19 to 21", "Above 21"]},
]


def forecast(question, model=None, **context):
    graph = build_forecast_graph(model=model)
    context = {"memory": "none", "search": "none"} | ({} if model else {"preset": "prior"}) | context
    return graph.invoke(WEATHER | question, context=context)["forecast"]


def chances(outcomes, **more):
    return list(forecast({"outcomes": outcomes, **more})["probabilities"].values())


@pytest.mark.parametrize("form", FORMS)
def test_values_from_as_of_on_move_neither_a_forecast_nor_a_prompt(form):
    def seen(first_changed):
        model = ScriptedModel()
        history = [[day, value + 30 * (day >= first_changed)] for day, value in HISTORY]
        made = forecast(form | {"history": history}, model, agents=1, rounds=1)
        return made["probabilities"], made.get("quantiles"), made["blend"], [call.prompt for call in model.calls]

    assert seen("2027") == seen("2026-01-10") != seen("2026-01-09")


def test_a_number_a_level_a_ladder_and_bins_agree():
    quantiles = forecast({"kind": "numeric"})["quantiles"]
    assert quantiles["0.5"] == pytest.approx(20, abs=0.7)
    low, high = quantiles["0.2"], quantiles["0.7"]
    assert forecast({"above": high})["probabilities"]["Yes"] == pytest.approx(0.3, abs=0.02)
    ladder = chances([f"Above {low}°C", f"{high} or more", f"under {low}"], exclusive=False)
    assert ladder == pytest.approx([0.8, 0.3, 0.2], abs=0.02)
    assert chances([f">{high}", f"{low}-{high}", f"<{low}"]) == pytest.approx([0.3, 0.5, 0.2], abs=0.02)


@pytest.mark.parametrize(
    "outcomes",
    [
        ["18°C or below", "19-20°C", "21°C or higher"],
        ["<18.5", "Between 18.5 and 20.5", "20.5+"],
        ["Less than 18.5 degrees", "18.5 – 20.5", "More than 20.5"],
    ],
)
def test_bins_as_people_write_them(outcomes):
    assert chances(outcomes) == pytest.approx(chances(["Below 18.5", "18.5 to 20.5", "Above 20.5"]), abs=0.002)


def test_bins_below_zero():
    cold = {"history": [[day, value - 40] for day, value in HISTORY]}
    warm = chances(["Below 19", "19 to 21", "Above 21"])
    assert chances(["Below -21", "-21 to -19", "Above −19"], **cold) == pytest.approx(warm, abs=0.02)


def test_a_tie_is_no():
    rain = {"history": pairs(DAYS, np.random.default_rng(0).poisson(0.5, len(DAYS)))}
    assert forecast(rain | {"above": 0})["probabilities"]["Yes"] == pytest.approx(0.39, abs=0.04)
    assert forecast(rain | {"above": "2026-02-01"})["probabilities"]["Yes"] == pytest.approx(0.27, abs=0.04)
    assert chances(["0", "1", "2+"], **rain) == pytest.approx([0.61, 0.3, 0.09], abs=0.04)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"history": HISTORY[:3], "above": 1}, "has 3 value(s) before as_of"),
        ({"history": HISTORY[-30:], "above": 1}, "has 0 value(s) before as_of"),
        ({}, "either `above` or outcomes that name values"),
        ({"outcomes": ["25 bps cut", "No change"]}, "either `above` or outcomes that name values"),
        ({"outcomes": ["Below 1.5M", "Above 1.5M"]}, "another unit"),
        ({"above": "1990-01-01"}, "begins after"),
        ({"question": "Will it hit 20?", "above": 20, "target_date": None, "closes": "2026-07-15"}, "target_date"),
    ],
)
def test_a_history_that_cannot_be_used_says_why(question, cause):
    made = forecast(question)
    assert cause in " ".join(made["notes"])
    assert "series" not in [one["name"] for one in made["blend"]["ingredients"]]


def test_too_short_a_history_with_nothing_else_is_an_error():
    with pytest.raises(ForecastError, match=r"has 3 value.*needs 6"):
        forecast({"kind": "numeric", "history": HISTORY[:3]})


def test_agents_see_a_summary_and_the_series_outweighs_a_wrong_panel():
    model = ScriptedModel(script=lambda call: {"probability": 0.2} if call.purpose == "answer" else None)
    made = forecast({"above": "2026-01-10"}, model, agents=1, rounds=1)
    summary = model.calls[-1].prompt.partition("<history>")[2].partition("</history>")[0]
    assert f"2026-01-09: {dict(map(tuple, HISTORY))['2026-01-09']:g}" in summary
    assert "Change over 187 days" in summary
    assert "Around 15 July in other years: 2025: " in summary
    assert len(summary) < 900
    assert made["pooled"]["Yes"] < 0.9 < made["probabilities"]["Yes"]


@pytest.mark.parametrize("history", [None, HISTORY[:7], HISTORY])
def test_agents_are_told_the_level_to_pass_whatever_the_history(history):
    model = ScriptedModel()
    forecast({"above": 20.5, "history": history}, model, agents=1, rounds=1)
    assert model.calls[-1].prompt.count("Yes needs a value above 20.5.") == 1


@pytest.mark.parametrize("time", ["T00:00:00+09:00", "T23:00:00-08:00", " 00:00:00"])
def test_a_value_belongs_to_the_day_that_is_written(time):
    stamped = [[day + time, value] for day, value in HISTORY]
    assert forecast({"kind": "numeric", "history": stamped})["quantiles"] == forecast({"kind": "numeric"})["quantiles"]


@pytest.mark.parametrize("ends", [{"min": 100, "max": 200}, {"min": 9000, "max": 9900, "open_min": True}])
def test_a_history_that_cannot_be_of_the_range_is_not_used(ends):
    made = forecast({"kind": "numeric", "range": ends})
    assert made["quantiles"]["0.5"] == pytest.approx((ends["min"] + ends["max"]) / 2)
    assert "latest value" in made["notes"][0]
