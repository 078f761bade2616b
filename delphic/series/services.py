"""The clients of FRED, Yahoo Finance and DBnomics. Each blocks, and raises a `DelphicError` if it gets no series."""

import csv
import os
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

import orjson

from delphic.domain import utc
from delphic.domain.errors import InputError, ServiceError
from delphic.domain.series import Series
from delphic.system.http import Service, address_of, as_browser, quotable, reading, secret
from delphic.system.pacing import Rate

ADDRESSES = {
    "FRED": "https://fred.stlouisfed.org",
    "ALFRED": "https://alfred.stlouisfed.org",
    "FRED_API": "https://api.stlouisfed.org",
    "Yahoo": "https://query2.finance.yahoo.com",
    "DBnomics": "https://api.db.nomics.world",
}
SECONDS = 30.0
_RATES = {"FRED_API": {"GET": Rate(120, 60)}}
_MISSING = {None, "", ".", "NA"}
# Without a start, FRED's CSV of a daily series may hold only its last years.
_FRED_START = "1900-01-01"
_YAHOO_YEARS = 40


class Fetched(NamedTuple):
    """`splits` has the day and the ratio of each split of a share, for which its earlier prices are adjusted."""

    series: Series
    splits: list[tuple[int, float]]


def fred(name: str, vintage: date | None) -> Fetched:
    """As it stood at the end of the day `vintage`, or as it stands."""
    if os.environ.get("FRED_API_KEY", "").strip():
        day = vintage and vintage.isoformat()
        asked = {"series_id": name, "file_type": "json", "realtime_start": day, "realtime_end": day}
        with reading("FRED"):
            reply = _open("FRED_API").get(
                "/fred/series/observations", asked | {"api_key": secret("FRED_API_KEY", "FRED")}
            )
            return Fetched(_series((row["date"], row["value"]) for row in reply["observations"]), [])
    service, dated = ("ALFRED", {"vintage_date": vintage.isoformat()}) if vintage else ("FRED", {})
    body = _open(service).send(
        "GET", f"/graph/{service.lower()}graph.csv", params={"id": name, "cosd": _FRED_START, **dated}
    )
    with reading(service):
        header, *rows = filter(None, csv.reader(body.body.decode("utf-8-sig").splitlines()))
        if len(header) != 2 or "date" not in header[0].casefold():
            raise ServiceError(f"{service} sent something other than a table of dates and values.")
        # The heading names the vintage that was really sent.
        sent = re.search(r"_(\d{8})$", header[1])
        if vintage and sent and date.fromisoformat(sent[1]) > vintage:
            raise ServiceError(f"ALFRED has no vintage as early as {vintage}, and a later one would be look-ahead.")
        return Fetched(_series(rows), [])


def yahoo(ticker: str) -> Fetched:
    """Daily closes, adjusted for splits and not for dividends."""
    service, now = _open("Yahoo"), int(utc.now().timestamp())
    asked = {
        "interval": "1d",
        "events": "splits",
        "period1": str(now - _YAHOO_YEARS * 365 * 86400),
        "period2": str(now),
    }
    url = f"{service.url}/v8/finance/chart/{quote(ticker.upper(), safe='')}"
    reply = service.persist(lambda: as_browser(service.name, lambda: _browser().get(url, params=asked)))
    with reading(service.name):
        chart = orjson.loads(reply.body)["chart"]
        if not chart["result"]:
            raise ServiceError(f"Yahoo has no prices: {quotable((chart.get('error') or {}).get('description'))}.")
        [result] = chart["result"]
        meta = result.get("meta") or {}

        def day_of(moment: int) -> date:
            # An hour more, for a bar at midnight that was stamped under daylight saving.
            return datetime.fromtimestamp(moment + meta.get("gmtoffset", 0) + 3600 * (moment % 3600 == 0), UTC).date()

        bars = zip(result.get("timestamp", ()), result["indicators"]["quote"][0].get("close", ()), strict=True)
        # Prices come in single precision.
        closes = {day_of(moment): float(f"{close:.7g}") for moment, close in bars if close is not None}
        session = meta.get("currentTradingPeriod", {}).get("regular", {})
        if session.get("start", now) < now < session.get("end", now):
            closes.pop(day_of(session["start"]), None)
        splits = result.get("events", {}).get("splits", {}).values()
        ratios = [(day_of(one["date"]).toordinal(), one["numerator"] / one["denominator"]) for one in splits]
        return Fetched(_series(closes.items()), ratios)


def dbnomics(path: str) -> Fetched:
    parts = path.split("/")
    if len(parts) != 3 or not all(part.strip(".") for part in parts):
        raise InputError("Name it as dbnomics:PROVIDER/DATASET/SERIES.")
    with reading("DBnomics"):
        found = _open("DBnomics").get(f"/v22/series/{quote(path)}", {"observations": "true"})["series"]["docs"]
        if len(found) != 1:
            raise ServiceError(f"DBnomics has {len(found)} series under that name, and not one.")
        days = found[0].get("period_start_day") or found[0]["period"]
        return Fetched(_series(zip(days, found[0]["value"], strict=True)), [])


def addresses() -> list[str]:
    return [address_of(name, usual) for name, usual in ADDRESSES.items()]


def _open(service: str) -> Service:
    return Service(service, ADDRESSES[service], seconds=SECONDS, rates=_RATES.get(service))


def _series(pairs: Iterable[Any]) -> Series:
    series = Series.of((date.fromisoformat(str(day)), value) for day, value in pairs if value not in _MISSING)
    if not series.days:
        raise ServiceError("It has no values.")
    return series


def _browser() -> Any:
    import primp

    return primp.Client(impersonate="chrome", impersonate_os="windows", timeout=SECONDS + 1, follow_redirects=False)
