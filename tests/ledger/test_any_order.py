"""Forecasts, outcomes and reruns in any order, from two processes, against a plain model of what users meant."""

import contextlib
import io
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from delphic.cli.main import main
from delphic.domain.forecast import total_usage
from delphic.ledger import Call, Ledger
from delphic.live.matching import in_words
from tests.support.provider import Raw
from tests.support.questions import write_lines
from tests.support.servers import postgres_database

NAMES, WORDS = st.sampled_from(["snow", "rain"]), st.sampled_from(["Yes", "No", "void"])
WHO = st.sampled_from([[0], [1], [0, 1]])
OPTIONS = "--preset", "cot", "--set", "search=none", "--json"


def run(environment, arguments):
    os.environ.update(environment)
    sys.argv, printed = ["delphic", *map(str, arguments)], io.StringIO()
    with contextlib.redirect_stdout(printed), pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code, [json.loads(line) for line in printed.getvalue().splitlines()]


@dataclass
class Meant:
    """One occasion: its forecasts' keys, and each outcome that it has had."""

    forecasts: set = field(default_factory=set)
    outcomes: list = field(default_factory=list)


class Record(RuleBasedStateMachine):
    def __init__(self, folder, store, provider, processes):
        super().__init__()
        self.folder, self.stack = folder, contextlib.ExitStack()
        self.provider, self.processes = provider, processes
        self.folder.mkdir()
        url = self.stack.enter_context(postgres_database()) if store == "postgres" else ""
        self.environment = {"DELPHIC_HOME": str(self.folder), "DELPHIC_DATABASE_URL": url}
        self.ledger, self.meant, self.files = Ledger(self.folder, url), {"snow": [], "rain": []}, []
        provider.seen, provider.script = [], lambda seen: None

    def teardown(self):
        self.stack.close()

    def command(self, who, *arguments, status=0):
        running = [self.processes[one].submit(run, self.environment, arguments) for one in who]
        ended = [one.result() for one in running]
        assert {code for code, _ in ended} == {status}
        return [line for _, lines in ended for line in lines]

    def key_of(self, occasion):
        return self.ledger.asked(sorted(occasion.forecasts))[0].key

    def said(self, occasion, word):
        occasion.outcomes += [word] * (occasion.outcomes[-1:] != [word])

    @rule(who=WHO, name=NAMES, typo=st.booleans(), from_file=st.booleans())
    def forecast(self, who, name, typo, from_file):
        text = f"Will it {name} in {'Olso' if typo else 'Oslo'}?"
        file = write_lines(self.folder / "q.jsonl", [{"id": name, "question": text}])
        lines = self.command(who, "forecast", *([file] if from_file else [text, "--id", name]), *OPTIONS)
        assert len({line["key"] for line in lines}) == (1 if from_file else len(who))
        occasions = self.meant[name]
        if not occasions or occasions[-1].outcomes:
            occasions.append(Meant())
        occasions[-1].forecasts |= {line["key"] for line in lines}

    @rule(who=WHO, name=NAMES)
    def fail(self, who, name):
        self.provider.script = lambda seen: Raw("not JSON")
        self.command(who, "forecast", f"Will it {name} in Oslo?", "--id", name, *OPTIONS, status=1)
        self.provider.script = lambda seen: None

    @rule(who=WHO, name=NAMES, word=WORDS)
    def resolve(self, who, name, word):
        if self.meant[name] and not self.meant[name][-1].outcomes:
            self.command(who, "resolve", name, word, "--json")
            self.said(self.meant[name][-1], word)
            self.files.append((name, word))

    @precondition(lambda self: self.files)
    @rule(who=WHO, word=WORDS, data=st.data())
    def correct(self, who, word, data):
        occasion = data.draw(st.sampled_from([one for some in self.meant.values() for one in some if one.outcomes]))
        self.command(who, "resolve", self.key_of(occasion), word, "--json")
        self.said(occasion, word)

    @precondition(lambda self: self.files)
    @rule(who=WHO, data=st.data())
    def read_an_old_outcome_again(self, who, data):
        name, word = data.draw(st.sampled_from(self.files))
        self.command(who, "resolve", write_lines(self.folder / "o.jsonl", [{"id": name, "outcome": word}]), "--json")
        if len(self.meant[name]) == 1:  # With one occasion, a file can also correct it.
            self.said(self.meant[name][0], word)

    @invariant()
    def the_ledger_holds_what_was_meant(self):
        stored, replaced = {}, self.ledger.replaced()
        for one in self.ledger.answered():
            stored.setdefault(one.question_key, Meant()).forecasts.add(one.key)
        for case in self.ledger.resolved():
            each = [*(one.resolution for one in replaced.get(case.question.key, ())), case.resolution]
            stored[case.question.key].outcomes = [in_words(case.question, one) for one in each]
        meant = [one for some in self.meant.values() for one in some]
        assert len(stored) == len(meant) and all(one in meant for one in stored.values())
        assert total_usage(self.ledger.spend().values())["calls"] == len(self.provider.seen)


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_nothing_is_lost_or_misfiled(provider, tmp_path, store):
    folders, spawning = (tmp_path / str(number) for number in count()), multiprocessing.get_context("spawn")
    with (
        postgres_database() if store == "postgres" else contextlib.nullcontext(),  # Skips without a server.
        ProcessPoolExecutor(1, spawning) as first,
        ProcessPoolExecutor(1, spawning) as second,
    ):
        run_state_machine_as_test(
            lambda: Record(next(folders), store, provider, [first, second]),
            settings=settings(max_examples=3, stateful_step_count=40, phases=["generate"]),
        )


def test_calls_that_share_a_key_are_all_recorded(home):
    usage = {"calls": 1, "input_tokens": 5, "output_tokens": 5, "cost_usd": 0.5}
    calls = [Call(usage | {"key": "same", "purpose": "p", "model": "m"}, "live", "", "", [reply]) for reply in "abc"]
    Ledger(home).save_calls(calls[:2]), Ledger(home).save_calls(calls[2:])
    stored = Ledger(home).calls([call.receipt["key"] for call in calls])
    assert [stored[call.receipt["key"]].replies for call in calls] == [["a"], ["b"], ["c"]]
