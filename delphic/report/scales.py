"""What the page draws of a series, and of a forecast of a number or a date."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from delphic.domain import utc
from delphic.domain.forecast import Forecast, last_round
from delphic.domain.question import Question
from delphic.domain.spaces import Answer
from delphic.domain.spaces.scale import SHOWN_INTERVALS

Json = dict[str, Any]


def drawn(question: Question, as_of: datetime, forecast: Forecast, results: Mapping[str, Any]) -> Json:
    if not question.kind:
        return {"history": _history_chart(question, as_of, forecast, None)}
    scale, quantiles = question.scale, forecast["quantiles"]
    came = next((_place(question, value) for value in results.values() if value not in ("below", "above")), None)
    return {
        "median": scale.spell(quantiles["0.5"]),
        "intervals": [
            (f"{name} between", f"{scale.spell(quantiles[low], unit=False)} and {scale.spell(quantiles[high])}")
            for name, (low, high) in SHOWN_INTERVALS.items()
        ],
        "history": _history_chart(question, as_of, forecast, came),
        "distributions": _distributions_chart(question, forecast, came),
    }


def with_headline(question: Question, holder: Json) -> Json:
    """A forecast, turn or ingredient, with its quantiles also in words."""
    return holder | {"headline": question.scale.headline(holder["quantiles"])} if question.kind else holder


def _history_chart(question: Question, as_of: datetime, forecast: Forecast, came: float | None) -> Json | None:
    points = [{"x": _time(day), "y": value, "radius": 0} for day, value in forecast.get("history") or ()]
    if not points:
        return None
    due = _time((question.due or as_of).date())
    series: list[Json] = [{"name": "History", "colour": "ink", "points": points}]
    if question.kind:
        ends = {
            level: [points[-1], {"x": due, "y": value, "radius": 0}] for level, value in forecast["quantiles"].items()
        }
        series.append({"name": "Median", "colour": 0, "points": ends["0.5"]})
        for low, high in SHOWN_INTERVALS["90%"], SHOWN_INTERVALS["50%"]:
            series += [
                {"colour": 0, "points": ends[low], "band": "from"},
                {"colour": 0, "points": ends[high], "band": "to"},
            ]
    elif isinstance(question.above, float):
        level = [{"x": time, "y": question.above, "radius": 0} for time in (points[0]["x"], due)]
        series.append({"name": "Level to pass", "colour": 1, "points": level, "dashed": True})
    if came is not None:
        series.append({"name": "Outcome", "colour": "bad", "points": [{"x": due, "y": came, "radius": 6}]})
    return {"x": {"format": "day"}, "y": {"title": question.unit, "format": "number"}, "series": series}


def _distributions_chart(question: Question, forecast: Forecast, came: float | None) -> Json:
    def curve(answer: Answer) -> list[Json]:
        whole = question.scale.answer(question.scale.distribution(answer))
        return [{"x": _place(question, value), "y": float(level), "radius": 0} for level, value in whole.items()]

    series: list[Json] = [{"name": "Answer", "colour": "ink", "points": curve(forecast["quantiles"])}]
    series += [
        {"name": f"Agent {turn['agent']}", "colour": turn["agent"] - 1, "points": curve(turn["quantiles"])}
        for turn in last_round(forecast["panel"])
    ]
    series += [
        {"name": one["name"].capitalize(), "colour": "muted", "points": curve(one["quantiles"]), "dashed": True}
        for one in (forecast["blend"]["ingredients"] if forecast["blend"] else ())
        if one["name"] != "panel"
    ]
    if came is not None:
        line = [{"x": came, "y": end, "radius": 0} for end in (0, 1)]
        series.append({"name": "Outcome", "colour": "bad", "points": line, "dashed": True})
    across: Json = {"format": "day"} if question.kind == "date" else {"title": question.unit, "format": "number"}
    if question.range and question.range.zero_point == 0 and all(one["points"][0]["x"] > 0 for one in series):
        across["type"] = "logarithmic"
    return {"x": across, "y": {"format": "percent", "min": 0, "max": 1}, "series": series}


def _place(question: Question, value: Any) -> float:
    """On a chart's axis, where time is in milliseconds."""
    return question.scale.number(value) * (1000 if question.kind == "date" else 1)


def _time(day: object) -> float:
    return utc.start_of(day).timestamp() * 1000
