"""Base rates: one regression over all reference classes, so that a thin class leans on the wider ones around it."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from datetime import date, datetime
from itertools import chain

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.domain.forecast import BaseRate, Precedent
from delphic.domain.pooling import clipped, sigmoid
from delphic.domain.question import Question
from delphic.track.known import Settled
from delphic.track.regression import Observation, Regression
from delphic.track.traits import WIDTHS, Profile, form_of
from delphic.track.wording import Neighbours, Phrasebook, words_of

# What was asked, and the day that it settled.
_Event = tuple[str, date]

_PRECEDENTS = 5
_PRECEDENT_CHARS = 300
_LOGISTIC_VARIANCE = math.pi**2 / 3


class ReferenceClasses:
    def __init__(self, settled: list[Settled]) -> None:
        named = (case.question for case in settled if case.question.series)
        self._series = {words_of(question.question): _stated_series(question) for question in named}
        events = [_event(case) for case in settled]
        # One market asked about in five rounds is one case. The latest come first, and win ties for nearest.
        self._cases = sorted(dict(zip(events, settled, strict=True)).values(), key=_settled_on, reverse=True)
        wordings = [words_of(case.question.question) for case in self._cases]
        self._neighbours = Neighbours(wordings)
        self._phrasebook = Phrasebook(wordings)
        sourced = (case.question for case in self._cases if case.question.source)
        self._sources = {self._phrasebook.kin(words_of(one.question))[0]: one.source for one in sourced}
        profiles = [self._profile(case.question, case.asked_at, case.subcategory) for case in settled]
        self._regression = Regression(chain.from_iterable(map(_rows, settled, profiles, events)), WIDTHS, firmness=1)
        self._sizes = self._effective_sizes(dict(zip(events, profiles, strict=True)))

    def base_rate(self, question: Question, subcategory: str | None) -> BaseRate:
        profile = self._profile(question, question.as_of or utc.now(), subcategory)
        shared_shift, shared_variance = self._regression.effect(profile.shared_traits() | profile.luck())
        rates = {}
        for label, traits in profile.outcome_traits().items():
            shift, variance = self._regression.effect(traits)
            # Averaging over what the record leaves open draws the rate towards even chances (the probit approximation).
            damping = math.sqrt(1 + math.pi / 8 * (shared_variance + variance))
            rates[label] = clipped(sigmoid(_even_odds(profile) + (shared_shift + shift) / damping))
        size = self._sizes.get((profile.family, profile.template)) or self._sizes.get(profile.family, 0.0)
        return BaseRate(
            probabilities=question.space.completed(rates),
            sample_size=round(size, 1),
            nearest=[_precedent(self._cases[at]) for at in self._neighbours.nearest(profile.words, _PRECEDENTS)],
        )

    def _profile(self, question: Question, asked_at: datetime | None, subcategory: str | None) -> Profile:
        words, form = words_of(question.question), form_of(question.space)
        phrase, template = self._phrasebook.kin(words)
        # A question that names no source or series takes them from those that are worded like it.
        source = question.source or (phrase and self._sources.get(phrase, ""))
        series = _stated_series(question) or self._series.get(words) or words
        asked_on = asked_at.date() if asked_at else None
        return Profile(question, asked_on, subcategory, words, form, source, (form, phrase or source), template, series)

    def _effective_sizes(self, events: dict[_Event, Profile]) -> dict[Hashable, float]:
        """Events by family and by template. Those of one day count for less, the more that days have mattered."""
        sizes: dict[Hashable, float] = defaultdict(float)
        days = Counter(
            (one.family, group, day)
            for (_, day), one in events.items()
            for group in (one.family, (one.family, one.template))
        )
        for (family, group, _), count in days.items():
            luck = self._regression.variance("day", family)
            sizes[group] += count / (1 + (count - 1) * luck / (luck + _LOGISTIC_VARIANCE))
        return sizes


def _stated_series(question: Question) -> Hashable:
    return question.series and (question.source, question.series)


def _event(case: Settled) -> _Event:
    question = case.question
    return fingerprint(_stated_series(question) or question.question, sorted(question.outcomes)), _settled_on(case)


def _settled_on(case: Settled) -> date:
    return min(result.known_at for result in case.resolution.results.values()).date()


def _even_odds(profile: Profile) -> float:
    return -math.log(len(profile.question.outcomes) - 1) if profile.form == "which" else 0.0


def _rows(case: Settled, profile: Profile, event: _Event) -> list[Observation]:
    # The two rows of a pair such as Over and Under say the same thing.
    weight = 0.5 if profile.form == "which" and len(case.question.outcomes) == 2 else 1.0
    shared, offset = profile.shared_traits(), _even_odds(profile)
    return [
        Observation(shared | traits | profile.luck(event, result.known_at.date()), result.happened, offset, weight)
        for label, traits in profile.outcome_traits().items()
        if (result := case.resolution.results.get(label))
    ]


def _precedent(case: Settled) -> Precedent:
    question, results = case.question, case.resolution.results
    outcome = question.space.in_words(
        {label: results[label].happened for label in question.outcomes if label in results}
    )
    return Precedent(
        id=question.id,
        question=_shortened(question.question),
        outcome=_shortened(outcome),
        resolved_on=max(result.known_at for result in results.values()).date().isoformat(),
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _PRECEDENT_CHARS else text[: _PRECEDENT_CHARS - 1] + "…"
