"""One question may be asked on several occasions. Each has its own key, forecasts and outcome.

The first occasion has its question's key. A question that is read from the ledger always has its occasion's.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any

import sqlalchemy as sql

from delphic.domain.fingerprint import fingerprint
from delphic.domain.question import Question
from delphic.domain.resolution import Resolution
from delphic.ledger import tables
from delphic.ledger.database import Database
from delphic.ledger.rows import LIVE, Answered, Entry, Json
from delphic.ledger.sameness import is_market, same_date, same_question


class _Filed(Question):
    _key: str

    @property
    def key(self) -> str:
        return self._key


def filed(question: Question | Json, key: str) -> Question:
    """The question under an occasion's key."""
    question = question if isinstance(question, Question) else Question.model_validate(question)
    if question.key != key:
        question = _Filed.model_construct(**dict(question))
        question._key = key
    return question


@dataclass
class Occasion:
    """`question` is as it was last asked or resolved, with every outcome and the last due date that it has had.

    `dates` are the `as_of` that were stated for it. `forecasts` are in time order, without the failed attempts.
    """

    question: Question
    dates: set[datetime] = field(default_factory=set)
    forecasts: list[Answered] = field(default_factory=list)
    resolution: Resolution | None = None
    recorded_at: datetime | None = None

    @property
    def is_settled(self) -> bool:
        return self.resolution is not None and self.resolution.settles(self.question)

    @property
    def began(self) -> datetime | None:
        return min([*self.dates, *(one.as_of for one in self.forecasts[:1])], default=None)

    @property
    def known_at(self) -> datetime | None:
        """The date that was stated for its last result."""
        results = self.resolution.results.values() if self.resolution else ()
        return max((one.known_at for one in results if not one.undated), default=None)

    def could_be(self, question: Question) -> bool:
        """Whether it is this question, and is not for other dates."""
        due = self.question.due
        other_dates = due and question.due and not same_date(due, question.due) and not is_market(question)
        return not other_dates and same_question(self.question, question)

    def must_be(self, question: Question) -> bool:
        """Given that it could be."""
        return is_market(question) or bool(self.question.due and question.due)

    def including(self, question: Question) -> Question:
        """This later wording under its key, with what only earlier ones had."""
        own, kept = self.question, dict[str, Any]()
        if lost := [label for label in own.outcomes if label not in question.outcomes]:
            kept["outcomes"] = (*question.outcomes, *lost)
        if own.due and not question.due:
            kept |= {"closes": own.closes, "target_date": own.target_date}
        return filed(question.model_copy(update=kept) if kept else question, own.key)


def read(database: Database, ids: Sequence[str]) -> defaultdict[str, list[Occasion]]:
    forecast, resolution = tables.forecasts.c, tables.resolutions.c
    by_key: dict[str, Occasion] = {}

    def take(row: Any) -> Occasion:
        question = filed(row.question, row.question_key)
        if occasion := by_key.get(row.question_key):
            occasion.question = occasion.including(question)
        else:
            occasion = by_key[row.question_key] = Occasion(question)
        occasion.dates.update([question.as_of] if question.as_of else [])
        return occasion

    for row in database.rows_among(_ATTEMPTS, forecast.question_id, ids):
        occasion = take(row)
        if row.setup is not None:
            occasion.forecasts.append(Answered(row.key, row.question_key, row.as_of, row.setup, row.made_at))
    for row in database.rows_among(_RESOLUTIONS, resolution.question_id, ids):
        occasion = take(row)
        occasion.resolution, occasion.recorded_at = Resolution.model_validate(row.resolution), row.recorded_at
    found = defaultdict(list)
    for occasion in by_key.values():
        found[occasion.question.id].append(occasion)
    return found


_ATTEMPTS = (
    sql.select(*(tables.forecasts.c[name] for name in ("question", *Answered._fields)))
    .filter_by(arm=LIVE)
    .order_by(tables.forecasts.c.as_of, tables.forecasts.c.made_at)
)
_RESOLUTIONS = sql.select(tables.resolutions).order_by(tables.resolutions.c.revision)


def file(entry: Entry, on_record: defaultdict[str, list[Occasion]]) -> str:
    """The key of the occasion that an attempt belongs to. A new one joins `on_record`."""
    question = entry.question
    siblings = on_record[question.id]
    occasion = asked_again(question, entry.as_of, siblings)
    if occasion is None:
        siblings.append(occasion := Occasion(filed(question, new_key(question, siblings))))
    occasion.question = occasion.including(question)
    return occasion.question.key


def asked_again(question: Question, as_of: datetime, siblings: Sequence[Occasion]) -> Occasion | None:
    """The occasion that a forecast updates or comes too late for. None if it opens a new one."""
    alike = [one for one in siblings if one.could_be(question)]
    if certain := [one for one in alike if one.must_be(question) or question.as_of in one.dates]:
        return certain[-1]
    # A stated as_of lies before the result, or a live forecast was under way when the result was recorded.
    settled = [one for one in alike if one.is_settled]
    if question.as_of:
        ends = [(one.known_at, one) for one in settled if one.known_at and _is_before(as_of, one.known_at)]
    else:
        ends = [(one.recorded_at, one) for one in settled if one.recorded_at and as_of < one.recorded_at]
    if ends:
        return min(ends, key=lambda pair: pair[0])[1]
    waiting = [one for one in alike if not one.is_settled and (one.question.due or as_of) >= as_of]
    return waiting[-1] if waiting else None


def new_key(question: Question, siblings: Sequence[Occasion]) -> str:
    taken = {one.question.key for one in siblings}
    keys = (fingerprint(question.key, number, length=16) if number else question.key for number in count())
    return next(key for key in keys if key not in taken)


def _is_before(one: datetime, other: datetime) -> bool:
    return one < other and not same_date(one, other)
