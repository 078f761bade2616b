"""ForecastBench: rounds of market and dataset questions, whose resolutions are in files of their own."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Set
from datetime import datetime
from functools import partial
from math import isfinite
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import SERIES_NAME, Question
from delphic.domain.resolution import Case, Resolution, Result
from delphic.domain.utc import end_of, known_from, start_of
from delphic.sources.cells import is_blank
from delphic.sources.dataset import Skipped, as_recorded
from delphic.sources.rows import Row, read_rows

_OWN_COLUMNS = {"question_set", "freeze_datetime", "freeze_datetime_value", "resolution_dates"}
KNOWN_COLUMNS = _OWN_COLUMNS | {
    "id", "source", "question", "forecast_due_date", "resolution_criteria", "background", "url", "source_intro",
    "market_info_open_datetime", "market_info_close_datetime", "market_info_resolution_criteria",
    "freeze_datetime_value_explanation", "combination_of",
}  # fmt: skip
RESOLUTION_SUFFIX = "_resolution_set.json"
_SERIES_SOURCES = {"fred": "fred", "yfinance": "yahoo", "dbnomics": "dbnomics"}
_Resolved = Mapping[str, list[Mapping[str, Any]]]


def has_layout(columns: Set[str]) -> bool:
    """Others have borrowed its names for files that hold each question beside its outcome."""
    if "resolved_to" in columns:
        return "question" not in columns and "forecast_due_date" in columns
    return {"forecast_due_date", "source", "id"} <= columns and not _OWN_COLUMNS.isdisjoint(columns)


def as_known(row: Mapping[str, Any], as_of: datetime) -> Mapping[str, Any]:
    """Without a value or price that was frozen later."""
    is_early = not is_blank(row.get("freeze_datetime")) and known_from(row["freeze_datetime"]) <= as_of
    return row if is_early else {**row, "freeze_datetime_value": None}


def reader(rows: list[Row], path: Path) -> Callable[[Mapping[str, Any]], Case | Skipped]:
    """Questions with the resolutions that lie beside `path`, or in `resolution_sets` next to its folder."""
    if "resolved_to" in rows[0].fields:
        raise InputError(f"{path}: holds only resolutions. Name the question set, or the folder that has both.")
    name = rows[0].read(lambda row: f"{start_of(row['forecast_due_date']):%Y-%m-%d}{RESOLUTION_SUFFIX}")
    places = [folder / name for folder in (path.parent, path.absolute().parent.parent / "resolution_sets")]
    resolved = defaultdict(list)
    if file := next(filter(Path.is_file, places), None):
        for row in read_rows(file, ["resolved_to"], allow_empty=True):
            # While `resolved` is false, `resolved_to` is only the latest price.
            if row.fields.get("resolved") is True and row.fields.get("resolved_to") is not None:
                resolved[f"{row.fields.get('source')}/{row.fields.get('id')}"].append(row.fields)
    return partial(read_case, resolved=resolved)


def read_case(row: Mapping[str, Any], resolved: _Resolved) -> Case | Skipped:
    if isinstance(row["id"], list):
        return "combination of two questions"
    due, source = f"{start_of(row['forecast_due_date']):%Y-%m-%d}", str(row["source"]).strip()
    series = f"{source}/{row['id']}"
    dates = row.get("resolution_dates")
    is_dataset = isinstance(dates, list) and bool(dates)
    notes = [row.get(name) for name in ("resolution_criteria", "market_info_resolution_criteria", "background")]
    fields = _dataset_fields(row) | _series_fields(source, str(row["id"]), due) if is_dataset else _market_fields(row)
    notes.insert(0, fields.pop("description", None))
    question = Question.parse(
        fields
        | {
            "id": f"{due}/{series}",
            "question": _filled(row["question"] or "", due),
            "description": _filled("\n\n".join(str(note).strip() for note in notes if not is_blank(note)), due),
            "as_of": due,
            "url": None if is_blank(row.get("url")) else row["url"],
            "source": source,
            "series": series,
        }
    )
    rows = resolved.get(series, [])
    return Case(question, _by_date(question, rows) if is_dataset else _of_market(rows))


def _filled(text: str, due: str) -> str:
    return text.replace("{forecast_due_date}", due).replace("{resolution_date}", "the resolution date")


def _market_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    closes, frozen_at, price = row.get("market_info_close_datetime"), row.get("freeze_datetime"), _frozen_number(row)
    return {
        "market": price,
        "market_at": None if price is None or is_blank(frozen_at) else frozen_at,
        "closes": None if is_blank(closes) else closes,
    }


def _dataset_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    description = "Each outcome is a resolution date, and happens if the answer for that date is yes."
    if not is_blank(value := row.get("freeze_datetime_value")):
        frozen_on, explanation = start_of(row["freeze_datetime"]), row.get("freeze_datetime_value_explanation") or ""
        description += f"\n\nValue on {frozen_on:%Y-%m-%d}: {value}. {explanation}"
    return {
        "description": description,
        "outcomes": row["resolution_dates"],
        "exclusive": False,
        "closes": max(row["resolution_dates"]),
        "current_value": _frozen_number(row),
    }


def _series_fields(source: str, name: str, due: str) -> dict[str, Any]:
    """These sources resolve to Yes if the value on the resolution date is above that on the due date."""
    if source not in _SERIES_SOURCES:
        return {}
    if source == "dbnomics" and (parts := name.split("_")):
        # The id is the path with underscores for slashes. A dataset's code is the likeliest to have some of its own.
        name = "/".join([parts[0], "_".join(parts[1:-1]), parts[-1]])
    history = f"{_SERIES_SOURCES[source]}:{name}"
    return {"history": history, "above": due} if SERIES_NAME.fullmatch(history) else {}


def _frozen_number(row: Mapping[str, Any]) -> float | None:
    try:
        value = float(str(row.get("freeze_datetime_value")))
    except ValueError:
        return None
    return value if isfinite(value) else None


def _by_date(question: Question, rows: list[Mapping[str, Any]]) -> Resolution | None:
    results = {
        row["resolution_date"]: Result(happened=row["resolved_to"] == 1, known_at=row["resolution_date"])
        for row in rows
        if row["resolution_date"] in question.outcomes and row["resolved_to"] in (0, 1)
    }
    return Resolution(results=results) if results else None


def _of_market(rows: list[Mapping[str, Any]]) -> Resolution | None:
    if not rows:
        return None
    # Older sets repeat a market's result for every horizon, the earliest of which may precede the result.
    row = max(rows, key=lambda row: row["resolution_date"])
    if row["resolved_to"] not in (0, 1):
        return Resolution(void=True)
    happened = {"Yes": row["resolved_to"] == 1, "No": row["resolved_to"] == 0}
    return as_recorded(happened, end_of(row["resolution_date"]))
