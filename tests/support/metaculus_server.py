"""A Metaculus tournament on loopback. It refuses what the real server's source refuses, and keeps its rate limit.

with Tournament(clock) as site:
    set_environment(monkeypatch, site.environment())
    asked = site.add("numeric", low=0, high=100)     # also add_group and add_conditional
    site.resolve(asked, "42")
"""

import math
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count, pairwise

from tests.support.web_server import HANG_UP, Answer, WebServer

TOKEN, SLUG, ACCOUNT = "token-of-the-loopback-tournament", "minibench", 77
LIMITS = {"GET": 8, "POST": 20}
WINDOW = 10
RULES = "Resolves by the official report."
SCALES = "numeric", "discrete", "date"
LOSE_THE_REPLY = "do what is asked, then close the connection"


@dataclass
class Asked:
    id: int
    post: int
    type: str
    title: str
    opens: datetime
    closes: datetime
    resolves: datetime
    options: tuple = ("Red", "Green", "Blue")
    low: float = 0
    high: float = 100
    zero_point: float | None = None
    buckets: int | None = None
    open_below: bool = False
    open_above: bool = True
    unit: str = ""
    label: str = ""
    resolution: str | None = None
    resolved_at: datetime | None = None
    peer_score: float | None = None
    forecasts: list = field(default_factory=list)

    @property
    def name(self):
        return f"metaculus:{self.post}/{self.id}"

    def point(self, share):
        if self.zero_point is None:
            return self.low + (self.high - self.low) * share
        ratio = (self.high - self.zero_point) / (self.low - self.zero_point)
        return self.low + (self.high - self.low) * (ratio**share - 1) / (ratio - 1)

    def record(self):
        """The fields that never change."""
        record = {"id": self.id, "type": self.type, "title": self.title, "label": self.label, "unit": self.unit}
        record |= {"scheduled_close_time": self.closes.isoformat(), "scheduled_resolve_time": self.resolves.isoformat()}
        record |= {"options": list(self.options) if self.type == "multiple_choice" else None}
        ends = {"open_lower_bound": self.open_below, "open_upper_bound": self.open_above}
        ends |= {"inbound_outcome_count": self.buckets}
        scaling = {"range_min": self.low, "range_max": self.high, "zero_point": self.zero_point, **ends}
        return record | ends | {"scaling": scaling if self.type in SCALES else dict.fromkeys(scaling)}


def fault_in(asked, forecast):
    """Why Metaculus would refuse this forecast, or None."""
    wanted = {"binary": "probability_yes", "multiple_choice": "probability_yes_per_category"}.get(
        asked.type, "continuous_cdf"
    )
    if forecast.keys() != {"question", wanted}:
        return f"only {wanted} is wanted"
    given = forecast[wanted]
    if asked.type in SCALES:
        return _fault_in_cdf(asked, [round(value, 10) for value in given])
    if asked.type == "multiple_choice" and (given.keys() != set(asked.options) or abs(sum(given.values()) - 1) > 1e-5):
        return "every option is wanted, summing to 1"
    values = [given] if asked.type == "binary" else given.values()
    return None if all(0.001 <= value <= 0.999 for value in values) else "a probability is out of bounds"


def _fault_in_cdf(asked, cdf):
    buckets = asked.buckets or 200
    steps = [round(after - before, 9) for before, after in pairwise(cdf)]
    rules = {
        "length": len(cdf) == buckets + 1 and all(map(math.isfinite, cdf)),
        "least step": min(steps) >= round(0.01 / buckets, 9),
        "greatest step": max(steps) <= 40 / buckets,
        "lower bound": cdf[0] >= 0.001 if asked.open_below else cdf[0] == 0,
        "upper bound": cdf[-1] <= 0.999 if asked.open_above else cdf[-1] == 1,
    }
    return ", ".join(name for name, holds in rules.items() if not holds) or None


class Tournament(WebServer):
    """`meddle(request)` may give an answer to send instead, LOSE_THE_REPLY, or a function to call afterwards."""

    def __init__(self, clock):
        super().__init__()
        self.clock, self.meddle = clock, lambda request: None
        self.posts, self.questions, self.comments = {}, {}, []
        self.throttled, self.refused = 0, []
        self._ids, self._lock, self._served = count(1001), threading.Lock(), defaultdict(list)

    def environment(self):
        return {"DELPHIC_METACULUS_URL": self.url, "METACULUS_TOKEN": TOKEN}

    def add(self, kind="binary", title=None, **details):
        asked = self._ask(len(self.posts) + 1, kind, title, **details)
        self.posts[asked.post] = {"title": asked.title, "questions": [asked], "shape": "question"}
        return asked

    def add_group(self, title, labels, kind="binary", **details):
        post = len(self.posts) + 1
        members = [self._ask(post, kind, title, label=label, **details) for label in labels]
        self.posts[post] = {"title": title, "questions": members, "shape": "group_of_questions"}
        return members

    def add_conditional(self, condition, child, kind="binary", **details):
        post = len(self.posts) + 1
        branches = [self._ask(post, kind, f"Branch {answer}", **details) for answer in ("Yes", "No")]
        self.posts[post] = {"title": "A pair", "questions": branches, "shape": "conditional", "of": (condition, child)}
        return branches

    def resolve(self, asked, resolution, peer_score=None):
        asked.resolution, asked.resolved_at, asked.peer_score = resolution, self.clock.now(), peer_score

    def status(self, asked):
        now = self.clock.now()
        return (
            "resolved"
            if asked.resolution
            else "upcoming"
            if now < asked.opens
            else "open"
            if now < asked.closes
            else "closed"
        )

    def answer(self, request):
        with self._lock:
            now = self.clock.monotonic()
            served = self._served[request.method] = [at for at in self._served[request.method] if at > now - WINDOW]
            if len(served) >= LIMITS[request.method]:
                self.throttled += 1
                return Answer(b"<html>Slow down</html>", 429)
            served.append(now)
            if request.headers.get("Authorization") != f"Token {TOKEN}":
                return Answer({"detail": f"Invalid {request.headers.get('Authorization')}."}, 403)
            meddling = self.meddle(request)
            if meddling and meddling != LOSE_THE_REPLY and not callable(meddling):
                return meddling
            answer = self._route(request)
            if isinstance(answer, Answer) and answer.status >= 400:
                self.refused.append(answer.body)
            if callable(meddling):
                meddling()
            return HANG_UP if meddling else answer

    def _ask(self, post, kind, title, opens_in=timedelta(0), open_for=timedelta(days=5), **details):
        number, opens = next(self._ids), self.clock.now() + opens_in
        details.setdefault("resolves", opens + open_for + timedelta(days=140))
        if kind == "date":
            details = {
                "low": opens.timestamp() // 86400 * 86400,
                "high": opens.timestamp() // 86400 * 86400 + 6e7,
            } | details
        if kind == "discrete":
            details = {"low": -0.5, "high": 10.5, "buckets": 11} | details
        asked = Asked(number, post, kind, title or f"Question {number}?", opens, opens + open_for, **details)
        self.questions[number] = asked
        return asked

    def _route(self, request):
        match request.method, *request.path.strip("/").split("/"):
            case "GET", "posts":
                return self._list_posts(request)
            case "GET", "posts", number if int(number) in self.posts:
                return self._post(int(number), mine=request.query.get("with_cp") != "false")
            case "GET", "comments":
                return self._list_comments(request.query)
            case "POST", "questions", "forecast":
                return self._take_forecast(*request.json)
            case "POST", "comments", "create":
                return self._take_comment(request.json)
        return Answer({"detail": "Not found."}, 404)

    def _list_posts(self, request):
        query, named = request.query, defaultdict(list)
        for name, value in request.pairs:
            named[name].append(value)
        if set(named["tournaments"]) - {SLUG}:
            return Answer({"tournaments": ["Tournament does not exist"]}, 400)
        numbers = [number for number in map(int, named["ids"] or self.posts) if number in self.posts]
        if status := query.get("statuses"):
            numbers = [one for one in numbers if status in map(self.status, self.posts[one]["questions"])]
        start = int(query.get("offset", 0))
        page = numbers[start : start + min(int(query.get("limit", 20)), 100)]
        return {"results": [self._post(one, mine=query.get("with_cp") == "true") for one in page], "next": "more"}

    def _post(self, number, mine):
        post, rules = self.posts[number], {"resolution_criteria": RULES}
        questions = [self._question(asked, mine) for asked in post["questions"]]
        if post["shape"] == "conditional":
            condition, child = ({"title": title, "resolution_criteria": f"Rules of {title}"} for title in post["of"])
            inside = {"condition": condition, "condition_child": child}
            inside |= {"question_yes": questions[0], "question_no": questions[1]}
        else:
            inside = rules | (questions[0] if post["shape"] == "question" else {"questions": questions})
        return {"id": number, "title": post["title"], post["shape"]: inside}

    def _question(self, asked, mine):
        record = asked.record() | {"status": self.status(asked), "default_score_type": "spot_peer"}
        record |= {"resolution": asked.resolution if asked.forecasts else None}
        record |= {"resolution_set_time": asked.resolved_at and asked.resolved_at.isoformat()}
        if mine:
            history = [{"start_time": one["start_time"], "author_id": ACCOUNT} for one in asked.forecasts]
            scores = {} if asked.peer_score is None else {"spot_peer_score": asked.peer_score, "peer_score": 0.5}
            record["my_forecasts"] = {
                "history": history,
                "latest": history[-1] if history else None,
                "score_data": scores,
            }
        return record

    def _list_comments(self, query):
        if query.get("author") != str(ACCOUNT):
            return Answer({"detail": "Only your own comments can be listed."}, 403)
        private = query.get("is_private") == "true"
        found = [one for one in self.comments if (one["on_post"], one["is_private"]) == (int(query["post"]), private)]
        return {"results": found, "next": None}

    def _take_forecast(self, forecast):
        if (asked := self.questions.get(forecast["question"])) is None:
            return Answer({"error": "That question does not exist."}, 400)
        if self.status(asked) != "open":
            return Answer({"error": "Question is already closed to forecasting"}, 405)
        if fault := fault_in(asked, forecast):
            return Answer({"error": fault}, 400)
        asked.forecasts.append(forecast | {"start_time": self.clock.now().timestamp()})
        return Answer({}, 201)

    def _take_comment(self, comment):
        if comment["on_post"] not in self.posts or not 0 < len(comment["text"]) <= 150_000:
            return Answer({"error": "A comment needs a post and a text."}, 400)
        if not comment.get("is_private"):
            return Answer({"detail": "Bots cannot post public comments."}, 403)
        self.comments.append(comment | {"id": len(self.comments) + 1})
        return Answer(self.comments[-1], 201)
