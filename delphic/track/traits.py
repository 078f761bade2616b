"""The traits by which questions are alike. None names a source or a template: the record says which matter where."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Literal

from delphic.domain.question import Question
from delphic.domain.spaces import Choices, OneOf, Pair
from delphic.track.regression import Traits
from delphic.track.wording import Words

# How far each kind of trait is expected to move the log odds, until a family's own outcomes say otherwise.
WIDTHS = {
    # Common to the questions of a family that are asked together.
    "form": 1.0,
    "source": 0.3,
    "family": 1.0,
    "template": 0.3,
    "horizon": 0.2,
    "season": 0.5,
    "length": 0.5,
    # Particular to one question.
    "category": 0.3,
    "subcategory": 0.3,
    "series": 0.7,
    "series season": 0.5,
    "word": 2.0,
    "magnitude": 0.5,
    "unchanged": 0.7,
    "trend": 0.5,
    "height": 0.2,
    "label": 0.5,
    "rank": 0.3,
    # Luck that several outcomes share. Fitting it keeps one stormy day from passing for fifty independent cases.
    "event": 0.5,
    "day": 0.5,
}
# So many of a series' earlier values are read.
VALUES = 8

# Yes or no, perhaps at several dates; one of several labels; any number of several labels.
Form = Literal["whether", "which", "which ones"]


@dataclass(frozen=True, slots=True)
class Placement:
    """A question placed among its kin. `template` is empty for a one-off, whose family is its source's one-offs."""

    question: Question
    asked_on: date | None
    subcategory: str | None
    words: Words
    form: Form
    source: str
    family: str
    template: str
    series: str

    @property
    def labels(self) -> tuple[str, ...]:
        """Those that have traits. Of Yes and No, only Yes has."""
        return self.question.choices.scored if self.form == "whether" else self.question.outcomes

    def common(self, label: str) -> Traits:
        """What an outcome shares with those of the family that were asked beside it."""
        if self.form == "which":
            return {}  # Whatever lifts every outcome of an exclusive list lifts none.
        traits: Traits = {("form", "", self.form): 1, ("family", "", self.family): 1}
        if self.template:
            traits["template", self.family, self.template] = 1
        if self.source:
            traits["source", self.form, self.source] = 1
        if self.form == "which ones":
            traits["length", "", ""] = math.log(len(self.question.outcomes))
        if (span := horizon(self.question, label, self.asked_on)) is not None:
            traits["horizon", self.family, self.template] = span
        return traits | {("season", self.family, wave): turn for wave, turn in self._turn_of_year(label).items()}

    def particular(self, earlier_values: Sequence[float]) -> dict[str, Traits]:
        """What sets each outcome apart from those, by label."""
        shared = {} if self.form == "which" else self._subject() | self._values(earlier_values)
        by_label = {}
        for position, label in enumerate(self.labels):
            turns = {} if self.form == "which" else self._turn_of_year(label)
            traits = {("series season", self.family, f"{self.series} {wave}"): turn for wave, turn in turns.items()}
            if self.form != "whether":
                traits |= {("label", group, label.casefold()): 1 for group in (self.form, self.family, self.series)}
                traits["rank", self.family, ""] = 2 * position / max(1, len(self.labels) - 1) - 1
            by_label[label] = shared | traits
        return by_label

    def luck(self, event: str, day: date) -> Traits:
        """What an outcome settled on `day` shares with others by chance. A new question's luck is not on record."""
        return {} if self.form == "which" else {("event", self.family, event): 1, ("day", self.family, str(day)): 1}

    def _subject(self) -> Traits:
        traits: Traits = {("series", self.family, self.series): 1}
        if self.subcategory:
            traits["category", self.form, self.subcategory.partition("/")[0]] = 1
            traits["subcategory", self.form, self.subcategory] = 1
        # The template already stands for its own words.
        stock = set(self.template.split())
        share = 1 / math.sqrt(len(set(self.words)) or 1)
        return traits | {("word", self.family, word): share for word in self.words if word not in stock}

    def _values(self, earlier: Sequence[float]) -> Traits:
        """The size of the current value, and how the series came to it. Few earlier values count for little."""
        if (value := self.question.current_value) is None:
            return {}
        magnitude = f"{value > 0} {round(math.log(abs(value)))}" if value else "0"
        traits: Traits = {("magnitude", self.family, f"{self.template} {magnitude}"): 1}
        if earlier:
            steps = [(new > old) - (new < old) for old, new in pairwise([*earlier, value])]
            count = len(steps) + 1
            traits["unchanged", self.family, ""] = steps.count(0) / count
            # Cubed, so that only a steady rise or fall counts.
            traits["trend", self.family, ""] = (sum(steps) / count) ** 3
            traits["height", self.family, ""] = sum((value > old) - (value < old) for old in earlier) / count
        return traits

    def _turn_of_year(self, label: str) -> dict[str, float]:
        """A seasonal quantity rises or falls by how far the year turns between asking and answer."""
        if (due := _due(self.question, label)) is None or self.asked_on is None:
            return {}
        start, end = (2 * math.pi * day.toordinal() / 365.25 for day in (self.asked_on, due))
        return {"sine": math.sin(end) - math.sin(start), "cosine": math.cos(end) - math.cos(start)}


def horizon(question: Question, label: str, asked_on: date | None) -> float | None:
    """The time until an outcome is due, on a log scale: about -1 for a week, 0 for a month and 1 for five months."""
    if (due := _due(question, label)) is None or asked_on is None:
        return None
    return math.log((1 + max(0, (due - asked_on).days)) / 30) / 1.5


def form_of(space: Choices) -> Form:
    if isinstance(space, OneOf):
        return "whether" if isinstance(space, Pair) and space.asked.casefold() == "yes" else "which"
    return "whether" if len(space.labels) == 1 or all(map(_as_date, space.labels)) else "which ones"


def even_odds(space: Choices) -> float:
    """The log odds of each outcome when nothing is known."""
    return -math.log(len(space.labels) - 1) if isinstance(space, OneOf) else 0.0


def _due(question: Question, label: str) -> date | None:
    return _as_date(label) or (question.due and question.due.date())


def _as_date(label: str) -> date | None:
    try:
        return date.fromisoformat(label) if len(label) == len("2026-03-01") else None
    except ValueError:
        return None
