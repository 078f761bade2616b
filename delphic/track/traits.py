"""The traits by which questions are alike. None names a source or a template: the record says which matter where."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date
from typing import Literal

from delphic.domain.question import Question
from delphic.domain.spaces import Choices, OneOf, Pair
from delphic.track.regression import Traits
from delphic.track.wording import Words

# How far each kind of trait is expected to move the log odds, until a family's own outcomes say otherwise.
WIDTHS = {
    "form": 0.7,
    "source": 0.3,
    "category": 0.3,
    "subcategory": 0.3,
    "family": 1.0,
    "template": 0.5,
    "series": 0.7,
    "word": 2.0,
    "magnitude": 0.7,
    "length": 0.5,
    "label": 0.5,
    "rank": 0.3,
    "horizon": 0.2,
    "season": 0.5,
    "series season": 0.5,
    # Luck that several outcomes share. Fitting it keeps one stormy day from passing for fifty independent cases.
    "event": 0.7,
    "day": 0.5,
    "drift": 0.7,
    "series drift": 0.7,
}
_DRIFT_DAYS = 30
_DRIFT_MONTHS = 13

# Yes or no, perhaps at several dates; one of several labels; any number of several labels.
Form = Literal["whether", "which", "which ones"]


@dataclass(frozen=True, slots=True)
class Profile:
    """A question placed among its kin."""

    question: Question
    asked_on: date | None
    subcategory: str | None
    words: Words
    form: Form
    source: str
    family: Hashable
    template: str
    series: Hashable

    def shared_traits(self) -> Traits:
        if self.form == "which":
            return {}  # Whatever lifts every outcome of an exclusive list lifts none.
        question, family = self.question, self.family
        traits: Traits = {
            ("form", "", self.form): 1,
            ("family", "", family): 1,
            ("series", family, self.series): 1,
        }
        if self.template:
            traits["template", family, self.template] = 1
        if self.source:
            traits["source", self.form, self.source] = 1
        if self.subcategory:
            traits["category", self.form, self.subcategory.partition("/")[0]] = 1
            traits["subcategory", self.form, self.subcategory] = 1
        if (value := question.current_value) is not None:
            magnitude = (value > 0, round(math.log(abs(value)))) if value else 0
            traits["magnitude", family, (self.template, magnitude)] = 1
        if self.form == "which ones":
            traits["length", "", ""] = math.log(len(question.outcomes))
        # The template already stands for its own words.
        stock = set(self.template.split())
        share = 1 / math.sqrt(len(set(self.words)) or 1)
        return traits | {("word", self.form, word): share for word in self.words if word not in stock}

    def outcome_traits(self) -> dict[str, Traits]:
        """Traits by label. Of Yes and No, only Yes has any."""
        question = self.question
        closes = question.closes and question.closes.date()
        if self.form == "whether":
            return {label: self._timing(_as_date(label) or closes) for label in question.space.scored}
        timing = {} if self.form == "which" else self._timing(closes)
        last = max(1, len(question.outcomes) - 1)
        return {
            label: timing
            | {("label", group, label.casefold()): 1 for group in (self.form, self.family, self.series)}
            | {("rank", self.family, ""): 2 * position / last - 1}
            for position, label in enumerate(question.outcomes)
        }

    def luck(self, event: Hashable = None, day: date | None = None) -> Traits:
        """What an outcome settled on `day` shares with others by chance. A new question's luck is not on record."""
        if self.form == "which":
            return {}
        traits: Traits = {("event", self.family, event): 1, ("day", self.family, day): 1}
        # Outcomes that were open through the same months rode the same rally or slump.
        months = _months_open(self.asked_on or day, day) if day else {0: 1.0}
        for month, share in months.items():
            traits["drift", self.family, month] = share
            traits["series drift", self.family, (self.series, month)] = share
        return traits

    def _timing(self, due: date | None) -> Traits:
        if due is None or self.asked_on is None:
            return {}
        days = max(0, (due - self.asked_on).days)
        traits: Traits = {("horizon", self.family, self.template): math.log((1 + days) / 30) / 1.5}
        # A seasonal quantity rises or falls by how far the year turns between asking and answer.
        start, end = (2 * math.pi * day.toordinal() / 365.25 for day in (self.asked_on, due))
        for name, wave in ("sine", math.sin), ("cosine", math.cos):
            turn = wave(end) - wave(start)
            traits["season", self.family, name] = turn
            traits["series season", self.family, (self.series, name)] = turn
        return traits


def form_of(space: Choices) -> Form:
    if isinstance(space, OneOf):
        return "whether" if is_yes_no(space) else "which"
    return "whether" if len(space.labels) == 1 or all(map(_as_date, space.labels)) else "which ones"


def is_yes_no(space: Choices) -> bool:
    return isinstance(space, Pair) and space.asked.casefold() == "yes"


def _months_open(start: date, end: date) -> dict[int, float]:
    """The days of each month from `start` to `end`, scaled to a vector of length 1."""
    last = end.toordinal()
    first = max(start.toordinal(), last - _DRIFT_DAYS * _DRIFT_MONTHS)
    days = {
        month: min(last + 1, (month + 1) * _DRIFT_DAYS) - max(first, month * _DRIFT_DAYS)
        for month in range(first // _DRIFT_DAYS, last // _DRIFT_DAYS + 1)
    }
    length = math.hypot(*days.values()) or 1
    return {month: count / length for month, count in days.items()}


def _as_date(label: str) -> date | None:
    try:
        return date.fromisoformat(label) if len(label) == len("2026-03-01") else None
    except ValueError:
        return None
