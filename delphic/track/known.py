"""What was known at one moment. This is the track record's time gate: nothing else in it reads the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from delphic.domain.forecast import ForecastFields, last_round
from delphic.domain.question import Question
from delphic.domain.resolution import Resolution
from delphic.domain.utc import is_known
from delphic.ledger import Ledger, outcomes
from delphic.track.signals import Known, Prediction, Signal, predictions, stock_signals

# Only this many of the latest resolved questions are read, which bounds the time and memory of a fit.
WINDOW = 10_000


@dataclass(frozen=True, slots=True)
class Opinions:
    """What the signals said of one question, by name."""

    said: dict[str, Prediction]
    disagreement: float
    subcategory: str | None

    @classmethod
    def of(cls, question: Question, known: Known, signals: Sequence[Signal]) -> Self:
        answers = [turn["probabilities"] for turn in last_round(list(known.panel))]
        disagreement = question.space.spread(answers) if answers else 0.0
        return cls(predictions(signals, question, known), disagreement, known.subcategory)


@dataclass(frozen=True, slots=True)
class Trial:
    """A forecast beside the results that came after it."""

    opinions: Opinions
    happened: dict[str, bool]


@dataclass(slots=True)
class Settled:
    """A question with the results known so far, and the first forecast of it by each setup."""

    key: str
    question: Question
    resolution: Resolution
    asked_at: datetime | None
    subcategory: str | None = None
    trials: dict[str, Trial] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class KnownOutcomes:
    """Settled questions in the order of their keys. Every moment from `since` to before `until` knows the same."""

    settled: list[Settled]
    since: datetime | None
    until: datetime | None

    def holds_at(self, as_of: datetime | None) -> bool:
        started = self.since is None or is_known(self.since, as_of)
        return started and (self.until is None or not is_known(self.until, as_of))


def read_known(ledger: Ledger, arm: str, as_of: datetime | None) -> KnownOutcomes:
    settled: dict[str, Settled] = {}
    changes = {as_of and outcomes.next_first_result(ledger, as_of)}
    for key, fields, stored in outcomes.latest_resolved(ledger, as_of, WINDOW):
        question = Question.model_validate(fields | {"description": ""})
        results = Resolution.model_validate(stored).results
        changes.update(result.known_at for result in results.values())
        # What was settled before it was asked is no case. This also keeps out questions asked after `as_of`.
        known = {
            label: result
            for label, result in results.items()
            if is_known(result.known_at, as_of) and not (question.as_of and is_known(result.known_at, question.as_of))
        }
        if known:
            settled[key] = Settled(key, question, Resolution(results=known), question.as_of)
    if settled:
        _add_trials(settled, ledger, arm, as_of)
    return KnownOutcomes(
        [settled[key] for key in sorted(settled)],
        since=max((moment for moment in changes if moment and is_known(moment, as_of)), default=None),
        until=min((moment for moment in changes if moment and not is_known(moment, as_of)), default=None),
    )


def _add_trials(settled: dict[str, Settled], ledger: Ledger, arm: str, as_of: datetime | None) -> None:
    # The first forecast counts, not the last: the last is made when the answer is all but known.
    for key, made_as_of, asked, forecast in outcomes.forecasts_of_resolved(ledger, arm, as_of, WINDOW):
        case = settled.get(key)
        if case is None or not (happened := case.resolution.unknown(made_as_of)):
            continue
        case.asked_at = case.asked_at or made_as_of
        case.subcategory = case.subcategory or forecast["subcategory"]
        if forecast["base_rate"] and forecast["setup"] not in case.trials:
            # A recorded forecast may lack some rows of a list.
            given = forecast["probabilities"]
            market = {label: price for label, price in (asked["market"] or {}).items() if label in given}
            labels = tuple(filter(given.__contains__, case.question.outcomes))
            question = case.question.model_copy(update={"market": market or None, "outcomes": labels})
            if happened := {label: one for label, one in happened.items() if label in given}:
                case.trials[forecast["setup"]] = Trial(_stored_opinions(question, made_as_of, forecast), happened)


def _stored_opinions(question: Question, as_of: datetime, forecast: ForecastFields) -> Opinions:
    """The stock signals are asked again, so that forecasts which were never blended count too."""
    known = Known(as_of, (), (), forecast["subcategory"], forecast["base_rate"], forecast["panel"], forecast["pooled"])
    opinions = Opinions.of(question, known, stock_signals())
    blend = forecast.get("blend")
    for one in blend["ingredients"] if blend else ():
        opinions.said.setdefault(one["name"], Prediction(one["probabilities"], one.get("strength", 1.0)))
    return opinions
