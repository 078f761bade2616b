"""Base rates: one regression over all reference classes, so that a thin class leans on the wider ones around it."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from statistics import fmean
from typing import Any, Self

import numpy as np

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import BaseRate, Precedent
from delphic.domain.pooling import clipped, sigmoid
from delphic.domain.question import Question
from delphic.track.known import Settled
from delphic.track.regression import Coefficients, Observation, effect, fit
from delphic.track.traits import VALUES, WIDTHS, Placement, even_odds, form_of
from delphic.track.wording import Neighbours, Phrasebook, words_of

_LARGE_FAMILY = 30
_PRECEDENTS = 5
_PRECEDENT_CHARS = 300
# Least cosines. Stock phrases count for little in TF-IDF, so a family's questions can seem far apart.
_SIMILAR = 0.25
_SIMILAR_IN_A_FAMILY = 0.05
# How much of their variance the outcomes of one family and one day are taken to share.
_DAY_LUCK = 0.07
# The variance of the log odds that luck can give a whole family through one stretch of time, such as a rally.
_STRETCH_LUCK = 7.0
# A family starts as if so many stretches had come out even.
_EVEN_START = 2


@dataclass
class ReferenceClasses:
    """All fields are plain data, so that a fit can be stored.

    `sizes` counts events by family and by template. By family, `luck` is the variance that chance may have given its
    rate, and `usual` is what the particular traits of its outcomes add on average.
    """

    phrasebook: Phrasebook
    neighbours: Neighbours
    precedents: list[Precedent]
    series: dict[str, str]
    sources: dict[str, str] = field(default_factory=dict)
    values: dict[str, list[list[float]]] = field(default_factory=dict)
    sizes: dict[str, float] = field(default_factory=dict)
    luck: dict[str, float] = field(default_factory=dict)
    coefficients: Coefficients = field(default_factory=dict)
    usual: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, settled: Sequence[Settled]) -> Self:
        events = [_event(case) for case in settled]
        # One market asked about in five rounds is one case. The latest come first, and win ties for nearest.
        cases = sorted(dict(zip(events, settled, strict=True)).values(), key=_settled_on, reverse=True)
        wordings = [words_of(case.question.question) for case in cases]
        named = (case.question for case in settled if case.question.series)
        series = {_worded_series(question): _stated_series(question) for question in named}
        classes = cls(Phrasebook.of(wordings), Neighbours.of(wordings), list(map(_precedent, cases)), series)
        sourced = (case.question for case in cases if case.question.source)
        classes.sources = {classes.phrasebook.kin(words_of(one.question))[0]: one.source for one in sourced}
        placements = [classes.placement(case.question, case.asked_at, case.subcategory) for case in settled]
        classes.values = _recorded_values(placements)
        classes.sizes = _effective_sizes(dict(zip(events, zip(placements, settled, strict=True), strict=True)).values())
        classes.luck = _luck(zip(placements, settled, strict=True))
        classes._fit(zip(placements, settled, events, strict=True))
        return classes

    @classmethod
    def restored(cls, data: dict[str, Any]) -> Self:
        return cls(Phrasebook(**data.pop("phrasebook")), Neighbours(**data.pop("neighbours")), **data)

    def base_rate(self, question: Question, subcategory: str | None) -> BaseRate:
        placement = self.placement(question, question.as_of or utc.now(), subcategory)
        cases, usual = self.sizes.get(placement.family, 0.0), self.usual.get(placement.family, 0.0)
        luck = self.luck.get(placement.family, 0.0)
        rates = {}
        for label, traits in placement.particular(self._earlier_values(placement)).items():
            # Questions asked together rise and fall together. What sets them apart is soon known, but what is common
            # to them may be luck, and counts as far as it stands out from that.
            common = effect(self.coefficients, placement.common(label)) + usual
            shift = (common and common**3 / (common**2 + luck)) + effect(self.coefficients, traits) - usual
            rates[label] = clipped(sigmoid(even_odds(question.choices) + shift * cases / (cases + 1)))
        near = self.neighbours.nearest(placement.words, _least_similarity(placement))
        # One-off questions are like cases only where their words are alike.
        like = self.sizes.get(_template_of(placement), cases) if placement.template else min(cases, len(near))
        return BaseRate(
            probabilities=question.choices.ordered(question.choices.completed(rates)),
            sample_size=round(float(like), 1),
            nearest=[self.precedents[at].copy() for at in near[:_PRECEDENTS]],
        )

    def is_close_to_any(self, question: Question, others: Sequence[Question]) -> bool:
        """Whether one of these, which the fit lacks, is of the question's series or would be among its precedents."""
        placement = self.placement(question, None, None)
        nearest = np.sort(self.neighbours.similarities(placement.words))[-_PRECEDENTS:]
        # The latest wins a tie, and the two ways to a similarity round differently.
        least = max(_least_similarity(placement), nearest[0] if len(nearest) == _PRECEDENTS else 0) - 1e-9
        return any(
            other.series == placement.series or self.neighbours.similarity(placement.words, other.words) >= least
            for other in (self.placement(one, None, None) for one in others)
        )

    def placement(self, question: Question, asked_at: datetime | None, subcategory: str | None) -> Placement:
        words, form = words_of(question.question), form_of(question.choices)
        phrase, template = self.phrasebook.kin(words)
        # A question that names no source or series takes them from those that are worded like it.
        source = question.source or (phrase and self.sources.get(phrase, ""))
        series = _stated_series(question) or self.series.get(worded := _worded_series(question), worded)
        asked_on, family = asked_at.date() if asked_at else None, f"{form}: {phrase or source}"
        return Placement(question, asked_on, subcategory, words, form, source, family, template, series)

    def kind(self, question: Question) -> str:
        """The kind of work that it is: its family if that is large, or else the other questions of its source."""
        placement = self.placement(question, None, None)
        is_large = self.sizes.get(placement.family, 0) >= _LARGE_FAMILY
        return placement.family if is_large else f"{placement.form}: {placement.source}"

    def _earlier_values(self, placement: Placement) -> list[float]:
        recorded = self.values.get(placement.series, [])
        before = bisect_left(recorded, [placement.asked_on.toordinal()]) if placement.asked_on else 0
        return [value for _, value in recorded[max(0, before - VALUES) : before]]

    def _fit(self, cases: Iterable[tuple[Placement, Settled, str]]) -> None:
        rows, particulars = [], defaultdict(list)
        for placement, case, event in cases:
            # The two rows of a pair such as Over and Under say the same thing.
            weight = 0.5 if placement.form == "which" and len(placement.labels) == 2 else 1.0
            for label, traits in placement.particular(self._earlier_values(placement)).items():
                if result := case.resolution.results.get(label):
                    every = placement.common(label) | traits | placement.luck(event, result.known_at.date())
                    rows.append(Observation(every, bool(result.happened), even_odds(case.question.choices), weight))
                    particulars[placement.family].append(traits)
        self.coefficients = fit(rows, WIDTHS, refits=2)
        self.usual = {
            family: fmean(effect(self.coefficients, traits) for traits in some) for family, some in particulars.items()
        }
        # The luck of past events tells nothing of new ones.
        self.coefficients = {key: one for key, one in self.coefficients.items() if not key.startswith(("event", "day"))}


def _recorded_values(placements: Iterable[Placement]) -> dict[str, list[list[float]]]:
    """The day and the current value of each occasion, by series."""
    values: dict[str, dict[int, float]] = defaultdict(dict)
    for one in placements:
        if one.asked_on and one.question.current_value is not None:
            values[one.series][one.asked_on.toordinal()] = one.question.current_value
    return {series: sorted([day, value] for day, value in by_day.items()) for series, by_day in values.items()}


def _effective_sizes(events: Iterable[tuple[Placement, Settled]]) -> dict[str, float]:
    """Events by family and by template. Those of one day count for less."""
    sizes: dict[str, float] = defaultdict(float)
    days = Counter((group, _settled_on(case)) for one, case in events for group in (one.family, _template_of(one)))
    for (group, _), count in days.items():
        sizes[group] += count / (1 + (count - 1) * _DAY_LUCK)
    return dict(sizes)


def _luck(cases: Iterable[tuple[Placement, Settled]]) -> dict[str, float]:
    """Luck evens out over stretches of time: as many as a family's typical outcomes would fit end to end."""
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    # One-off questions share little but the day on which they settle, which the regression allows for.
    for placement, case in (pair for pair in cases if pair[0].template):
        for result in filter(None, map(case.resolution.results.get, placement.labels)):
            start = placement.asked_on or result.known_at.date()
            spans[placement.family].append((start.toordinal(), result.known_at.toordinal() + 1))
    luck = {}
    for family, some in spans.items():
        starts, ends = zip(*some, strict=True)
        stretches = min(len(set(ends)), (max(ends) - min(starts)) / max(1, fmean(ends) - fmean(starts)))
        # Outcomes that each have a stretch to themselves share none.
        luck[family] = _STRETCH_LUCK / (_EVEN_START + stretches) * (1 - stretches / (len(some) + 1)) ** 2
    return luck


def _least_similarity(placement: Placement) -> float:
    return _SIMILAR_IN_A_FAMILY if placement.template else _SIMILAR


def _template_of(placement: Placement) -> str:
    return f"{placement.family} / {placement.template}"


def _stated_series(question: Question) -> str:
    return question.series and f"{question.source}/{question.series}"


def _worded_series(question: Question) -> str:
    return fingerprint(words_of(question.question), length=12)


def _event(case: Settled) -> str:
    """What was asked, and the day that it settled."""
    question = case.question
    return fingerprint(_stated_series(question) or question.question, sorted(question.outcomes), _settled_on(case))


def _settled_on(case: Settled) -> date:
    return min(result.known_at for result in case.resolution.results.values()).date()


def _precedent(case: Settled) -> Precedent:
    question, results = case.question, case.resolution.results
    happened = {label: bool(results[label].happened) for label in question.outcomes if label in results}
    return Precedent(
        id=question.id,
        question=_shortened(question.question),
        outcome=_shortened(question.choices.in_words(happened)),
        resolved_on=max(result.known_at for result in results.values()).date().isoformat(),
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _PRECEDENT_CHARS else text[: _PRECEDENT_CHARS - 1] + "…"
