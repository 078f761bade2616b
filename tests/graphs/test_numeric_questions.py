"""Numbers, dates and counts through the forecast graph."""

from datetime import date, timedelta

import pytest

from delphic import Arm, ForecastError, Settings, build_forecast_graph, forecast_graph, run_backtest
from delphic.domain.presets import PRESETS
from delphic.domain.spaces.scale import PERCENTILES
from tests.support.questions import documents, read_lines

RAIN = {"id": "rain", "question": "How much rain will fall in May?", "kind": "numeric", "unit": "mm"}
RAIN |= {"range": {"min": 0, "max": 200, "open_max": True}, "evidence": documents(6)}
KINDS = {
    "numeric": RAIN,
    "date": RAIN | {"kind": "date", "unit": None, "range": {"min": "2027-01-01", "max": "2027-12-31"}},
    "discrete": RAIN | {"kind": "discrete", "range": {"min": 0, "max": 12}},
}


def saying(*values):
    percentiles = {f"p{percent}": value for percent, value in zip(PERCENTILES, values, strict=True)}
    return {"rationale": "Springs are wet.", "cited": [], "percentiles": percentiles}


def script(provider, reply):
    provider.script = lambda seen: reply(seen) if seen.purpose == "forecast" else None


def forecast(question, **settings):
    return forecast_graph.invoke(question, context={"search": "none"} | settings)["forecast"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("preset", ["default", "infodelphi", "moa", "prior"])
def test_every_kind_gets_rising_quantiles(provider, kind, preset):
    made = forecast(KINDS[kind], preset=preset)
    values = list(made.quantiles.values())
    assert values == sorted(values) and values[0] < values[-1] and made.probabilities is None
    assert {"0.05", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7", "0.8", "0.9", "0.95"} <= made.quantiles.keys()
    assert bool(made.panel) == (PRESETS[preset].get("agents") != 0)
    assert "80%" in made._repr_html_() and list(made.to_frame()["value"]) == values


def test_agents_exchange_percentiles_and_end_on_their_second_answers(provider):
    script(provider, lambda seen: saying(*range(50, 120, 10)) if seen.is_revising else saying(*range(10, 80, 10)))
    made = forecast(RAIN, preset="infodelphi")
    assert (made.quantiles["0.1"], made.quantiles["0.5"]) == pytest.approx((60, 80))
    revising = next(seen for seen in provider.seen if seen.is_revising)
    assert "p5: 10.0; p10: 20.0" in revising.prompt and "Unit: mm" in revising.prompt


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [([10, 20, 50, 40, 50, 60, 70], "out of order"), (range(50_000, 120_000, 10_000), "another unit")],
)
def test_a_wrong_answer_is_asked_for_again_and_never_pooled(provider, wrong, cause):
    script(provider, lambda seen: saying(*range(10, 80, 10)) if cause in seen.prompt else saying(*wrong))
    made = forecast(RAIN, preset="cot")
    assert made.quantiles["0.5"] == pytest.approx(40) and made.usage["calls"] == 2
    script(provider, lambda seen: saying(*wrong))
    with pytest.raises(ForecastError, match=cause):
        forecast(RAIN, preset="cot")


@pytest.mark.parametrize(("miss", "least", "most"), [(25, 30, 50), (2, 10, 15)])
def test_the_record_widens_a_panel_that_is_too_sure_and_narrows_a_timid_one(provider, tmp_path, miss, least, most):
    script(provider, lambda seen: saying(87, 90, 95, 100, 105, 110, 113))
    days = [str(date(2026, 1, 1) + timedelta(number)) for number in range(36)]
    rows = [
        RAIN | {"id": day, "as_of": day, "resolved_on": day, "outcome": 100 + miss * (-1) ** number}
        for number, day in enumerate(days)
    ]
    run_backtest(rows, tmp_path, [Arm("one", Settings(agents=1, rounds=1, memory="none"))])
    first, *_, last = (one["quantiles"] for one in read_lines(tmp_path / "forecasts.jsonl"))
    assert first["0.9"] - first["0.1"] == pytest.approx(20) and least < last["0.9"] - last["0.1"] < most


def test_a_users_agent_may_give_any_quantiles(provider):
    def agent(state):
        return {"panel": [{"quantiles": {0.1: 30, 0.5: 50, 0.9: 90}}]}

    made = build_forecast_graph(nodes={"agent": agent}).invoke(RAIN, context={"preset": "infodelphi"})["forecast"]
    assert [made.quantiles[level] for level in ("0.1", "0.5", "0.9")] == pytest.approx([30, 50, 90])


def test_with_nothing_to_go_on_there_is_no_number():
    with pytest.raises(ForecastError, match="history or a range"):
        forecast(RAIN | {"range": None}, preset="prior")
