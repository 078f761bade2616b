"""What a revision reads, what it uses up, and what it costs."""

import random

import pytest
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

import delphic
from delphic import Workspace, build_revision_graph, forecast_graph
from delphic.ledger import Ledger
from delphic.memory.foco.backlog import Backlog
from delphic.nodes.revising import next_wave
from delphic.nodes.revising.validate import is_clearly_worse
from delphic.sources.files import read_questions
from tests.support.learning import FOCO, editing, entries, is_repair, learn, price, resolved
from tests.support.provider import LESSON, Raw, usual_reply
from tests.support.questions import LEAF, match

STORY = "The visitors scored twice in stoppage time."


def saying(probability):
    answer = {"rationale": "", "cited": [], "probability": probability}
    return lambda seen: answer if seen.purpose == "forecast" else None


def rainfall(number, **changes):
    asked = {"question": f"How much rain will fall at gauge {number}?", "kind": "numeric", "unit": "mm"}
    return match(number, **asked | {"range": {"min": 0, "max": 100}, "outcome": 99.5} | changes)


def test_consolidate_and_revise_see_the_subcategorys_own_figures(provider):
    provider.script = saying(0.8)
    resolved(*(match(number, outcome=number == 0) for number in range(4)), price(9))
    provider.script = saying(0.1)
    resolved(match(5, outcome=False), match(70, outcome=True))
    learn()
    for [call] in provider.asked("consolidate"), provider.asked("revise"):
        assert "5 resolved questions" in call.prompt and "Mean forecast 66%; came true 20% (1 of 5" in call.prompt
        assert "70-90% (mean 80%): 1 of 4 came true; expected 3.2 ± 0.8" in call.prompt
        assert "10-30% (mean 10%): 0 of 1" in call.prompt


@pytest.mark.parametrize(("count", "kept"), [("2 of 7", True), ("5 of 7", True), ("1 of 7", False)])
def test_an_entry_may_quote_only_counts_that_the_record_bears_out(provider, count, kept):
    resolved(*(match(number, outcome=number < 2) for number in range(7)))
    provider.script = editing(text=f"Shade favourites down: {count} forecasts came true.")
    learn()
    assert bool(entries()) == kept


def test_what_worked_is_kept_and_bad_luck_can_still_show_a_gap(provider):
    notes = {"verdict": "bad_luck", "factor_gaps": ["no odds were found"], "strengths": ["checked the line-ups"]}
    provider.script = lambda seen: usual_reply(seen) | notes if seen.purpose == "diagnose" else None
    resolved(match(0), match(1))
    learn()
    [call] = provider.asked("consolidate")
    assert "(factor) no odds were found" in call.prompt and "(strength) checked the line-ups" in call.prompt


def test_a_pattern_uses_up_only_the_gaps_that_it_cites(provider):
    def script(seen):
        if seen.purpose == "diagnose":
            return usual_reply(seen) | {"factor_gaps": ["about odds", "about injuries"]}
        pattern = {"kind": "factor", "text": "odds", "gaps": ["E1.1", "E2.1"]}
        return {"patterns": [pattern]} if seen.purpose == "consolidate" else None

    provider.script = script
    for numbers in (0, 1), (2,):
        resolved(*map(match, numbers))
        learn()
    prompt = provider.asked("consolidate")[-1].prompt
    assert (prompt.count("about odds"), prompt.count("about injuries")) == (1, 3)


def test_a_rejected_edit_is_repaired_once(provider):
    provider.script = lambda seen: None if is_repair(seen) else editing(text=STORY)(seen)
    resolved(match(0), match(1))
    [outcome] = learn()["subcategories"]
    assert STORY in provider.seen[-1].prompt and "Rejected because it carries" in provider.seen[-1].prompt
    assert [LESSON in entry.text for entry in entries()] == [True] and outcome["rejected"][0]["retried"]


@pytest.mark.parametrize("repair", [editing(text=STORY), lambda seen: Raw("")])
def test_the_gaps_of_an_edit_that_stays_rejected_wait(provider, repair):
    provider.script = lambda seen: repair(seen) if is_repair(seen) else editing(text=STORY)(seen)
    resolved(match(0), match(1))
    assert not learn()["failures"] and not entries()
    assert len({call.prompt.partition("Write the edits")[0] for call in provider.seen if is_repair(call)}) == 1
    provider.script = lambda seen: None
    resolved(match(2))
    learn()
    assert provider.asked("consolidate")[-1].prompt.count("(factor)") == 3


@pytest.mark.parametrize(("settings", "retrospects"), [({}, 0), (FOCO, 1)])
def test_with_nothing_new_to_read_only_the_papers_presets_ask_for_a_retrospective(provider, settings, retrospects):
    resolved(match(0))
    learn(**settings)
    assert len(provider.asked("retrospect")) == retrospects
    assert ("<retrospective>" in provider.asked("diagnose")[0].prompt) == bool(retrospects)


def test_a_retrospective_searches_for_the_result_and_its_causes(provider):
    queries = []

    class Reports(BaseRetriever):
        def _get_relevant_documents(self, query, **_):
            queries.append(query)
            days = {"REPORT": "2026-01-03", "TOO LATE": "2026-04-01"}
            return [Document(text, metadata={"published": day}) for text, day in days.items()]

    resolved(match(0, question="Will the Brill ferry sail?", closes="2026-01-02"))
    learn(graph=build_revision_graph(search=Reports()))
    topic = "Brill ferry sail January 2026"
    assert sorted(queries) == [f"{topic} final result", f"{topic} what happened and why, analysis"]
    [call] = provider.asked("retrospect")
    at_hand, _, afterwards = call.prompt.partition("found afterwards")
    assert "Report 0" in at_hand and "REPORT" in afterwards and "TOO LATE" not in call.prompt


@pytest.mark.parametrize("every", [50, 10, 1])
def test_default_learning_costs_at_most_one_and_a_half_calls_a_question(provider, shared_data, every):
    cases = random.Random(0).sample(read_questions(shared_data / "polygym/polygym_250.jsonl").cases, 50)
    calls = 0
    for start in range(0, 50, every):
        some = cases[start : start + every]
        forecast_graph.batch([case.question for case in some], context=FOCO | {"search": "none"})
        Workspace.current().ledger.resolve(some)
        calls += learn(None)["usage"]["calls"]
    assert 50 < calls <= 75 and Workspace.current().memory.versions().head
    assert learn(None)["usage"]["calls"] == 0


def test_a_subcategory_that_was_put_off_has_its_turn_later(provider, monkeypatch):
    with monkeypatch.context() as poor:
        poor.setattr(Backlog, "calls_left", lambda self: 3)
        resolved(match(0), match(1), *map(price, (2, 3, 4)))
        assert [one["status"] for one in learn()["subcategories"]] == ["revised", "put off"]
    assert not entries() and not learn()["subcategories"]
    resolved(price(5))
    learn()
    assert entries()[0].support == ("m0", "m1")


def test_learning_again_reads_only_what_is_new(provider, monkeypatch):
    monkeypatch.setattr(next_wave, "_WAVE", 4)
    resolved(*map(match, range(10)))
    assert learn()["questions"] == 10
    resolved(price(20))
    read, notes = [], Ledger.notes

    def watched(self, kind, *arguments, **options):
        found = notes(self, kind, *arguments, **options)
        read.extend(lesson["question_id"] for lesson in found.values() if kind == "lesson:foco")
        return found

    monkeypatch.setattr(Ledger, "notes", watched)
    assert learn()["questions"] == 1 and set(read) == {"m20"}


@pytest.mark.parametrize("count", [5, 6, 12, 30])
def test_validation_refuses_at_most_one_harmless_revision_in_twenty(count):
    chance = random.Random(count)

    def losses(harm):
        cases = [(chance.betavariate(0.6, 0.6), chance.random()) for _ in range(count)]
        said = [[min(max(p + chance.gauss(0, 0.15), 0), 1) for _ in range(2)] for p, _ in cases]
        return [(b - (u < p)) ** 2 - (a - (u < p)) ** 2 + harm for (p, u), (a, b) in zip(cases, said, strict=True)]

    assert sum(is_clearly_worse(losses(0)) for _ in range(600)) <= 0.06 * 600
    assert sum(is_clearly_worse(losses(0.4)) for _ in range(50)) >= 40


def test_each_entry_shows_how_later_forecasts_scored(provider, cli):
    resolved(match(0), match(1))
    learn()
    assert "Recalled for" not in cli("memory", "show").out
    provider.script = saying(0.8)
    resolved(match(70, outcome=True), match(71, outcome=False), match(72, outcome="void"))
    for _ in range(2):
        shown = " ".join(cli("memory", "show").out.split())
        assert "2 resolved forecast(s), mean Brier 0.340" in shown and "do not show what it caused" in shown
        learn(None)
    assert cli("memory", "show", "--json").lines[0]["entries"][0]["use"]["forecasts"] == 2


def test_numeric_questions_teach_and_are_validated_by_crps(provider):
    graph = delphic.build_forecast_graph(nodes={"classify": lambda state: {"subcategory": LEAF}})
    for row in *map(rainfall, range(9)), match(20):
        graph.invoke(row, context=FOCO)
        delphic.resolve(row["id"], row["outcome"], row["resolved_on"])
    revision = learn(validation=5)
    assert not revision["failures"] and revision["subcategories"][0]["validation"]["score"] == "CRPS"
    assert any(
        "What happened: 99.5 mm" in call.prompt and "p50: " in call.prompt for call in provider.asked("diagnose")
    )
    assert "0 of 9 fell inside the 80% interval, 0 below it and 9 above" in provider.asked("consolidate")[0].prompt


@pytest.mark.parametrize("memory", ["foco", "reflexion", "episodic"])
@pytest.mark.parametrize(
    ("asked", "corrected"),
    [({}, 0), ({"kind": "date", "unit": None, "range": None, "outcome": "2026-01-02"}, "2026-01-03")],
)
def test_every_memory_learns_from_numbers_and_dates_and_their_corrections(provider, memory, asked, corrected):
    settings = FOCO | {"memory": memory}
    resolved(rainfall(0, **asked), rainfall(1, **asked))
    revision = learn(**settings)
    assert (revision["questions"], revision["failures"]) == (2, [])
    assert forecast_graph.invoke(rainfall(70, **asked), context=settings)["forecast"]["memory"]
    assert learn(None, **settings)["questions"] == 0
    delphic.resolve("m0", corrected)
    assert learn(None, **settings)["questions"] == 1


def test_a_users_own_repair_runs_once(provider):
    runs = []
    provider.script = editing(text=STORY)
    resolved(match(0), match(1))
    learn(graph=build_revision_graph(nodes={"repair": lambda state: runs.append(1) or {}}))
    assert runs == [1] and not entries()
