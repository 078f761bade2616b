"""Rows in Delphic's own format: each a question, perhaps beside its outcome."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.domain.question import YES_NO, Question
from delphic.domain.resolution import Case, Resolution
from delphic.domain.series import Series
from delphic.sources.cells import is_blank, listed, read_date, structured
from delphic.sources.dates import Dated, dates_in
from delphic.sources.fields import IGNORE, Reading
from delphic.sources.history import read_history
from delphic.sources.layout import Layout, option
from delphic.sources.quantities import quantity
from delphic.sources.questions import QUESTION, lost_date_error, lost_dates, question_in, says_as_of
from delphic.sources.rows import compact

_PRICE = "market", "market_at", "market_spread"
_SAYS_RESULT = re.compile(r"resol|settle")


@dataclass
class OwnFormat:
    """Reads rows, and keeps account of what it did not use or had to assume."""

    layout: Layout = field(default_factory=Layout)
    now: datetime = field(default_factory=utc.now)
    seen: dict[str, None] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    assumed_dates: dict[str, str] = field(default_factory=dict)
    possible_as_of: dict[str, None] = field(default_factory=dict)
    lost_prices: bool = False
    folder: Path | None = None
    """That of the file being read. Only then may a row name a CSV file."""
    _histories: dict[tuple[Path, str], Series | str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.fields = QUESTION.choosing(self.layout.columns)

    @property
    def unused(self) -> list[str]:
        return [column for column in self.seen if column not in self.used]

    def __call__(self, given: Mapping[str, Any]) -> Case:
        reading = self.fields.read(given)
        question = question_in(reading, self.fields, self._history if self.folder else None)
        outcome = _outcome(reading, question)
        if outcome is not None or self.layout.lead_days is not None:
            stated = [read_date(value, column) for column, value in reading.take_all("resolved_on")]
        else:
            stated = []
        others = dates_in({name: value for name, value in reading.unknown.items() if not isinstance(value, list)})
        if not (self.layout.sets_dates or "as_of" in self.fields.chosen):
            self._check(lost_dates(question, others, self.now), is_resolved=outcome is not None)
        resolution = None
        if outcome is not None:
            known_at = self._known_at(question, stated, others)
            resolution = read_resolution(question, outcome, known_at, reading.columns["outcome"][0][0])
        # A result may be settled long after the day that it is about, from which on it can be looked up.
        happened_at = _happened_at(question, resolution)
        result_at = min(filter(None, (max(stated, default=_end_of(question)), happened_at)), default=None)
        if self.layout.lead_days is not None and result_at is None:
            advice = f"Name its column with {option('resolved_on', 'NAME')}."
            raise InputError(f"a lead time needs the date of the result. {advice}")
        question = self.moved(question, self.layout.as_of_for(result_at))
        if resolution and question.as_of and happened_at and happened_at <= question.as_of:
            if question.kind == "date" and not stated:
                resolution = read_resolution(question, outcome, happened_at)
            elif isinstance(question.history, Series) and resolution.unknown(question.as_of):
                # Dated by its period, the value that is asked for stands in the history before it came out.
                history = question.history.known(utc.start_of(happened_at.date()))
                question = question.model_copy(update={"history": history})
        self.seen |= dict.fromkeys(reading.unused())
        self.used |= reading.used
        return Case(question, resolution)

    def moved(self, question: Question, as_of: datetime | None) -> Question:
        """The question as of another date. A dated row's figures are of its date; undated ones are the user's word."""
        if as_of is None:
            return question
        later: dict[str, Any] = {}
        if question.as_of and as_of < question.as_of:
            later = dict.fromkeys(("current_value", "usual_change"))
        if (quoted := question.market_at or question.as_of) and question.market:
            # A price that stays keeps its time, so that its age counts.
            later |= dict.fromkeys(_PRICE) if as_of < quoted else {"market_at": quoted} if as_of > quoted else {}
            self.lost_prices |= as_of < quoted
        return question.model_copy(update={"as_of": as_of, **later})

    def _history(self, name: str) -> Series:
        """Each file is read once, and its questions share one series."""
        assert self.folder
        if (place := (self.folder, name)) not in self._histories:
            try:
                self._histories[place] = read_history(name, self.folder)
            except InputError as error:
                self._histories[place] = f"history: {error}"
        if isinstance(found := self._histories[place], str):
            raise InputError(found)
        return found

    def _check(self, columns: list[str], is_resolved: bool) -> None:
        """A resolved question with no `as_of` can still serve as history."""
        for column in columns:
            if not is_resolved:
                raise lost_date_error(column)
            if says_as_of(column):
                raise lost_date_error(column, f" If it dates the outcome, pass {option('resolved_on', column)}.")
            self.possible_as_of[column] = None

    def _known_at(self, question: Question, stated: list[datetime], others: list[Dated]) -> datetime:
        """Too late a date only delays a lesson, while too early a one is look-ahead."""
        past = [
            (one.name, one.moment) for one in others if one.moment and one.moment < self.now and not one.looks_ahead
        ]
        results = {name: moment for name, moment in past if _SAYS_RESULT.search(compact(name))}
        if "resolved_on" in self.fields.chosen:
            results = {}
        if stated:
            return max([*stated, *results.values()])
        for name in results:
            raise InputError(
                f"{name[:60]!r} may date the outcome. Rename it to 'resolved_on' ({option('resolved_on', name)}), "
                f"or remove it ({option(IGNORE, name)})."
            )
        end = _end_of(question)
        if end is None or end > self.now:
            self.assumed_dates[question.id] = "now"
            return self.now
        self.assumed_dates[question.id] = "closes"
        return max([utc.known_from(end), *(moment for _, moment in past)])


def read_case(given: Mapping[str, Any], now: datetime) -> Case:
    return OwnFormat(now=now)(given)


def read_resolution(question: Question, outcome: object, known_at: datetime, column: str = "outcome") -> Resolution:
    """Like `Resolution.of`, but text may also spell a list: "A|B" is one label only if the question has it."""
    try:
        if question.kind:
            return _on_scale(question, outcome, known_at)
        if isinstance(outcome, str) and re.search(r"^[\[{]|[|;]", outcome) and not _is_label(question, outcome):
            outcome = listed(outcome, "the list")
        labels = question.outcomes
        flags = {"0", "1"} - set(labels)  # One for each label, as in a market's final prices.
        if isinstance(outcome, list) and len(outcome) == len(labels) > 1 and set(map(str, outcome)) <= flags:
            outcome = dict(zip(labels, outcome, strict=True))
        return Resolution.of(question, outcome, known_at)
    except InputError as error:
        advice = "" if compact(column) == "outcome" else f" If it holds no outcomes, pass {option(IGNORE, column)}."
        if question.outcomes == YES_NO and re.fullmatch(r"[-+]?\d[\d.,]*", str(outcome)):
            advice += " If the question asks for a number, give it the kind numeric."
        raise InputError(f"{column[:60]}: {error}{advice}") from None


def settled_outcome(reading: Reading) -> Any:
    """Until a market has resolved, a column such as `resolved_to` holds its latest price."""
    outcome = reading.take("outcome")
    if outcome is not None and compact(reading.columns["outcome"][0][0]) != "outcome":
        for flag, value in reading.unknown.items():
            if compact(flag) in ("resolved", "isresolved") and str(value).casefold() in ("true", "false", "1", "0"):
                reading.used.add(flag)
                return outcome if str(value).casefold() in ("true", "1") else None
    return outcome


def _on_scale(question: Question, outcome: object, known_at: datetime) -> Resolution:
    if isinstance(outcome, str) and outcome.startswith("{"):
        outcome = structured(outcome, "the value")
    if isinstance(outcome, Mapping) and len(outcome) == 1:
        [outcome] = outcome.values()
    value = quantity(question, outcome, "the value")
    if question.kind == "date":
        # The day on which something happened is not known before that day.
        with suppress(InputError):
            known_at = max(known_at, min(utc.known_from(value), utc.now()))
    return Resolution.of(question, value, known_at)


def _happened_at(question: Question, resolution: Resolution | None) -> datetime | None:
    """The day that is the answer, or the one whose value is."""
    if question.kind != "date":
        return question.target_date if question.kind or question.history else None
    days = [day for day in (resolution.known().values() if resolution else ()) if day not in ("below", "above")]
    return utc.end_of(utc.start_of(days[0]).date()) if days else None


def _end_of(question: Question) -> datetime | None:
    return max(filter(None, (question.closes, question.target_date)), default=None)


def _outcome(reading: Reading, question: Question) -> Any:
    outcome = settled_outcome(reading)
    return None if outcome is None or (is_blank(outcome) and not _is_label(question, outcome)) else outcome


def _is_label(question: Question, outcome: object) -> bool:
    return str(outcome).casefold() in map(str.casefold, question.outcomes)
