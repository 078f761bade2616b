import math
from datetime import UTC, date, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve

from delphic import ForecastError, InputError, Question, Resolution
from delphic.domain.pooling import POOLS, confidence_pool
from delphic.domain.scoring import ece, reliability, summarise
from delphic.domain.utc import end_of, start_of

probability = st.floats(0, 1)
YES_NO = Question(question="?").space


def test_the_confidence_pool_weighs_each_logit_by_its_size():
    sure, unsure = math.log(9), math.log(2 / 3)
    assert confidence_pool([0.9, 0.4]) == pytest.approx(1 / (1 + math.exp(-(sure**2 - unsure**2) / (sure - unsure))))
    assert confidence_pool([0.5, 0.5]) == 0.5


@given(st.lists(probability, min_size=1, max_size=9), st.sampled_from(list(POOLS)))
def test_a_pool_lies_among_its_answers_and_treats_yes_and_no_alike(answers, method):
    pooled = YES_NO.pool([YES_NO.either(answer) for answer in answers], method)
    mirrored = YES_NO.pool([YES_NO.either(1 - answer) for answer in reversed(answers)], method)
    assert min(answers) - 2e-4 <= pooled["Yes"] <= max(answers) + 2e-4 and 0 < pooled["Yes"] < 1
    assert pooled["Yes"] == pytest.approx(mirrored["No"], abs=1e-6)


@given(
    st.lists(st.tuples(st.integers(1, 99), st.booleans()), min_size=2).filter(
        lambda rows: len({y for _, y in rows}) == 2
    )
)
def test_scores_agree_with_scikit_learn(rows):
    given_yes, happened = [percent / 100 for percent, _ in rows], [y for _, y in rows]
    ours = summarise(
        [YES_NO.score(YES_NO.either(p), {"Yes": y, "No": not y}) for p, y in zip(given_yes, happened, strict=True)]
    )
    assert ours["brier"] == pytest.approx(metrics.brier_score_loss(happened, given_yes))
    assert ours["log_score"] == pytest.approx(metrics.log_loss(happened, given_yes))
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(happened, given_yes))
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(happened, [p > 0.5 for p in given_yes]))
    # scikit-learn closes its bins on the right, so compare away from the edges.
    shifted = [p + 0.001 for p in given_yes]
    observed, predicted = calibration_curve(happened, shifted, n_bins=10)
    bins = reliability(list(zip(shifted, happened, strict=True)))
    assert [one["observed"] for one in bins] == pytest.approx(observed)
    assert [one["predicted"] for one in bins] == pytest.approx(predicted)


def test_scores_of_lists():
    twenty = Question(question="?", outcomes=list(map(str, range(20))))
    uniform = twenty.space.score(
        dict.fromkeys(twenty.outcomes, 0.05), {label: label == "3" for label in twenty.outcomes}
    )
    assert (uniform.brier, uniform.log_score) == pytest.approx((0.0475, math.log(20)))
    ladder = Question(question="?", outcomes=["a", "b", "c"], exclusive=False)
    partial = ladder.space.score({"a": 0.9, "b": 0.6, "c": 0.5}, {"a": True, "b": False})
    assert (partial.brier, partial.accuracy) == pytest.approx((0.185, 0.5))
    assert ece([(0.1, False), (0.19, False), (1.0, True), (0.9, False)]) == pytest.approx((0.29 + 0.9) / 4)


@given(st.dates(date(1950, 1, 1), date(2150, 1, 1)), st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]))
def test_a_day_starts_a_forecast_and_ends_a_fact_however_it_is_spelled(day, spelling):
    text = day.strftime(spelling)
    assert start_of(text) == datetime(day.year, day.month, day.day, tzinfo=UTC)
    assert (end_of(text) - start_of(text)).total_seconds() == pytest.approx(86400)
    assert end_of(end_of(text).isoformat()) == end_of(text)


@pytest.mark.parametrize(
    "text", ["01/02/2026", "March 2026", "2026-13-01", "2026-02-30", "1 March 2026 3pm XYZ", "12", ""]
)
def test_an_unclear_date_is_refused(text):
    with pytest.raises(InputError):
        start_of(text)


@pytest.mark.parametrize(("typed", "price"), [("0.9%", 0.009), ("0,62", 0.62), (0, 0), ("62 %", 0.62)])
def test_prices_as_people_type_them(typed, price):
    assert Question(question="?", market=typed).market == pytest.approx({"Yes": price, "No": 1 - price})


def test_labels_that_look_like_values_or_void_words_are_labels():
    question = Question(question="?", outcomes=["0", "1", "Cancelled"])
    now = datetime.now(UTC)
    assert Resolution.of(question, 0, now).known() == {"0": True, "1": False, "Cancelled": False}
    assert Resolution.of(question, "cancelled", now).known()["Cancelled"]
    assert Resolution.of(question, "void", now).void
    with pytest.raises(InputError, match="not an outcome"):
        Resolution.of(question, True, now)
    with pytest.raises(InputError, match="exactly one"):
        Resolution.of(question, ["0", "1"], now)


@pytest.mark.parametrize("answer", [{"Yes": 70, "No": 30}, {"Yes": np.float64(0.7), "No": 0.3}, {"No": 0.3}, 0.7])
def test_an_answer_is_accepted_where_its_meaning_is_plain(answer):
    checked = YES_NO.checked(answer, "agent")
    assert checked == pytest.approx({"Yes": 0.7, "No": 0.3}) and {*map(type, checked.values())} == {float}


@pytest.mark.parametrize("answer", [{"Yes": 7, "No": 3}, {"Yes": 0, "No": 0}, {"Yes": math.nan}, {"yes": 1}, 70, None])
def test_an_unclear_answer_is_refused_with_the_name_of_its_maker(answer):
    with pytest.raises(ForecastError, match="my_agent"):
        YES_NO.checked(answer, "my_agent")
