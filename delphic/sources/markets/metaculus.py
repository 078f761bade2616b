"""Metaculus: reading questions of every type, and what the account has done on them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from delphic.domain.errors import InputError, ServiceError
from delphic.domain.resolution import VOID_WORDS
from delphic.sources.markets.market import (
    MAX_PAGES,
    Filters,
    Listed,
    Market,
    Option,
    Skipped,
    each,
    latest,
    price,
    segment,
    yes_no,
)
from delphic.sources.markets.metaculus_formats import buckets, open_ends
from delphic.system.http import Record, Service, paged, secret
from delphic.system.pacing import Rate

NAME = "Metaculus"
HOST = "metaculus.com"
FILTERS: tuple[str, ...] = ("search", "closes_before", "tournament")
PAGE_SIZE = 100
_RATES = {"GET": Rate(8, 10), "POST": Rate(20, 10)}
_RULES = "resolution_criteria", "fine_print", "description"
_LISTS, _SCALES = ("binary", "multiple_choice"), ("numeric", "discrete", "date")
_BRANCHES = {"question_yes": "Yes", "question_no": "No"}
# Without with_cp a reply has neither the community's forecast nor the account's own.
_WHOLE = {"with_cp": True, "include_descriptions": True, "include_conditional_cps": True, "limit": PAGE_SIZE}


def read(path: list[str], hints: dict[str, str]) -> Iterable[Listed]:
    match path:
        case ["questions", number, *_] | ["c", _, number, *_] if number.isdecimal():
            if chosen := hints.get("sub-question"):
                return [look_up(f"{number}/{chosen}")]
            return _unpack(_post(number))
    raise InputError(
        "That Metaculus page is not a question. Give one like https://www.metaculus.com/questions/NUMBER/, "
        "or list a tournament's open questions by its name."
    )


def listing(filters: Filters) -> Iterable[Listed]:
    narrowed = _WHOLE | {
        "statuses": "open",
        "search": filters.search,
        "tournaments": filters.tournament,
        "scheduled_close_time__lt": filters.closes_before and filters.closes_before.isoformat(),
        # A search has an order of its own. Hotness changes between pages, and none of a tournament may be missed.
        "order_by": None if filters.search else "scheduled_close_time" if filters.tournament else "-hotness",
    }

    def fetch(offset: int | None) -> tuple[list[Record], Any]:
        # The reply's `next` is never null, so only an empty page ends the list.
        posts = api().get("/posts/", narrowed | {"offset": offset})["results"]
        return posts, (offset or 0) + len(posts)

    return each(NAME, paged(NAME, fetch, "id", MAX_PAGES), _unpack)


def look_up(key: str) -> Market | Skipped:
    return _market(*find(key))


def look_up_together(keys: Sequence[str]) -> Iterator[Market]:
    """Those of the questions that come back when their posts are asked for by the page."""
    posts = list(dict.fromkeys(post for key in keys if (post := key.partition("/")[0]).isdecimal()))
    for start in range(0, len(posts), PAGE_SIZE):
        found = api().get("/posts/", _WHOLE | {"ids": posts[start : start + PAGE_SIZE]})["results"]
        yield from (entry for entry in each(NAME, found, _unpack) if isinstance(entry, Market))


def by_own_id(number: str) -> Market | Skipped:
    post = _post(number)
    return _market(post, post["question"])


def api() -> Service:
    token = secret("METACULUS_TOKEN", NAME)
    return Service(NAME, "https://www.metaculus.com/api", {"Authorization": f"Token {token}"}, rates=_RATES)


def find(key: str) -> tuple[Record, Record]:
    """A key is the post's id, for reading and commenting, and the question's, for forecasting."""
    number, _, wanted = key.partition("/")
    post = _post(number)
    for question in _questions(post):
        if str(question["id"]) == wanted:
            return post, question
    raise ServiceError(f"Metaculus post {number} has no question {wanted[:60]!r}.")


def last_forecast(mine: Record) -> Record | None:
    """The newest in a question's `my_forecasts`."""
    forecasts = filter(None, [*mine["history"], mine.get("latest")])
    return max(forecasts, key=lambda forecast: forecast["start_time"], default=None)


def _post(number: str) -> Any:
    return api().get(f"/posts/{segment(number)}/", {"with_cp": True})


def _questions(post: Record) -> list[Record]:
    if post.get("conditional"):
        return [post["conditional"][branch] for branch in _BRANCHES]
    return [post["question"]] if post.get("question") else list(post["group_of_questions"]["questions"])


def _unpack(post: Record) -> Iterable[Listed]:
    if post.get("notebook"):
        return [Skipped("notebook")]
    return each(NAME, _questions(post), lambda question: [_market(post, question)])


def _market(post: Record, question: Record) -> Market | Skipped:
    if question["type"] not in _LISTS + _SCALES:
        return Skipped(question["type"])
    title, rules = (_branch_wording if post.get("conditional") else _wording)(post, question)
    mine, resolution = question.get("my_forecasts") or {"history": []}, question.get("resolution")
    ours, scores = last_forecast(mine), mine.get("score_data") or {}
    ranked_by = ["peer_score", "spot_peer_score"][:: -1 if question.get("default_score_type") == "spot_peer" else 1]
    market = Market(
        key=f"{post['id']}/{question['id']}",
        title=title,
        rules=rules,
        url=f"https://www.{HOST}/questions/{post['id']}/"
        + ("" if post.get("question") else f"?sub-question={question['id']}"),
        options=_options(question),
        is_open=question["status"] == "open",
        closes=latest(question.get("scheduled_close_time")),
        due=latest(question.get("scheduled_resolve_time")),
        is_hidden=question["status"] == "resolved" and not resolution,
        forecast_at=datetime.fromtimestamp(ours["start_time"], UTC) if ours else None,
        peer_score=next((scores[name] for name in ranked_by if scores.get(name) is not None), None),
    )
    if question["type"] in _LISTS:
        return market
    return replace(market, scale=_scale(question), value=None if resolution in VOID_WORDS else resolution)


def _wording(post: Record, question: Record) -> tuple[str, list[str | None]]:
    group, label = post.get("group_of_questions") or {}, question.get("label")
    title = f"{post['title']} ({label})" if group and label else question.get("title") or post["title"]
    return title, [source.get(field) for field in _RULES for source in (group, question)]


def _branch_wording(post: Record, branch: Record) -> tuple[str, list[str | None]]:
    """A branch has no rules of its own: they are those of the two questions that it joins."""
    pair = post["conditional"]
    condition, child = pair["condition"], pair["condition_child"]
    answer = next(answer for name, answer in _BRANCHES.items() if pair[name]["id"] == branch["id"])
    return f'If "{condition["title"]}" resolves {answer}: {child["title"]}', [
        f"Take it as given that the condition resolves {answer}. If it does not, this question is annulled.",
        *(child.get(field) for field in _RULES),
        f"The condition: {condition['title']}",
        *(condition.get(field) for field in _RULES),
    ]


def _scale(question: Record) -> Record:
    kind, scaling = question["type"], question["scaling"]
    low, high, step = scaling["range_min"], scaling["range_max"], None
    if kind == "discrete":
        # Metaculus gives the outer edges of the buckets, and the values are their middles.
        step = (high - low) / buckets(question)
        low, high, step = (float(f"{round(number, 12):.12g}") for number in (low + step / 2, high - step / 2, step))
    elif kind == "date":
        low, high = (datetime.fromtimestamp(end, UTC).isoformat() for end in (low, high))
    open_min, open_max = open_ends(question)
    ends = {"min": low, "max": high, "open_min": open_min, "open_max": open_max}
    steps = {"step": step, "zero_point": scaling.get("zero_point")}
    return {"kind": kind, "unit": question.get("unit") or None, "range": ends | steps}


def _options(question: Record) -> list[Option]:
    resolution = question.get("resolution")
    # The actual time is set by hand, and is often earlier than the day on which it was entered.
    settled_at = latest(question.get("actual_resolve_time"), question.get("resolution_set_time"))
    blank = Option("", None, bool(resolution), None, settled_at)
    method = question.get("default_aggregation_method") or "recency_weighted"
    community = ((question.get("aggregations") or {}).get(method) or {}).get("latest") or {}
    # Once it has resolved, the community's last word is as good as the answer, even if that is hidden.
    values = [] if question["status"] == "resolved" else community.get("forecast_values") or []
    if question["type"] in _SCALES:
        return [blank]
    if question["type"] == "binary":
        happened = {"yes": True, "no": False}.get(resolution or "")
        return yes_no(replace(blank, price=price(values[1]) if len(values) == 2 else None, happened=happened))
    # The values follow every option that the question ever had, retired ones included.
    ever = question.get("all_options_ever") or question["options"]
    prices = dict(zip(ever, values, strict=True)) if len(ever) == len(values) else {}
    has_winner = resolution in question["options"]
    return [
        replace(
            blank, label=label, price=price(prices.get(label)), happened=label == resolution if has_winner else None
        )
        for label in question["options"]
    ]
