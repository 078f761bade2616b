"""Forecast, resolve, learn, forecast."""

import json

import pytest

import delphic
from delphic import (
    InputError,
    Workspace,
    build_forecast_graph,
    build_revision_graph,
    forecast_graph,
)
from delphic.nodes.revising.revise import revise
from tests.support.learning import FOCO, editing, entries, is_repair, learn, price, resolved, small_model
from tests.support.provider import LESSON, Raw, usual_reply
from tests.support.questions import LEAF, match, write_lines


def prompt_on(provider, as_of, **settings):
    result = forecast_graph.invoke(match(99, as_of=as_of), context=FOCO | settings)["forecast"]
    return result, provider.seen[-1].prompt


def test_a_lesson_is_in_later_prompts_and_absent_from_earlier_ones(provider, cli, tmp_path):
    questions = write_lines(tmp_path / "matches.jsonl", map(match, range(4)))
    cli("forecast", questions)
    cli("resolve", questions)
    provider.seen.clear()
    [revision] = cli("learn", "--as-of", "2026-03-01", "--json").lines
    assert (revision["version"], revision["questions"]) == (1, 4)
    assert len(provider.seen) == revision["usage"]["calls"] == 4 + 2
    assert revision["subcategories"][0]["validation"] is None

    provider.seen.clear()
    assert "Nothing new" in cli("learn").out
    assert not provider.seen

    factor, principle = entries()
    later, prompt = prompt_on(provider, "2026-03-01")
    assert LESSON in prompt and factor.checks[0] in prompt and principle.text in prompt
    assert (later["memory_version"], [one["id"] for one in later["memory"]]) == (1, [factor.id, principle.id])
    earlier, prompt = prompt_on(provider, "2026-02-28")
    assert LESSON not in prompt and earlier["memory_version"] is None

    _, prompt = prompt_on(provider, None, factors=False)
    assert LESSON not in prompt and principle.text in prompt
    _, prompt = prompt_on(provider, None, reasoning=False)
    assert LESSON in prompt and principle.text not in prompt


def test_only_what_is_known_by_as_of_is_learned(provider):
    evidence = [
        {"text": "BEFORE", "published": "2025-12-30"},
        {"text": "AFTERMATH", "published": "2026-01-02"},
        {"text": "FUTURE", "published": "2026-02-01"},
    ]
    resolved(match(0, evidence=evidence), match(1))
    assert learn("2026-01-03")["questions"] == 1
    [retrospect], [diagnose] = provider.asked("retrospect"), provider.asked("diagnose")
    assert "AFTERMATH" in retrospect.prompt and "FUTURE" not in retrospect.prompt
    assert "BEFORE" in diagnose.prompt and "AFTERMATH" not in diagnose.prompt


def test_a_gap_seen_once_waits_for_the_next_revision(provider):
    resolved(match(0))
    assert learn("2026-02-01")["subcategories"][0]["status"] == "waiting"
    assert not entries() and not provider.asked("consolidate")
    resolved(match(40))
    learn()
    assert entries()[0].support == ("m0", "m40")


def test_two_askings_of_one_event_are_not_a_pattern(provider):
    resolved(match(0), match(0, id="again"))
    learn()
    assert not entries()


def test_a_pattern_that_one_event_supports_is_dropped(provider):
    lone = {"patterns": [{"kind": "factor", "text": "form", "gaps": ["E1.1", "E1.2"]}]}
    provider.script = lambda seen: lone if seen.purpose == "consolidate" else None
    resolved(match(0), match(1))
    learn()
    assert not entries() and not provider.asked("revise")
    provider.seen.clear()
    assert learn()["subcategories"] == [] and not provider.seen


def test_an_entry_with_an_events_name_is_rejected(provider):
    resolved(match(0), match(1))
    provider.script = editing(checks=[f"is {match(0)['question'].split()[1].lower()} at home?"])
    [outcome] = learn()["subcategories"]
    assert not entries() and "carries the name" in outcome["rejected"][0]["why"]


def test_caps_are_enforced_in_code(provider):
    def flood(seen):
        if is_repair(seen):
            return {"edits": []}
        if seen.purpose == "revise":
            edit = usual_reply(seen)["edits"][0] | {"checks": ["c" * 999] * 9}
            return {
                "edits": [
                    edit | {"name": edit["name"] + letter, "text": letter + edit["text"] * 99} for letter in "abcdef"
                ]
            }
        return None

    provider.script = flood
    for start in 0, 2:
        resolved(match(start), match(start + 1))
        revision = learn()
    assert len(entries()) == 8 and len(revision["subcategories"][0]["rejected"]) == 4
    assert {(len(one.text), len(one.checks), len(one.checks[0])) for one in entries()} == {(400, 4, 200)}


def test_entries_are_revised_merged_and_retired_under_stable_ids(provider):
    resolved(match(0), match(1))
    learn()
    first = entries()[0]
    steps = [
        ({"action": "revise", "targets": [first.id], "text": "reworded"}, 2),
        ({"action": "add", "name": "other"}, 3),
        ({"action": "merge", "name": "both"}, 2),
        ({"action": "retire", "targets": [first.id]}, 1),
    ]
    for number, (edit, size) in enumerate(steps, 1):
        factors = [entry.id for entry in entries() if entry.kind == "factor"]
        provider.script = editing(**{"targets": factors} | edit)
        resolved(match(2 * number), match(2 * number + 1))
        assert learn()["version"] == number + 1
        assert len(entries()) == size
        assert (first.id in [entry.id for entry in entries()]) == (edit["action"] != "retire")
    assert Workspace.current().memory.versions().entries(LEAF, 1)[0] == first


@pytest.mark.parametrize(("with_lesson", "verdict"), [(0.9, "refused"), (0.1, "passed")])
def test_validation_replays_other_questions_and_refuses_a_worse_memory(provider, with_lesson, verdict):
    resolved(*(match(number, outcome=False) for number in range(12)))
    provider.seen.clear()
    answer = {"rationale": "", "cited": []}
    provider.script = lambda seen: (
        answer | {"probability": with_lesson if LESSON in seen.prompt else 0.3} if seen.purpose == "forecast" else None
    )
    [outcome] = learn(validation=6)["subcategories"]
    assert outcome["validation"] == pytest.approx(
        {"verdict": verdict, "score": "Brier", "questions": 6, "before": 0.09, "after": with_lesson**2}
    )
    assert bool(entries()) == (verdict == "passed")
    support = (outcome["edits"] or [outcome["rejected"][0]["edit"]])[0]["support"]
    replayed = " ".join(call.prompt for call in provider.asked("forecast"))
    assert not any(f"on match {name[1:]}:" in replayed for name in support)
    provider.seen.clear()
    learn()
    assert not provider.seen


def test_a_failure_in_one_subcategory_loses_nothing_in_the_others(provider):
    async def brittle(state, step):
        if state["leaf"]["id"] == LEAF:
            raise RuntimeError("broken")
        return await revise(state, step)

    resolved(match(0), match(1), price(2), price(3))
    revision = learn(graph=build_revision_graph(nodes={"revise": brittle}))
    assert revision["failures"] == [f"{LEAF}: RuntimeError: broken"]
    assert entries("markets/price_threshold") and not entries()
    provider.seen.clear()
    assert learn()["version"] == 2 and entries()
    assert [call.purpose for call in provider.seen] == ["revise"]


def test_a_question_that_could_not_be_reviewed_is_tried_next_time(provider, cli):
    resolved(match(0), match(1), match(2))
    provider.script = lambda seen: Raw("") if seen.purpose == "diagnose" and "match 2:" in seen.prompt else None
    assert "m2:" in cli("learn", status=1).err and entries()
    provider.script = lambda seen: None
    assert cli("learn", "--json").lines[0]["questions"] == 1


def test_what_the_embedded_model_learns_reaches_no_other_and_is_learned_again(provider):
    small, later = small_model(provider), match(9, as_of=None)
    resolved(match(0), match(1))
    build_revision_graph(model=small).invoke({})
    assert [entry.embedded for entry in entries()] == [True, True]
    assert len(build_forecast_graph(model=small).invoke(later)["forecast"]["memory"]) == 2
    assert forecast_graph.invoke(later)["forecast"]["memory"] == []

    assert learn(None)["questions"] == 2
    assert [entry.embedded for entry in entries()] == [False, False]
    assert learn(None)["questions"] == build_revision_graph(model=small).invoke({})["revision"]["questions"] == 0

    resolved(match(2), match(3))
    build_revision_graph(model=small).invoke({})
    assert "It is empty." in provider.asked("revise")[-1].prompt
    assert len(forecast_graph.invoke(later)["forecast"]["memory"]) == 2


def test_void_questions_are_not_learned_from(provider):
    resolved(match(0, outcome="annulled"), match(1, outcome="CANCEL"))
    assert learn()["questions"] == 0 and not provider.asked("diagnose")


@pytest.mark.parametrize("correction", ["void", True])
def test_a_correction_takes_back_what_the_wrong_outcome_taught(provider, correction):
    resolved(match(0, outcome=False), match(1))
    learn()
    taught = {entry.id for entry in entries()}
    assert delphic.resolve("m0", correction)
    assert learn(None)["version"] == 2
    assert taught and not taught & {entry.id for entry in entries()}
    assert len(provider.asked("diagnose")) == (2 if correction == "void" else 3)


def test_the_memory_cannot_be_revised_as_of_a_time_before_its_last_version(provider):
    resolved(match(0), match(1))
    learn()
    resolved(match(2))
    with pytest.raises(InputError, match="already holds what was known on 2026-03-01"):
        learn("2026-02-01")


def test_the_taxonomy_grows_without_near_duplicates(provider):
    def proposal(name, description, question):
        return {"category": "Pastimes", "name": name, "description": description, "questions": [question]}

    def script(seen):
        described = "Whether a giant vegetable outweighs its rivals at a village show."
        proposals = [proposal("giant vegetable", described, "Q1"), proposal("big_veg", described, "Q2")]
        return {"classify": {"subcategory": "none"}, "propose_leaves": {"subcategories": proposals}}.get(seen.purpose)

    provider.script = script
    asked = "Marrow weigh-off: does the {} allotment's marrow outweigh the neighbour's?"
    resolved(*(match(number, question=asked.format(side)) for number, side in enumerate(["north", "south"])))
    assert learn()["new_subcategories"] == ["pastimes/giant_vegetable"]
    assert len(provider.asked("verify_leaf")) == 1 and entries("pastimes/giant_vegetable")
    for as_of, leaf in ("2026-03-02", "pastimes/giant_vegetable"), ("2026-02-01", None):
        result = forecast_graph.invoke(match(5, question=asked.format("east"), as_of=as_of), context=FOCO)
        assert result["forecast"]["subcategory"] == leaf


@pytest.mark.parametrize(
    ("memory", "calls", "sign"), [("reflexion", 1, "weigh the signal"), ("episodic", 0, "You said")]
)
def test_the_rival_memories(provider, memory, calls, sign):
    resolved(match(0))
    assert learn(memory=memory)["usage"]["calls"] == calls
    assert sign in prompt_on(provider, "2026-03-01", memory=memory)[1]
    assert sign not in prompt_on(provider, "2026-02-28", memory=memory)[1]


def test_the_memory_commands(provider, cli, tmp_path, monkeypatch):
    resolved(match(0), match(1))
    learn()
    assert {"subcategory": LEAF, "factors": 1, "principles": 1, "version": 1} in cli("memory", "list", "--json").lines
    assert LEAF in cli("memory", "list").out
    assert LESSON in cli("memory", "show", "match_winner").out
    assert LESSON not in cli("memory", "show", "--as-of", "2026-02-01").out
    assert LESSON in cli("memory", "search", "deadlines that slip", "--limit", 1).out
    assert f"+ {LEAF}" in cli("memory", "diff").out
    assert cli("memory", "judge", "--json").lines[0]["novelty"] == 3

    file = tmp_path / "memory.json"
    cli("memory", "export", file)
    assert cli("memory", "import", file, "--json").lines == [{"version": None}]
    cli("memory", "rollback", 0)
    assert not entries() and LESSON in prompt_on(provider, "2026-03-01")[1]
    assert "no memory version 9" in cli("memory", "rollback", 9, status=2).err

    monkeypatch.setenv("DELPHIC_HOME", str(tmp_path / "other machine"))
    edited = json.loads(file.read_text())
    edited["subcategories"][LEAF]["entries"].append({"kind": "principle", "name": "Draws", "text": "Allow for draws."})
    file.write_text(json.dumps(edited))
    cli("memory", "import", file)
    prompt = prompt_on(provider, None)[1]
    assert LESSON in prompt and "Allow for draws." in prompt
    assert LESSON not in prompt_on(provider, "2026-02-01")[1]


FACTOR = {"kind": "factor", "name": "n", "text": "t"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "newer Delphic"),
        ({"subcategories": {LEAF: {"entries": [FACTOR | {"kind": "hunch"}]}}}, "kind"),
        (
            {"subcategories": {LEAF: {"entries": [FACTOR | {"name": str(n), "text": str(n)} for n in range(9)]}}},
            "at most 8",
        ),
        ({"subcategories": {LEAF: {"entries": [FACTOR]}, "Not a leaf": {"description": "d"}}}, "'Not a leaf'"),
    ],
)
def test_a_bad_import_changes_nothing(cli, tmp_path, changes, message):
    file = tmp_path / "memory.json"
    file.write_text(json.dumps({"format": "delphic-memory", "format_version": 1, "subcategories": {}} | changes))
    assert message in cli("memory", "import", file, status=2).err
    assert Workspace.current().memory.versions().head == 0
