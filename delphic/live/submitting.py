"""Handing forecasts in: to Metaculus with a comment, neither ever twice, or to a benchmark.

A request that writes is noted in the ledger before it is sent. If its reply is lost, Metaculus is asked what landed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from delphic.domain import utc
from delphic.domain.errors import InputError, ServiceError
from delphic.domain.forecast import answer_of, model_labels
from delphic.domain.question import Question
from delphic.domain.spaces import Answer
from delphic.ledger import LIVE, Entry, Ledger
from delphic.live.comments import comment_on, opening
from delphic.models.specs import EMBEDDED
from delphic.runtime.workspace import Workspace
from delphic.sources.markets import venue_of
from delphic.sources.markets.metaculus_account import AccountView, Rejected, post_comment, post_forecast
from delphic.system import pacing
from delphic.system.http import StatusError

# A request whose reply was lost may still be at work on the server for this long.
SETTLING = timedelta(seconds=30)
_COMMENT_IS_OWED_FOR = timedelta(days=14)


class TooLateError(ServiceError):
    """The question closed before its forecast was posted."""


class PostedElsewhereError(ServiceError):
    """The account has a forecast of the question, and none was sent from this ledger."""


def submit(question_id: str, model: str | None = None, *, again: bool = False) -> bool:
    """Post the question's newest live forecast and its comment. False if both had been posted before.

    A forecast that the account made from another data folder is replaced only with `again`.
    """
    workspace = Workspace.current()
    entries = list(workspace.ledger.entries(arm=workspace.arm, question_id=question_id))
    live = [entry for entry in entries if entry.forecast and entry.question.as_of is None]
    entry = max(live, key=lambda entry: entry.as_of, default=None)
    if entry is None or entry.forecast is None:
        raise InputError(f"No live forecast has the id {question_id!r}. `delphic history` lists them.")
    if venue_of(entry.question) != "metaculus":
        raise InputError(f"{question_id} is not a Metaculus question, and only those can be submitted.")
    if model != EMBEDDED and EMBEDDED in model_labels(entry.forecast):
        raise InputError(
            f"Its forecast is the embedded model's, which has no measured skill. To post it, pass --model {EMBEDDED}"
        )
    submission = Submission(workspace.ledger, entry)
    is_ours = again or workspace.ledger.notes("submission", keys=[one.key for one in entries])
    submission.complete(unless_forecast_after=None if is_ours else utc.BEGINNING)
    if not submission.posted:
        raise PostedElsewhereError("the account has already forecast it. To post this forecast too, pass --again")
    return submission.sent_anything


def owed_comments(ledger: Ledger) -> list[Entry]:
    """The forecasts that are, or may be, on Metaculus without their comment."""
    return list(ledger.entries_by_key(ledger.note("submissions", "unfinished") or []).values())


def is_posted(ledger: Ledger, entry: Entry) -> bool:
    return bool((ledger.note("submission", entry.key) or {}).get("posted"))


@dataclass
class Submission:
    """One forecast on its way to Metaculus.

    Its note has `at`, the time of the last request; `after`, the start of the account's forecast before this one;
    `in_doubt`, whether that request may have landed; and `posted` and `commented`.
    """

    ledger: Ledger
    entry: Entry
    sent_anything: bool = False
    _note: dict[str, Any] = field(default_factory=dict)

    @property
    def posted(self) -> bool:
        return bool(self._note.get("posted"))

    @property
    def commented(self) -> bool:
        return bool(self._note.get("commented"))

    def complete(self, *, may_forecast: bool = True, unless_forecast_after: datetime | None = None) -> None:
        """Send whichever of the forecast and the comment has not landed.

        The forecast is held back without `may_forecast`, or if the account has a later one than the given time.
        """
        with self.ledger.lock("submit"):
            self._note = self.ledger.note("submission", self.entry.key) or {}
            try:
                if not self.commented:
                    self._send(may_forecast, unless_forecast_after)
            finally:
                self._list_as_unfinished(self._is_unfinished())

    def _send(self, may_forecast: bool, unless_forecast_after: datetime | None) -> None:
        self._let_settle()
        page = AccountView.of(self.entry.question)
        if self._note and not self.posted:
            self._save(posted=self._has_landed(page), in_doubt=False)
        if self.posted and self._has_comment(page):
            self._save(commented=True, in_doubt=False)
            return
        if not self.posted:
            limit = unless_forecast_after
            is_overtaken = limit and page.forecast_at and datetime.fromtimestamp(page.forecast_at, UTC) > limit
            if is_overtaken or not may_forecast:
                return
            self._post_forecast(page)
        assert self.entry.forecast is not None
        text = comment_on(self.entry.question, self.entry.forecast)
        self._request("commented", lambda: post_comment(page, text))

    def _post_forecast(self, page: AccountView) -> None:
        if not page.is_open:
            raise TooLateError("It closed before its forecast could be posted.")
        assert self.entry.forecast is not None
        fields = page.forecast_fields(self.entry.question, answer_of(self.entry.forecast))
        self._note |= {"posted": False, "after": page.forecast_at or 0}
        self._request("posted", lambda: post_forecast(fields))

    def _request(self, done: str, send: Callable[[], None]) -> None:
        self._list_as_unfinished(True)
        self._save(at=utc.now().isoformat(), in_doubt=True)
        try:
            send()
        except Rejected:
            self._save(in_doubt=False)
            raise
        except ServiceError:
            self._save(at=utc.now().isoformat())
            raise
        self.sent_anything = True
        self._save(**{done: True}, in_doubt=False)

    def _let_settle(self) -> None:
        if self._note.get("in_doubt"):
            pacing.clock.sleep(max(min(SETTLING - utc.since(self._note["at"]), SETTLING).total_seconds(), 0))

    def _has_landed(self, page: AccountView) -> bool:
        """A note from before there were comments has only the time, by our own clock."""
        after: float = self._note.get("after", (datetime.fromisoformat(self._note["at"]) - SETTLING).timestamp())
        return bool(self._note.get("in_doubt", True)) and (page.forecast_at or 0) > after

    def _has_comment(self, page: AccountView) -> bool:
        """Asked even when the note is sure, because a data folder may come back from an older copy."""
        assert self.entry.forecast is not None
        try:
            return page.has_comment(opening(self.entry.forecast))
        except StatusError as error:
            if self._note.get("in_doubt") or error.status not in (403, 404):
                raise
            return False

    def _is_unfinished(self) -> bool:
        may_be_posted = self.posted or self._note.get("in_doubt", False)
        return may_be_posted and not self.commented and utc.now() - self.entry.as_of < _COMMENT_IS_OWED_FOR

    def _save(self, **changes: object) -> None:
        self._note |= changes
        self.ledger.save_notes("submission", {self.entry.key: self._note})

    def _list_as_unfinished(self, unfinished: bool) -> None:
        """A short list of their own, so that a tick need not read the note of every forecast."""
        listed = set(self.ledger.note("submissions", "unfinished") or [])
        if unfinished != (self.entry.key in listed):
            self.ledger.save_notes("submissions", {"unfinished": sorted(listed ^ {self.entry.key})})


def latest_answers(workspace: Workspace, questions: Sequence[Question]) -> dict[str, Answer]:
    """By question id, for those that have a forecast."""
    if workspace.arm != LIVE:
        made = {one.question.key: one.forecast for one in workspace.ledger.entries(arm=workspace.arm) if one.forecast}
        return {question.id: answer_of(made[question.key]) for question in questions if question.key in made}
    entries = zip(questions, workspace.ledger.latest_forecasts(questions), strict=True)
    return {question.id: answer_of(entry.forecast) for question, entry in entries if entry and entry.forecast}
