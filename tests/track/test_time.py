"""The track record knows only the past, and the same past always gives the same numbers."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from delphic.domain.resolution import Case, Resolution, Result
from delphic.ledger import LIVE
from delphic.track import TrackRecord, classes, known
from tests.support.track_world import ARM, World, ask, day, forecast, name, settled

TEXT = "Will the weather station at {} record any rain this week?"
NEW = ask(TEXT.format("Oslo"), 30)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def filled(world, order=range(60), outcome=lambda n: n % 3 == 0):
    """Question n is asked on day n, and settles on day n + 5."""
    questions = {n: ask(TEXT.format(name(n)), n, series=name(n % 7)) for n in order}
    world.store((one, forecast(world.empty, one, 0.1 + n % 8 / 10)) for n, one in questions.items())
    world.ledger.resolve(settled(one, outcome(n), n + 5) for n, one in questions.items())
    return world


def answer(fitted, question=NEW):
    return forecast(fitted, question, 0.8)


def test_later_outcomes_and_later_questions_change_nothing(tmp_path):
    worlds = [
        filled(World(tmp_path / "all")),
        filled(World(tmp_path / "flipped"), outcome=lambda n: (n % 3 == 0) == (n <= 25)),
        filled(World(tmp_path / "absent"), order=range(26)),
    ]
    first, *others = (answer(world.at(30)) for world in worlds)
    assert others == [first, first]
    assert first["blend"]["record_size"] == 26
    assert answer(worlds[0].at(31)) != answer(worlds[1].at(31))


def test_each_outcome_of_a_list_is_gated_by_itself(tmp_path):
    question = ask(TEXT.format("Bergen"), outcomes=["2025-01-10", "2025-03-01"], exclusive=False)
    records = []
    for late in True, False:
        world = World(tmp_path / str(late))
        pairs = zip(question.outcomes, (True, late), strict=True)
        results = {label: Result(happened=happened, known_at=label) for label, happened in pairs}
        world.store([(question, forecast(world.empty, question, dict.fromkeys(question.outcomes, 0.9)))])
        world.ledger.resolve([Case(question, Resolution(results=results))])
        records.append(TrackRecord(world.ledger, ARM))
    early, other = (answer(record.at(day(30))) for record in records)
    assert early == other
    assert early["base_rate"]["nearest"][0]["outcome"] == "2025-01-10: yes"
    assert answer(records[0].at(day(70))) != answer(records[1].at(day(70)))


def test_void_questions_and_questions_asked_after_their_result_teach_nothing(world):
    world.ledger.resolve([settled(ask(TEXT.format("a")), "void", 5), settled(ask(TEXT.format("b"), 50), True, 5)])
    assert answer(world.at(30)) == answer(world.at()) == answer(world.empty)


def test_a_forecast_made_after_the_result_earns_no_weight(world):
    question = ask(TEXT.format("Bergen"))
    world.ledger.resolve([settled(question, True, 5)])
    late = question.model_copy(update={"as_of": day(6)})
    world.store([(late, forecast(world.empty, late, 0.99))])
    assert answer(world.at())["blend"]["record_size"] == 0


def test_a_question_forecast_many_times_counts_once(world):
    question = ask(TEXT.format("Bergen"))
    world.store([(question, forecast(world.empty, question, 0.2))])
    world.ledger.resolve([settled(question, True, 20)])
    once = answer(world.at())
    again = [question.model_copy(update={"as_of": day(on)}) for on in range(1, 19)]
    world.store((one, forecast(world.empty, one, 0.99)) for one in again)
    assert answer(world.at()) == once
    assert once["blend"]["record_size"] == 1


def test_a_question_never_sees_its_own_result(world):
    own = ask(TEXT.format(name(9)), 9, series=name(2))
    before = answer(filled(world).at(), own)
    other_before = answer(world.at())
    assert world.ledger.resolve([settled(own, False, 14)]) == 1
    assert answer(world.at(), own) == before
    assert own.id not in [case["id"] for case in before["base_rate"]["nearest"]]
    assert answer(world.at()) != other_before


def test_a_question_with_no_dates_learns_from_its_earlier_asking(world):
    snow = ask("Will it snow tomorrow?", None)
    world.ledger.resolve([settled(snow, True, 5)])
    assert [case["id"] for case in answer(world.at(), snow)["base_rate"]["nearest"]] == [snow.id]


def test_a_correction_replaces_the_cached_fit(world):
    record, question = TrackRecord(world.ledger, ARM), ask(TEXT.format("Bergen"))
    rates = []
    for outcome in True, False, "void":
        world.ledger.resolve([settled(question, outcome, 5)])
        rates.append(record.at(None).base_rate(NEW, None)["probabilities"]["Yes"])
    assert rates[1] < rates[2] == 0.5 < rates[0]


def test_moments_that_know_the_same_share_a_fit_and_few_are_kept(world):
    record = TrackRecord(filled(world).ledger, ARM)
    fitted = record.at(day(30.5))
    assert record.at(day(30)) is fitted is record.at(day(30.9))
    assert record.at(day(31)) is not fitted is not record.at(day(29.9))
    assert record.at(None) is record.at(day(500))
    for on in range(5, 15):
        record.at(day(on))
    assert record.at(day(30)) is not fitted


def test_row_order_threads_and_earlier_calls_do_not_matter(tmp_path):
    days = [*range(10, 70, 10)] * 3
    random.Random(0).shuffle(days)
    plain = filled(World(tmp_path / "plain"))
    record = TrackRecord(filled(World(tmp_path / "backwards"), order=range(59, -1, -1)).ledger, ARM)
    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(lambda on: answer(record.at(day(on))), days))
    assert answers == [answer(plain.at(on)) for on in days]


def test_only_the_latest_questions_are_read(world, monkeypatch):
    monkeypatch.setattr(known, "WINDOW", 10)
    made = answer(filled(world, outcome=lambda n: 15 < n <= 25).at(30))
    assert made["blend"]["record_size"] == 10
    assert made["base_rate"]["probabilities"]["Yes"] > 0.7


def in_a_new_process(folder, expression, seed=0):
    script = (
        "import pathlib, sys; from tests.support.track_world import *;"
        f"made = forecast(World(pathlib.Path(sys.argv[1])).at(), ask({NEW.question!r}, 30), 0.8); print({expression})"
    )
    environment = os.environ | {"PYTHONHASHSEED": str(seed)}
    command = [sys.executable, "-c", script, folder]
    return subprocess.check_output(command, cwd=Path(__file__).parents[2], env=environment, text=True).strip()


def test_the_hash_seed_does_not_matter(world, tmp_path):
    for seed in 1, 2:
        filled(World(tmp_path / str(seed)))
    expected = repr(answer(filled(world).at()))
    assert [in_a_new_process(tmp_path / str(seed), "made", seed) for seed in (1, 2)] == [expected, expected]


def test_an_empty_record_needs_no_scientific_library(tmp_path):
    assert in_a_new_process(tmp_path, "{'scipy', 'sklearn'} & sys.modules.keys()") == "set()"


def test_a_new_process_uses_the_stored_fit_until_the_record_changes(world, tmp_path):
    expected, fitted_again = answer(filled(world).at()), "'sklearn' in sys.modules"
    assert in_a_new_process(tmp_path, f"(made, {fitted_again})") == repr((expected, False))
    world.ledger.resolve([settled(ask(TEXT.format("Bergen")), True, 5)])
    assert answer(world.at())["base_rate"] != expected["base_rate"]
    bergen = ask(TEXT.format("Bergen"))
    world.store([(bergen, forecast(world.empty, bergen, 0.9))])
    assert answer(world.at())["blend"]["record_size"] == 61


def test_a_stored_fit_is_not_used_for_an_earlier_time(tmp_path):
    used, fresh = filled(World(tmp_path / "used")), filled(World(tmp_path / "fresh"))
    answer(used.at())
    assert answer(used.at(30)) == answer(fresh.at(30))


def test_unsorted_dates_are_each_fitted_once(world, monkeypatch):
    record, fits, fit = TrackRecord(filled(world).ledger, ARM), [], classes.fit
    monkeypatch.setattr(classes, "fit", lambda *given, **more: fits.append(1) or fit(*given, **more))
    days = [*range(10, 60, 5)] * 3
    answers = [answer(record.at(day(on))) for on in days]
    assert len(fits) == 10
    assert answers[:10] == answers[20:]


def test_a_live_forecast_that_was_really_made_after_the_result_earns_no_weight(world):
    question = ask(TEXT.format("Bergen"))
    for arm in ARM, LIVE:
        world.store([(question, forecast(world.empty, question, 0.99))], arm)
    world.ledger.resolve([settled(question, True, 5)])
    assert [answer(world.at(arm=arm))["blend"]["record_size"] for arm in (ARM, LIVE)] == [1, 0]
