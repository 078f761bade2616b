"""A ForecastBench round is live until its due date ends."""

from dataclasses import replace

from delphic.domain.resolution import Case
from delphic.domain.utc import now
from delphic.sources.dataset import Dataset


def live_if_due(dataset: Dataset) -> Dataset:
    """With no `as_of` while the round is open, so that today's news, series and prices count. All else is unchanged."""
    today = now().date()
    if dataset.format != "forecastbench":
        return dataset
    cases = [
        Case(case.question.model_copy(update={"as_of": None}))
        if case.question.as_of and case.question.as_of.date() >= today and case.resolution is None
        else case
        for case in dataset.cases
    ]
    return replace(dataset, cases=cases)
