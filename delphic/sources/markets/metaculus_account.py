"""What a Metaculus account writes: a forecast and a private comment. Neither request is ever repeated blindly."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from delphic.domain.errors import InputError, ServiceError
from delphic.domain.question import Question
from delphic.domain.spaces import Answer
from delphic.sources.markets.market import MAX_PAGES
from delphic.sources.markets.metaculus import NAME, PAGE_SIZE, api, find, last_forecast
from delphic.sources.markets.metaculus_formats import payload
from delphic.system.http import Record, StatusError, UnreachableError, paged, reading

MAX_COMMENT_CHARS = 150_000


class Rejected(ServiceError):
    """It certainly did not land, so it may be posted again."""


@dataclass(frozen=True)
class AccountView:
    """A question as the account sees it now. `forecast_at` is when its last forecast began, in Unix seconds."""

    post: int
    asked: Record
    is_open: bool
    forecast_at: float | None
    author: int | None

    @classmethod
    def of(cls, question: Question) -> "AccountView":
        """A reply that does not say what the account has forecast is a ServiceError."""
        if not question.id.startswith("metaculus:"):
            raise InputError(f"{question.id} was not read from Metaculus.")
        with reading(NAME):
            post, asked = find(question.id.removeprefix("metaculus:"))
            ours = last_forecast(asked["my_forecasts"]) or {}
            return cls(post["id"], asked, asked["status"] == "open", ours.get("start_time"), ours.get("author_id"))

    def forecast_fields(self, question: Question, answer: Answer) -> Record:
        with reading(NAME):
            return {"question": self.asked["id"], **payload(self.asked, question, answer)}

    def has_comment(self, opening: str) -> bool:
        """Whether one of the account's comments opens so. Metaculus makes a bot's private comments public later on."""

        def fetch(private: bool, offset: int | None) -> tuple[list[Record], Any]:
            params = {"post": self.post, "author": self.author, "is_private": private, "limit": PAGE_SIZE}
            reply = api().get("/comments/", params | {"offset": offset})
            return reply["results"], reply.get("next") and (offset or 0) + len(reply["results"])

        with reading(NAME):
            return any(
                (comment["text"] or "").startswith(opening)
                for private in (True, False)
                for comment in paged(NAME, partial(fetch, private), "id", MAX_PAGES)
            )


def post_forecast(fields: Record) -> None:
    """After a ServiceError other than Rejected it may have landed, and the question's page tells."""
    _post("/questions/forecast/", [fields])


def post_comment(page: AccountView, text: str) -> None:
    """After a ServiceError other than Rejected it may have landed, and `has_comment` tells."""
    fields = {"on_post": page.post, "text": text[:MAX_COMMENT_CHARS], "is_private": True, "included_forecast": True}
    # A comment is made in one transaction, which the application's own errors undo.
    _post("/comments/create/", fields, undone=(500, 503))


def _post(path: str, body: object, undone: Collection[int] = ()) -> None:
    try:
        api().send("POST", path, json=body, repeatable=False)
    except (UnreachableError, StatusError) as error:
        if isinstance(error, StatusError) and not (400 <= error.status < 500 or error.status in undone):
            raise
        raise Rejected(str(error)) from None
