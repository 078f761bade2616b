"""Metaculus: reading questions, and posting forecasts."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from delphic.domain.errors import InputError, ServiceError
from delphic.domain.question import Question
from delphic.sources.markets.market import (
    MAX_PAGES,
    Entry,
    Filters,
    Market,
    Option,
    Skipped,
    each,
    latest,
    price,
    segment,
    yes_no,
)
from delphic.system.http import Record, Service, StatusError, UnreachableError, paged, reading, secret

NAME = "Metaculus"
HOST = "metaculus.com"
FILTERS: tuple[str, ...] = ("search", "closes_before", "tournament")
FLOOR = 0.001
# Our clock may run ahead of the server's, and a forecast that is overlooked would be posted again.
CLOCK_SLACK_SECONDS = 30
_RULES = "resolution_criteria", "fine_print", "description"


class Rejected(ServiceError):
    """The forecast certainly did not land, so it may be posted again."""


def read(path: list[str], hints: dict[str, str]) -> Iterable[Entry]:
    match path:
        case ["questions", number, *_] | ["c", _, number, *_] if number.isdecimal():
            if chosen := hints.get("sub-question"):
                return [look_up(f"{number}/{chosen}")]
            return _unpack(_post(number))
    raise InputError(
        "That Metaculus page is not a question. Give one like https://www.metaculus.com/questions/NUMBER/, "
        "or list a tournament's open questions by its name."
    )


def listing(filters: Filters) -> Iterable[Entry]:
    params = {"statuses": "open", "with_cp": True, "include_descriptions": True, "limit": 100}
    narrowed = params | {
        "search": filters.search,
        "tournaments": filters.tournament,
        "scheduled_close_time__lt": filters.closes_before and filters.closes_before.isoformat(),
        # A search has an order of its own, by relevance.
        "order_by": None if filters.search else "-hotness",
    }

    def fetch(offset: int | None) -> tuple[list[Record], Any]:
        # The reply's `next` is never null, so only an empty page ends the list.
        posts = _api().get("/posts/", narrowed | {"offset": offset})["results"]
        return posts, (offset or 0) + len(posts)

    return each(NAME, paged(NAME, fetch, "id", MAX_PAGES), _unpack)


def look_up(key: str) -> Market | Skipped:
    return _market(*_find(key))


def submit(question: Question, probabilities: Mapping[str, float]) -> None:
    """Post one forecast.

    After InputError or Rejected nothing was posted. After any other ServiceError, ask `has_forecast_since`.
    """
    key = _key(question)
    if probabilities.keys() != set(question.outcomes) or not all(0 <= value <= 1 for value in probabilities.values()):
        raise InputError(f"A forecast of {question.id} needs a probability for each of its outcomes.")
    try:
        with reading(NAME):
            _, asked = _find(key)
            forecast = {"question": asked["id"], **_fields(asked, probabilities)}
    except ServiceError as error:
        raise Rejected(str(error)) from None
    try:
        _api().send("POST", "/questions/forecast/", json=[forecast], repeatable=False)
    except (UnreachableError, StatusError) as error:
        if isinstance(error, StatusError) and not 400 <= error.status < 500:
            raise
        raise Rejected(str(error)) from None


def has_forecast_since(question: Question, moment: datetime) -> bool:
    """Whether this account has forecast `question` since `moment`. A reply that does not say is a ServiceError."""
    with reading(NAME):
        mine = _find(_key(question))[1]["my_forecasts"]
        forecasts = filter(None, [*mine["history"], mine.get("latest")])
        return any(forecast["start_time"] >= moment.timestamp() - CLOCK_SLACK_SECONDS for forecast in forecasts)


def within_bounds(probabilities: Mapping[str, float]) -> dict[str, float]:
    """Each at least FLOOR and all summing to 1. What the floor adds is taken from the others in proportion."""
    total = sum(probabilities.values())
    if total <= 0 or len(probabilities) * FLOOR >= 1:
        raise InputError("These probabilities cannot be fitted to the bounds of Metaculus.")
    excess = {label: max(value / total - FLOOR, 0) for label, value in probabilities.items()}
    scale = (1 - len(excess) * FLOOR) / sum(excess.values())
    return {label: round(FLOOR + value * scale, 9) for label, value in excess.items()}


def _fields(asked: Record, probabilities: Mapping[str, float]) -> Record:
    bounded = within_bounds(probabilities)
    if asked["type"] == "binary":
        return {"probability_yes": bounded["Yes"]}
    if {option.strip() for option in asked["options"]} != bounded.keys():
        raise Rejected("The question's options have changed on Metaculus. Forecast it again.")
    return {"probability_yes_per_category": {option: bounded[option.strip()] for option in asked["options"]}}


def _api() -> Service:
    token = secret("METACULUS_TOKEN", NAME)
    return Service(NAME, "https://www.metaculus.com/api", {"Authorization": f"Token {token}"})


def _post(number: str) -> Any:
    # Without with_cp the reply has neither the community's forecast nor our own.
    return _api().get(f"/posts/{segment(number)}/", {"with_cp": True})


def _key(question: Question) -> str:
    if not question.id.startswith("metaculus:"):
        raise InputError(f"{question.id} was not read from Metaculus.")
    return question.id.removeprefix("metaculus:")


def _find(key: str) -> tuple[Record, Record]:
    """A key is the post's id, for reading, and the question's, for forecasting."""
    number, _, wanted = key.partition("/")
    post = _post(number)
    for question in _questions(post):
        if str(question["id"]) == wanted:
            return post, question
    raise ServiceError(f"Metaculus post {number} has no question {wanted[:60]!r}.")


def _questions(post: Record) -> list[Record]:
    return [post["question"]] if post.get("question") else list(post["group_of_questions"]["questions"])


def _unpack(post: Record) -> Iterable[Entry]:
    if kinds := [kind for kind in ("conditional", "notebook") if post.get(kind)]:
        return [Skipped(kinds[0])]
    return each(NAME, _questions(post), lambda question: [_market(post, question)])


def _market(post: Record, question: Record) -> Market | Skipped:
    if question["type"] not in ("binary", "multiple_choice"):
        return Skipped(question["type"])
    group = post.get("group_of_questions") or {}
    label = question.get("label")
    return Market(
        key=f"{post['id']}/{question['id']}",
        title=f"{post['title']} ({label})" if group and label else question.get("title") or post["title"],
        rules=[source.get(field) for field in _RULES for source in (group, question)],
        url=f"https://www.{HOST}/questions/{post['id']}/" + (f"?sub-question={question['id']}" if group else ""),
        options=_options(question),
        is_open=question["status"] == "open",
        closes=latest(question.get("scheduled_close_time")),
    )


def _options(question: Record) -> list[Option]:
    resolution = question.get("resolution")
    if question["status"] == "resolved" and not resolution:
        raise ValueError("the question has resolved, but the outcome is shown only to accounts that forecast it")
    # The actual time is set by hand, and is often earlier than the day on which it was entered.
    settled_at = latest(question.get("actual_resolve_time"), question.get("resolution_set_time"))
    method = question.get("default_aggregation_method") or "recency_weighted"
    community = ((question.get("aggregations") or {}).get(method) or {}).get("latest") or {}
    values = community.get("forecast_values") or []
    if question["type"] == "binary":
        happened = {"yes": True, "no": False}.get(resolution or "")
        return yes_no(
            Option("", price(values[1]) if len(values) == 2 else None, bool(resolution), happened, settled_at)
        )
    # The values follow every option that the question ever had, retired ones included.
    ever = question.get("all_options_ever") or question["options"]
    prices = dict(zip(ever, values, strict=True)) if len(ever) == len(values) else {}
    return [
        Option(
            label, price(prices.get(label)), bool(resolution), label == resolution if resolution else None, settled_at
        )
        for label in question["options"]
    ]
