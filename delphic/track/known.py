"""What was known at one moment. This is the track record's time gate: nothing else in it reads the ledger."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Self

from delphic.domain.forecast import ForecastFields, answer_of, last_round
from delphic.domain.question import Question
from delphic.domain.resolution import Resolution, Result
from delphic.domain.spaces import Answer
from delphic.domain.utc import is_known
from delphic.ledger import LIVE, Ledger, outcomes
from delphic.track.signals import Known, Panel, Prediction, Price, Prior, Signal, predictions

# Only this many of the latest resolved questions are read, which bounds the time and memory of a fit.
WINDOW = 10_000
_ASKED_AGAIN = Prior(), Price(), Panel()


@dataclass(frozen=True, slots=True)
class Opinions:
    """What the signals said of a question, by name, and the last answer of each agent."""

    question: Question
    as_of: datetime
    said: dict[str, Prediction]
    answers: list[Answer]
    subcategory: str | None
    researched: bool

    @classmethod
    def of(cls, question: Question, known: Known, signals: Sequence[Signal]) -> Self:
        answers = [answer_of(turn) for turn in last_round(list(known.panel))]
        said = predictions(signals, question, known)
        return cls(question, known.as_of, said, answers, known.subcategory, known.researched)


@dataclass(frozen=True, slots=True)
class Trial:
    """A forecast beside the results that came after it."""

    opinions: Opinions
    results: dict[str, Result]


@dataclass(slots=True)
class Settled:
    """A question with the results known so far, and the first forecast of it by each setup."""

    key: str
    question: Question
    resolution: Resolution
    asked_at: datetime | None
    subcategory: str | None = None
    trials: dict[str, Trial] = field(default_factory=dict)


@dataclass(frozen=True)
class Span:
    """Every moment from `since` to before `until` knows the same outcomes."""

    since: datetime | None
    until: datetime | None

    def holds_at(self, as_of: datetime | None) -> bool:
        started = self.since is None or is_known(self.since, as_of)
        return started and (self.until is None or not is_known(self.until, as_of))


class KnownOutcomes(NamedTuple):
    """Settled questions in the order of their keys."""

    settled: list[Settled]
    span: Span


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
    span = Span(
        since=max((moment for moment in changes if moment and is_known(moment, as_of)), default=None),
        until=min((moment for moment in changes if moment and not is_known(moment, as_of)), default=None),
    )
    return KnownOutcomes([settled[key] for key in sorted(settled)], span)


def _add_trials(settled: dict[str, Settled], ledger: Ledger, arm: str, as_of: datetime | None) -> None:
    # The first forecast counts, not the last: the last is made when the answer is all but known.
    for key, made_as_of, made_at, asked, forecast in outcomes.forecasts_of_resolved(ledger, arm, as_of, WINDOW):
        case = settled.get(key)
        if case is None or not case.resolution.unknown(made_as_of):
            continue
        case.asked_at = case.asked_at or made_as_of
        case.subcategory = case.subcategory or forecast["subcategory"]
        if forecast["setup"] in case.trials or not (forecast["base_rate"] or forecast["blend"]):
            continue
        question = _as_forecast(asked, forecast)
        resolution = case.resolution.narrowed(question)
        if foreseen := resolution.foreseen(question, made_as_of, made_at if arm == LIVE else None):
            results = {label: resolution.results[label] for label in foreseen}
            case.trials[forecast["setup"]] = Trial(_stored_opinions(question, made_as_of, forecast), results)


def _as_forecast(asked: dict[str, Any], forecast: ForecastFields) -> Question:
    """The question with the outcomes that were answered. A recorded forecast may lack some rows of a list."""
    question = Question.model_validate(asked | {"description": ""})
    if (given := forecast["probabilities"]) and len(given) < len(question.outcomes):
        return question.model_copy(update={"outcomes": tuple(filter(given.__contains__, question.outcomes))})
    return question


def _stored_opinions(question: Question, as_of: datetime, forecast: ForecastFields) -> Opinions:
    """What a forecast holds anyway is weighed afresh, so that it counts even if it was never blended."""
    known = Known(
        as_of,
        subcategory=forecast["subcategory"],
        base_rate=forecast["base_rate"],
        panel=forecast["panel"],
        pooled=forecast["pooled"],
        researched=bool(forecast["sources"]),
    )
    opinions = Opinions.of(question, known, _ASKED_AGAIN)
    for one in forecast["blend"]["ingredients"] if forecast["blend"] else ():
        opinions.said.setdefault(one["name"], Prediction(answer_of(one), one.get("strength", 1.0)))
    return opinions
