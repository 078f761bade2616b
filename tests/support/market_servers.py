"""The four venues on one loopback server, each in its own wire format.

    with MarketServer() as server:
        set_environment(monkeypatch, server.environment())
        market = server.add("polymarket", "Will it rain?", price=0.62)     # or options={"A": 0.7, "B": 0.3}
        read_market(market.url)
        market.resolve("Yes")                                             # a label, or None to cancel

`server.edit` changes every record before it is sent. For posting to Metaculus, see metaculus_server.py.
"""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from delphic.sources.markets import VENUES
from tests.support.web_server import Answer, WebServer

TOKEN = "token-of-the-loopback-venue"
CLOSES = datetime(2099, 6, 1, 12, tzinfo=UTC)
RULES = "Resolves by the official count."
NOT_FOUND = Answer({"error": "not found"}, 404)


@dataclass
class Listed:
    """Several options make a multiple choice, or a group of yes/no markets if they are not exclusive."""

    venue: str
    number: int
    title: str
    options: dict
    exclusive: bool = True
    closes: datetime = CLOSES
    volume: float = 1000
    archived: bool = False
    results: dict = field(default_factory=dict)
    resolved_at: datetime | None = None

    @property
    def url(self):
        return {
            "polymarket": f"https://polymarket.com/event/event-{self.number}",
            "kalshi": f"https://kalshi.com/markets/kx/a-title/kx-{self.number}",
            "manifold": f"https://manifold.markets/someone/market-{self.number}",
            "metaculus": f"https://www.metaculus.com/questions/{self.number}/a-title/",
        }[self.venue]

    @property
    def is_choice(self):
        return self.exclusive and len(self.options) > 1

    @property
    def is_resolved(self):
        return len(self.results) == len(self.options)

    def resolve(self, winner, at=None):
        self.settle({label: winner and label == winner for label in self.options}, at)

    def settle(self, results, at=None):
        """Some options only: True, False, or None for cancelled."""
        self.results |= results
        self.resolved_at = at or datetime.now(UTC)

    def legs(self):
        """Number, label, price, and "open", "yes", "no" or "void"."""
        states = {True: "yes", False: "no", None: "void", "open": "open"}
        for index, (label, price) in enumerate(self.options.items()):
            yield self.number * 1000 + index, label, price, states[self.results.get(label, "open")]


class MarketServer(WebServer):
    def __init__(self):
        super().__init__()
        self.markets = []
        self.page_size = 500
        self.edit = lambda record: record

    def environment(self):
        urls = {f"DELPHIC_{venue.upper()}_URL": f"{self.url}/{venue}" for venue in VENUES}
        return urls | {f"DELPHIC_{venue.upper()}_RATE": "100/0" for venue in VENUES} | {"METACULUS_TOKEN": TOKEN}

    def add(self, venue, title="Will it rain?", price=0.62, options=None, **details):
        self.markets.append(Listed(venue, len(self.markets) + 1, title, options or {"Yes": price}, **details))
        return self.markets[-1]

    def answer(self, request):
        venue, *path = request.path.strip("/").split("/")
        listed = [market for market in self.markets if market.venue == venue]
        return getattr(self, f"_{venue}")(path, request.query, listed, request)

    def _page(self, listed, start, limit, words=""):
        """The open markets from `start` on, and where the next page starts."""
        matching = [one for one in listed if not one.is_resolved and words.lower() in one.title.lower()]
        end = int(start or 0) + min(int(limit), self.page_size)
        return matching[int(start or 0) : end], str(end) if end < len(matching) else ""

    def _polymarket(self, path, query, listed, request):
        if path == ["events", "keyset"]:
            page, cursor = self._page(listed, query.get("after_cursor"), query["limit"], query.get("title_search", ""))
            return {"events": [self._gamma_event(one) for one in page]} | ({"next_cursor": cursor} if cursor else {})
        events = [self._gamma_event(one) for one in listed]
        records = events if path[0] == "events" else [market for event in events for market in event["markets"]]
        if path == ["markets"]:
            return [market for market in records if market["conditionId"] == query["condition_ids"]]
        return _first(records, "slug" if path[1] == "slug" else "id", path[-1])

    def _gamma_event(self, one):
        markets = []
        for number, label, price, state in one.legs():
            paid = {"open": price, "yes": 1, "no": 0, "void": 0.5}[state]
            market = {"id": str(number), "slug": f"market-{number}", "description": RULES, "groupItemTitle": label}
            market |= {"question": one.title if len(one.options) == 1 else f"{one.title} ({label})"}
            market |= {"outcomes": '["Yes", "No"]', "outcomePrices": json.dumps([str(paid), str(round(1 - paid, 6))])}
            market |= {"conditionId": f"0x{number}", "bestBid": max(price - 0.01, 0), "bestAsk": price + 0.01}
            market |= {"active": True, "closed": state != "open", "endDate": _iso(one.closes), "volumeNum": one.volume}
            if state != "open":
                market |= {
                    "umaResolutionStatus": "resolved",
                    "closedTime": f"{one.resolved_at:%Y-%m-%d %H:%M:%S.%f}+00",
                }
            markets.append(self.edit(market))
        event = {"id": str(one.number), "slug": f"event-{one.number}", "title": one.title, "description": RULES}
        event |= {"negRisk": one.is_choice, "closed": one.is_resolved, "endDate": _iso(one.closes)}
        return event | {"volume": one.volume, "markets": markets}

    def _kalshi(self, path, query, listed, request):
        if path == ["events"]:
            in_series = listed if query.get("series_ticker", "KX") == "KX" else []
            page, cursor = self._page(in_series, query.get("cursor"), query["limit"])
            return {"events": [self._kalshi_event(one) for one in page], "cursor": cursor}
        if path[0] == "events":
            return _first([self._kalshi_event(one) for one in listed], "event_ticker", path[1], wrap="event")
        tier = [one for one in listed if one.archived == (path[0] == "historical")]
        markets = [market for one in tier for market in self._kalshi_markets(one)]
        if path[-1] == "markets":
            return {"markets": [one for one in markets if one["event_ticker"] == query["event_ticker"]], "cursor": ""}
        return _first(markets, "ticker", path[-1], wrap="market")

    def _kalshi_event(self, one):
        event = {"event_ticker": f"KX-{one.number}", "series_ticker": "KX", "title": one.title, "sub_title": ""}
        return event | {
            "mutually_exclusive": one.is_choice,
            "markets": [] if one.archived else self._kalshi_markets(one),
        }

    def _kalshi_markets(self, one):
        markets = []
        for number, label, price, state in one.legs():
            market = {
                "ticker": f"KX-{one.number}-{number}",
                "event_ticker": f"KX-{one.number}",
                "market_type": "binary",
            }
            market |= {"yes_sub_title": label if len(one.options) > 1 else "", "rules_primary": RULES}
            market |= {"status": "active", "result": "", "volume_fp": f"{one.volume / len(one.options):.2f}"}
            market |= {"close_time": _iso(one.closes), "expected_expiration_time": _iso(one.closes)}
            for name, offset in ("yes_bid", -0.01), ("yes_ask", 0.01), ("last_price", 0.02):
                market[f"{name}_dollars"] = f"{price + offset:.4f}"
            if state != "open":
                market |= {"status": "finalized", "result": "scalar" if state == "void" else state}
                market |= {"settlement_ts": _iso(one.resolved_at), "close_time": _iso(one.resolved_at)}
            markets.append(self.edit(market))
        return markets

    def _manifold(self, path, query, listed, request):
        if path == ["search-markets"]:
            if int(query.get("offset", 0)) > 1000:
                return Answer({"message": "offset must be at most 1000"}, 400)
            ordered = sorted(listed, key=lambda one: one.closes) if query["sort"] == "close-date" else listed
            page, _ = self._page(ordered, query.get("offset"), query["limit"], query.get("term", ""))
            full_only = "answers", "textDescription", "shouldAnswersSumToOne"
            return [{k: v for k, v in self._contract(one).items() if k not in full_only} for one in page]
        return _first([self._contract(one) for one in listed], "slug" if path[0] == "slug" else "id", path[1])

    def _contract(self, one):
        words = {"yes": "YES", "no": "NO", "void": "CANCEL"}
        market = {"id": f"m{one.number}", "slug": f"market-{one.number}", "url": one.url, "question": one.title}
        market |= {"textDescription": RULES, "closeTime": _ms(one.closes), "volume": one.volume, "isResolved": False}
        answers = [
            {"id": f"a{number}", "index": number, "text": label, "probability": price}
            | (
                {}
                if state == "open" or one.exclusive
                else {"resolution": words[state], "resolutionTime": _ms(one.resolved_at)}
            )
            for number, label, price, state in one.legs()
        ]
        if len(answers) == 1:
            market |= {"outcomeType": "BINARY", "p": 0.5, "probability": answers[0]["probability"]}
            resolution = words.get(next(one.legs())[3])
        else:
            market |= {"outcomeType": "MULTIPLE_CHOICE", "shouldAnswersSumToOne": one.exclusive}
            market |= {"answers": [self.edit(answer) for answer in answers]}
            winner = next((f"a{number}" for number, _, _, state in one.legs() if state == "yes"), "CANCEL")
            resolution = winner if one.exclusive else "MKT"
        if one.is_resolved:
            market |= {"isResolved": True, "resolution": resolution, "resolutionTime": _ms(one.resolved_at)}
            market |= {"closeTime": _ms(min(one.closes, one.resolved_at))}
        return self.edit(market)

    def _metaculus(self, path, query, listed, request):
        if request.headers.get("Authorization") != f"Token {TOKEN}":
            return Answer({"detail": f"Invalid {request.headers.get('Authorization')}."}, 403)
        if "ids" in query:
            return {"results": [self._post(one, query) for one in listed if ("ids", str(one.number)) in request.pairs]}
        if path == ["posts"]:
            page, _ = self._page(listed, query.get("offset"), query["limit"], query.get("search", ""))
            return {"results": [self._post(one, query) for one in page], "next": f"{self.url}/more", "previous": None}
        return _first([self._post(one, query | {"include_descriptions": "true"}) for one in listed], "id", int(path[1]))

    def _post(self, one, query):
        rules = {"resolution_criteria": RULES, "fine_print": ""} if query.get("include_descriptions") else {}
        legs = list(one.legs())
        post = {"id": one.number, "title": one.title}
        if one.is_choice:
            winner = next((label for _, label, _, state in legs if state == "yes"), "annulled")
            details = {"type": "multiple_choice", "options": list(one.options), **rules}
            values = list(one.options.values())
            return post | {
                "question": self._question(one, legs[0][0], values, one.is_resolved and winner, details, query)
            }
        questions = []
        for number, label, price, state in legs:
            details = {"type": "binary"} | (rules if len(legs) == 1 else {"label": label})
            resolution = {"open": None, "void": "annulled"}.get(state, state)
            questions.append(self._question(one, number, [1 - price, price], resolution, details, query))
        return post | (
            {"question": questions[0]} if len(legs) == 1 else {"group_of_questions": rules | {"questions": questions}}
        )

    def _question(self, one, number, values, resolution, details, query):
        question = {"id": number, "title": one.title, "scheduled_close_time": _iso(one.closes)}
        question |= {"status": "open", "resolution": None, **details}
        if resolution:
            question |= {"status": "resolved", "resolution": resolution, "resolution_set_time": _iso(one.resolved_at)}
            question |= {"actual_resolve_time": _iso(one.resolved_at - timedelta(days=2))}
        if query.get("with_cp") == "true":
            question["my_forecasts"] = {"history": [], "latest": None}
            question["aggregations"] = {"recency_weighted": {"history": [], "latest": {"forecast_values": values}}}
        return self.edit(question)


def _first(records, key, value, wrap=None):
    found = next((record for record in records if record.get(key) == value), None)
    return NOT_FOUND if found is None else {wrap: found} if wrap else found


def _iso(moment):
    return moment.isoformat().replace("+00:00", "Z")


def _ms(moment):
    return moment.timestamp() * 1000
