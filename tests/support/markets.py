"""Reading the stand-in markets in a few words."""

from datetime import UTC, datetime

import pytest

from delphic.sources.markets import VENUES, look_up, read_market

SETTLED = datetime(2026, 3, 1, 15, tzinfo=UTC)
every_venue = pytest.mark.parametrize("venue", VENUES)


def ask(market):
    [case] = read_market(market.url).cases
    return case.question


def untimed(question):
    return question.model_copy(update={"market_at": None})


def without(*fields):
    return lambda record: {name: value for name, value in record.items() if name not in fields}


def titles(dataset):
    return [case.question.question for case in dataset.cases]


def fetch_resolution(question):
    return look_up(question).resolution(question)
