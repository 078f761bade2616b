"""From a series' forecast to the answer of a question about it."""

from typing import NamedTuple

from delphic.domain.question import Question
from delphic.domain.series import Series
from delphic.domain.spaces import Answer
from delphic.domain.spaces.distribution import Distribution
from delphic.series.events import Event, events_of
from delphic.series.forecaster import LEAST_VALUES, Forecaster

# No history rules out a revision, a holiday or a change of regime.
_DOUBT = 0.005
_ANOTHER_UNIT = 20


class SeriesAnswer(NamedTuple):
    """`answer` holds probabilities, or quantiles. `strength` is near 1 unless the history is short for the span."""

    answer: Answer
    strength: float


def obstacle(question: Question, history: Series) -> str | None:
    """Why there can be no statistical forecast, if there cannot."""
    if len(history.days) < LEAST_VALUES:
        cut = " before as_of" if question.as_of else ""
        return f"The history has {len(history.days)} value(s){cut}, and a forecast from it needs {LEAST_VALUES}."
    if question.kind:
        if not question.due:
            return "A forecast from the history needs the question's target_date."
        low, high = question.scale.limits
        if max(history.values) < low or min(history.values) > high:
            return (
                f"All of the history lies past a closed end of the range. Its latest value is {history.values[-1]:g}."
            )
        return (
            _other_unit(list(question.scale.ends), history, "range seems") if question.scale.grid is not None else None
        )
    if not (events := events_of(question)):
        return (
            "A forecast from the history needs a target_date, and either `above` or outcomes that name values, such "
            'as "Above 4.5" or "4 to 4.5".'
        )
    if any(event.start is not None and event.start < history.days[0] for event in events.values()):
        return "The history begins after the day that `above` names."
    return _other_unit(_ends(events), history, "outcomes seem")


def _other_unit(ends: list[float], history: Series, what: str) -> str | None:
    least, most = min(history.values), max(history.values)
    too_large = (
        ends and min(ends) * max(ends) > 0 and min(map(abs, ends)) > _ANOTHER_UNIT * max(abs(least), abs(most)) > 0
    )
    if too_large or (any(ends) and max(map(abs, ends)) < least / _ANOTHER_UNIT):
        return f"The {what} to be in another unit than the history, whose latest value is {history.values[-1]:g}."
    return None


def series_answer(question: Question, history: Series) -> SeriesAnswer | None:
    """`history` must hold only what was known at `as_of`."""
    if obstacle(question, history):
        return None
    if question.kind:
        assert question.due
        scale, day = question.scale, question.due.toordinal()
        forecaster = Forecaster(history, may_be_negative=-float("inf") < scale.ends[0] < 0)
        found = forecaster.distribution(day)
        placed = Distribution(found.log_odds, scale.positions(found.values.clip(*scale.limits)))
        return SeriesAnswer(scale.answer(placed), _strength(forecaster, day))
    events = events_of(question)
    forecaster = Forecaster(history, may_be_negative=min(_ends(events), default=0) < 0)
    days = {event.day for event in events.values()}
    values = {day: forecaster.distribution(day) for day in days}
    chances = {label: _chance(event, forecaster, values[event.day]) for label, event in events.items()}
    doubt = _DOUBT * (min(1, 2 / len(chances)) if question.exclusive else 1)
    chances = {label: min(max(chance, doubt), 1 - _DOUBT) for label, chance in chances.items()}
    if question.exclusive:
        others = {label: 1 - sum(chances.values()) for label in question.outcomes if label not in chances}
        chances = {label: chance / sum((chances | others).values()) for label, chance in (chances | others).items()}
    return SeriesAnswer({label: chances[label] for label in question.outcomes}, _strength(forecaster, min(days)))


def _ends(events: dict[str, Event]) -> list[float]:
    return [end for event in events.values() for end in event.ends]


def _strength(forecaster: Forecaster, day: int) -> float:
    return min(1.0, 0.4 + forecaster.trials(day) / 10)


def _chance(event: Event, forecaster: Forecaster, values: Distribution) -> float:
    if event.start is not None:
        return forecaster.chance_of_rise(event.start, event.day)
    # A value that differs from an end only by rounding is on it.
    slack = 1e-10 * float(abs(values.quantiles([0.1, 0.9])).max()) + 1e-300
    low = event.low - slack if event.with_low else event.low + slack
    high = event.high + slack if event.with_high else event.high - slack
    return max(0.0, float(values.cdf(high) - values.cdf(low)))
