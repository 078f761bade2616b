"""Invented series, and FRED, ALFRED, Yahoo Finance and DBnomics on one loopback server."""

from datetime import UTC, date, datetime, time, timedelta
from urllib.parse import unquote

import numpy as np

from tests.support.web_server import Answer, WebServer


def days_until(last, count, step=1, weekdays=range(7)):
    days = (date.fromisoformat(last) - timedelta(days=step * back) for back in reversed(range(count)))
    return [day for day in days if day.weekday() in weekdays]


def months_until(year, count):
    return [date(year - (count - 1 - n) // 12, 12 - (count - 1 - n) % 12, 1) for n in range(count)]


def temperatures(days, seed=0):
    """Warmest in mid July."""
    turn = np.array([day.timetuple().tm_yday - 196 for day in days]) / 365.25
    noise = np.convolve(np.random.default_rng(seed).normal(0, 1.5, len(days) + 3), [1, 0.8, 0.5, 0.3], "valid")
    return np.round(11 + 9 * np.cos(2 * np.pi * turn) + noise, 1)


def prices(days, seed=0):
    return np.round(80 * np.exp(np.cumsum(np.random.default_rng(seed).normal(0, 0.012, len(days)))), 2)


def pairs(days, values):
    return [[str(day), float(value)] for day, value in zip(days, values, strict=True)]


class SeriesServer(WebServer):
    """`fred` holds, by id, rows of a date, a value and the day it was published. The others hold pairs."""

    KEY = "fredkey0123456789"

    def __init__(self):
        super().__init__()
        self.fred, self.yahoo, self.dbnomics, self.splits = {}, {}, {}, {}

    def environment(self):
        return {f"DELPHIC_{name}_URL": self.url for name in ("FRED", "ALFRED", "FRED_API", "YAHOO", "DBNOMICS")}

    def answer(self, request):
        query, name = request.query, unquote(request.path).split("/", 4)[-1]
        if request.path == "/fred/series/observations":
            return self._observations(query)
        if request.path.endswith("fredgraph.csv"):
            # FRED itself ignores a vintage.
            return self._table(query["id"], query.get("vintage_date") if "alfred" in request.path else None)
        if request.path.startswith("/v8/finance/chart/"):
            return self._chart(name) if "Chrome" in request.headers["User-Agent"] else Answer(b"Too Many", 429)
        rows = self.dbnomics.get(request.path.removeprefix("/v22/series/"))
        if rows is None:
            return Answer({"message": "Could not find storage directory for provider"}, 404)
        starts = {"period_start_day": [day for day, _ in rows], "period": [day[:7] for day, _ in rows]}
        values = {"value": ["NA" if value is None else value for _, value in rows]}
        return {"series": {"docs": [starts | values if query.get("observations") else {}]}}

    def _vintage(self, name, day):
        rows = sorted(self.fred[name], key=lambda row: row[2])
        return sorted({dated: value for dated, value, published in rows if not day or published <= day}.items())

    def _observations(self, query):
        if query.get("api_key") != self.KEY or query["series_id"] not in self.fred:
            return Answer({"error_message": f"Bad Request. {query.get('api_key')} or the series is unknown."}, 400)
        rows = self._vintage(query["series_id"], query.get("realtime_end"))
        return {"observations": [{"date": day, "value": "." if one is None else str(one)} for day, one in rows]}

    def _table(self, name, day):
        if name not in self.fred:
            return Answer(b"<html>Page not found</html>", 404)
        day = day and max(day, min(row[2] for row in self.fred[name]))
        rows = [f"{dated},{'' if value is None else value}" for dated, value in self._vintage(name, day)]
        return Answer(
            "\n".join([f"observation_date,{name}{'_' + day.replace('-', '') if day else ''}", *rows]).encode()
        )

    def _chart(self, ticker):
        if ticker not in self.yahoo:
            error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
            return Answer({"chart": {"result": None, "error": error}}, 404)
        rows = self.yahoo[ticker]
        closes = [value and float(np.float32(value)) for _, value in rows]
        splits = {
            str(_opening(day)): {"date": _opening(day), "numerator": ratio, "denominator": 1}
            for day, ratio in self.splits.get(ticker, ())
        }
        result = {
            "meta": {"gmtoffset": -18000},
            "timestamp": [_opening(day) for day, _ in rows],
            "indicators": {
                "quote": [{"close": closes}],
                "adjclose": [{"adjclose": [one and one / 2 for one in closes]}],
            },
        }
        return {"chart": {"result": [result | ({"events": {"splits": splits}} if splits else {})], "error": None}}


def _opening(day):
    return int(datetime.combine(date.fromisoformat(day), time(14, 30), UTC).timestamp())
