"""Charts as data, which assets/charts.js draws. A series' `colour` is its arm's position."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from delphic.report.memory import MemoryView
from delphic.report.spelling import counted

Json = dict[str, Any]

_DAYS = {"format": "day"}
# A running mean swings wildly at first, so a long line starts once it covers this share of its questions.
_WARM_UP_SHARE = 0.08
_LONG_LINE = 20


def reliability_chart(bins_by_name: Mapping[str, list[Json]]) -> Json | None:
    most = max((one["n"] for bins in bins_by_name.values() for one in bins), default=0)
    points = {
        name: [
            {"x": one["predicted"], "y": one["observed"], "note": counted(one["n"], "outcome")}
            | {"radius": 2 + 6 * (one["n"] / most) ** 0.5}
            for one in bins
        ]
        for name, bins in bins_by_name.items()
    }
    axis = {"format": "percent", "min": 0, "max": 1}
    return _chart(axis | {"title": "Forecast"}, axis | {"title": "How often it happened"}, points, diagonal=True)


def rank_chart(bins_by_name: Mapping[str, list[Json]]) -> Json | None:
    points = {
        name: [{"x": one["predicted"], "y": one["observed"]} for one in bins] for name, bins in bins_by_name.items()
    }
    axis = {"format": "percent", "min": 0, "max": 1}
    return _chart(axis | {"title": "Percentile"}, axis | {"title": "Outcomes below it"}, points, diagonal=True)


def running_brier_chart(
    steps_by_name: Mapping[str, Iterable[tuple[datetime, float, int]]], score: str = "Brier"
) -> Json | None:
    """From each name's steps in time order: a moment, its mean score, and how many questions that covers."""
    points = {}
    for name, steps in steps_by_name.items():
        by_day: dict[datetime, tuple[float, int]] = {}
        for moment, brier, count in steps:
            day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
            total, known = by_day.get(day, (0, 0))
            by_day[day] = total + brier * count, known + count
        points[name] = _running(by_day)
    if max(map(len, points.values()), default=0) < 2:
        return None
    return _chart(_DAYS, {"title": f"Mean {score} so far", "format": "score"}, points)


def memory_chart(arms: Iterable[str], memories: list[MemoryView], periods: list[str]) -> Json | None:
    points: dict[str, list[Json]] = {arm: [] for arm in arms}
    for memory in memories:
        if memory.versions.head:
            points[memory.arm] = [
                {"x": start.timestamp() * 1000, "y": memory.size(memory.versions.at(start))}
                for start in map(start_of_day, periods)
            ]
    return _chart(_DAYS, {"title": "Memory entries", "format": "whole", "min": 0}, points, stepped=True)


def cost_chart(arms: Json, score: str) -> Json | None:
    """In calls where a price is unknown or nothing was charged."""
    costs = [arm["cost_usd"] for arm in arms.values()]
    priced = None not in costs and any(costs)
    points = {
        name: [{"x": arm["cost_usd" if priced else "calls"] / arm["forecasts"], "y": arm["loss"], "radius": 7}]
        if arm["n"]
        else []
        for name, arm in arms.items()
    }
    if len(arms) < 2 or not any(arm["calls"] for arm in arms.values()):
        return None
    across = {"title": "Cost per forecast", "format": "dollars"} if priced else {"title": "Calls per forecast"}
    return _chart(across | {"min": 0, "grace": "10%"}, {"title": score, "format": "score", "grace": "20%"}, points)


def start_of_day(day: str) -> datetime:
    return datetime.fromisoformat(day).replace(tzinfo=UTC)


def _running(by_day: Mapping[datetime, tuple[float, int]]) -> list[Json]:
    everything = sum(count for _, count in by_day.values())
    points, total, known = [], 0.0, 0
    for day, (added, count) in by_day.items():
        total, known = total + added, known + count
        if len(by_day) < _LONG_LINE or known >= _WARM_UP_SHARE * everything:
            note = f"{added / count:.4f} on its own {counted(count, 'question')}"
            points.append({"x": day.timestamp() * 1000, "y": total / known, "note": note})
    return points


def _chart(x: Json, y: Json, points: Mapping[str, list[Json]], **options: bool) -> Json | None:
    series = [{"name": name, "colour": n, "points": some} for n, (name, some) in enumerate(points.items()) if some]
    return {"x": x, "y": y, "series": series, **options} if series else None
