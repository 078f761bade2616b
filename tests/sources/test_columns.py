"""Other people's columns: read by their usual names or as the user says, and otherwise named."""

import json
import re
import shlex

import pytest

from delphic import forecast_graph, read_questions
from delphic.domain.errors import InputError
from delphic.domain.utc import end_of, start_of
from delphic.sources.files import cases_from_rows
from delphic.sources.layout import columns_from
from delphic.sources.outcomes import read_outcomes
from tests.support.benchmark_files import event, futurex_rows, save, save_round

ROW = {"id": "a", "question": "Will it?", "as_of": "2026-03-01", "outcome": True, "resolved_on": "2026-04-01"}


def renamed(**names):
    return {names.get(name, name): value for name, value in ROW.items()}


@pytest.mark.parametrize("suffix", ["csv", "json"])
@pytest.mark.parametrize(
    "names",
    [
        {"question": "title", "outcome": "resolution", "as_of": "asked_on"},
        {"question": "Question Text", "outcome": "answer", "resolved_on": "resolutionTime"},
        {"id": "qid", "outcome": "resolved_to", "as_of": "forecast_due_date", "resolved_on": "resolution_date"},
    ],
)
def test_usual_names(tmp_path, names, suffix):
    path = save(tmp_path / f"q.{suffix}", [renamed(**names) | {"source": "s"}])
    dataset = read_questions(path)
    assert (dataset, dataset.notes) == (cases_from_rows([ROW | {"source": "s"}]), [])
    assert read_outcomes(path).cases == dataset.cases


def test_rules_and_background_all_reach_the_description():
    [case] = cases_from_rows([ROW | {"background": "B.", "description": "D.", "Resolution Criteria": "R."}]).cases
    assert case.question.description == "D.\n\nResolution criteria: R.\n\nBackground: B."


def test_a_price_is_no_outcome_until_it_has_resolved():
    rows = [renamed(outcome="resolved_to") | {"id": flag, "resolved": flag} for flag in ("true", "false")]
    assert [bool(case.resolution) for case in cases_from_rows(rows).cases] == [True, False]


def test_a_files_own_title_is_no_question(tmp_path):
    assert read_questions(save(tmp_path / "a.json", {"title": "Mine", "rows": [ROW]})) == cases_from_rows([ROW])
    [case] = read_questions(save(tmp_path / "b.json", {"title": "Q?", "evidence": [{"text": "x"}]})).cases
    assert (case.question.question, len(case.question.evidence)) == ("Q?", 1)
    (tmp_path / "c.csv").write_text("Title,My questions\nid,question\na,Q?\n")
    assert read_questions(tmp_path / "c.csv").cases[0].question.question == "Q?"


def test_unused_columns_are_named_before_any_call(tmp_path, provider, caplog):
    read_questions(save(tmp_path / "a.csv", [ROW | {"title": "Shadowed", "hint": "x", "blank": ""}]))
    read_questions(save(tmp_path / "b.json", [row | {"my_notes": "x"} for row in futurex_rows()]))
    read_outcomes(save(tmp_path / "c.csv", [{"id": "a", "outcome": "yes", "why": "x"}]))
    provider.script = lambda seen: caplog.messages[3] and None
    forecast_graph.invoke(ROW | {"a stray key": "x"}, context={"preset": "cot"})
    named = [re.findall("'(.*?)'", message) for message in caplog.messages]
    assert named == [["title", "hint"], ["my_notes"], ["why"], ["a stray key"]]


def test_chosen_columns(tmp_path):
    row = {"id": "a", "Frage": "Will it?", "question": "Not this", "won": True, "meta": {"date": "2026-03-01"}}
    row |= {"x": "X.", "y": "Y.", "settled": "2026-04-01", "note": "n"}
    columns = {"question": "frage", "outcome": "won", "as_of": "meta.date", "resolved_on": "settled"}
    dataset = read_questions(
        save(tmp_path / "a.json", row), columns=columns | {"description": ["x", "y"], "ignore": "note"}
    )
    assert dataset == cases_from_rows([ROW | {"description": "X: X.\n\nY: Y."}])
    assert re.findall("'(.*?)'", *dataset.notes) == ["question"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": {"outcom": "won"}}, "Did you mean 'outcome'"),
        ({"columns": {"headline": "question"}}, "our name first"),
        ({"columns": {"outcome": "outcom"}}, "no column 'outcom'"),
        ({"columns": ["outcome"]}, "from our names to yours"),
        ({"lead_days": -1}, "whole number of days"),
        ({"lead_days": 1, "as_of": "2026-01-01"}, "not both"),
    ],
)
def test_bad_options(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        read_questions(save(tmp_path / "a.csv", [ROW]), **options)


@pytest.mark.parametrize("row", [event(), futurex_rows()[1]])
def test_a_benchmarks_header_in_another_case(tmp_path, row):
    retyped = {name.replace("_", " ").title(): cell for name, cell in row.items()}
    assert read_questions(save(tmp_path / "a.csv", [retyped])) == read_questions(save(tmp_path / "b.csv", [row]))


def test_a_benchmarks_columns_are_fixed(tmp_path):
    with pytest.raises(InputError, match="columns are fixed"):
        read_questions(save_round(tmp_path), columns={"as_of": "freeze_datetime"})


@pytest.mark.parametrize(
    "row",
    [
        *({"question": "Q?", name: "2026-03-01"} for name in ("timestamp", "created_at", "date", "When it's asked")),
        {"question": "Q?", "meta": {"date": "2026-03-01"}},
        {"question": "Q?", "timestamp": 1772323200},
        {"question": "Q?", "evidance": "News."},
        {"id": "a", "Die Frage": "Will it?"},
        {"question": "Q?", "outcome": True, "date": "2026-03-01"},
        {"question": "Q?", "outcome": True, "settlement": "2026-03-01"},
        {"question": "Q?", "resolution": "By the harbour's notice."},
    ],
    ids=str,
)
def test_every_option_that_an_error_advises_mends_it(tmp_path, row):
    path = save(tmp_path / "a.json", row)
    with pytest.raises(InputError) as raised:
        read_questions(path)
    advised = re.findall(r"--column ('.*?'(?=[).])|\w+=[\w.]*\w)", str(raised.value))
    assert advised
    for typed in advised:
        columns = columns_from(shlex.split(typed))
        [case] = read_questions(path, columns=columns).cases
        assert case.question.as_of == (start_of("2026-03-01") if "as_of" in columns else None)


def test_a_date_that_may_be_as_of_stops_a_live_run_unless_the_question_is_open(provider):
    with pytest.raises(InputError, match="'created_at' holds a date"):
        forecast_graph.invoke({"question": "Q?", "created_at": "2026-03-01"})
    assert not provider.seen
    assert cases_from_rows([{"question": "Q?", "created_at": "2026-03-01", "end_date": "2999-01-01"}]).cases


def test_a_lead_time():
    rows = [
        {
            "id": "a",
            "outcome": True,
            "resolved_on": "2026-04-10T15:00Z",
            "closes": "2026-12-31",
            "created": "2026-01-01",
        },
        {"id": "b", "outcome": True, "closes": "2026-04-10", "market": 0.4},
        {"id": "c", "outcome": True, "closes": "2026-04-10", "market": 0.9, "as_of": "2026-04-09"},
        {"id": "d", "outcome": True},
    ]
    dataset = cases_from_rows(({"question": "Q?"} | row for row in rows), lead_days=7)
    assert {case.question.as_of for case in dataset.cases} == {start_of("2026-04-03")}
    assert [bool(case.question.market) for case in dataset.cases] == [False, True, False]
    assert "row 4: a lead time needs the date of the result" in dataset.problems[0]


def test_outcomes_under_other_names(tmp_path):
    path = save(tmp_path / "a.csv", [{"key": "a", "won": "yes", "timestamp": "2026-04-01"}])
    with pytest.raises(InputError, match="--column outcome=NAME"):
        read_outcomes(path)
    with pytest.raises(InputError, match="--column id=NAME"):
        read_outcomes(path, {"outcome": "won"})
    with pytest.raises(InputError, match="--column resolved_on=timestamp"):
        read_outcomes(path, {"outcome": "won", "id": "key"})
    [row] = read_outcomes(path, {"outcome": "won", "id": "key", "resolved_on": "timestamp"}).rows
    assert (row.id, row.outcome, row.resolved_on) == ("a", "yes", end_of("2026-04-01"))
    assert read_outcomes(save(tmp_path / "b.csv", [{"id": "a", "title": "A reminder", "outcome": "no"}])).rows


def test_futurex_none_of_the_above(tmp_path):
    row = futurex_rows()[0]
    [won], [none] = (
        read_questions(save(tmp_path / "a.json", row | {"ground_truth": truth})).cases
        for truth in ("['A']", "['None of the above']")
    )
    assert none.question == won.question and set(none.resolution.known().values()) == {False}


def test_polygym_in_its_authors_layout(tmp_path):
    row = {"qid": "mkt_1", "question": "Q?", "evidence": [], "outcome": True, "resolution_date": "2025-11-03"}
    pool = {"market_id": "mkt_1", "question": "Q?", "evidence_cutoff_date": "2025-11-01"}
    save(tmp_path / "evidences/row_0009_mkt-1.json", pool | {"evidences": [{"content": "Of another set."}]})
    save(tmp_path / "evidences_set/row_0001_mkt-1.json", pool | {"evidences": [{"content": "News."}]})
    (tmp_path / "processed").mkdir()
    (tmp_path / "processed/set.jsonl").write_text("\n".join(map(json.dumps, [row, row | {"qid": "mkt_2"}])))
    dataset = read_questions(tmp_path)
    assert dataset == read_questions(tmp_path / "processed/set.jsonl")
    pooled, bare = (case.question for case in dataset.cases)
    assert (pooled.as_of, [(one.id, one.text) for one in pooled.evidence]) == (
        start_of("2025-11-01"),
        [("mkt_1_doc_001", "News.")],
    )
    assert (bare.as_of, bare.evidence) == (start_of("2025-11-02"), ())
    assert dataset.notes[0].startswith("1 question(s) have no file")


def test_the_published_polygym_is_the_rebuilt_one(shared_data):
    rebuilt = {case.question.id: case for case in read_questions(shared_data / "polygym/polygym_250.jsonl").cases}
    dataset = read_questions(shared_data / "polygym/published")
    assert len(dataset.cases) == 10 and not dataset.notes
    assert all(case == rebuilt[case.question.id] for case in dataset.cases)


@pytest.mark.parametrize(
    ("name", "as_of", "happened", "shown", "unused"),
    [
        ("boolean_closed.csv", None, None, ["2025-11-01"], ["closed", "resolvedBy", "outcomePrices"]),
        ("futurex_match_not_exclusive.json", "2026-01-24", ["Arden win"], ['"exclusive":true'], []),
        ("futurex_none_of_the_above.json", "2026-01-24", [], ['"exclusive":false'], []),
        ("qid_with_due_date.jsonl", "2026-06-21", ["No"], ["fb_1"], []),
        ("question_with_resolved_to.json", "2025-04-21", ["No"], ["Wet spring", "Gauge above"], []),
        ("resolution_column_lost.jsonl", "2026-03-01", ["Yes"], ["boats pass", "It shut", "Harbour notice"], []),
        ("title_body_resolution.jsonl", None, ["Yes"], ["lock reopen", "boats"], ["created_date"]),
    ],
)
def test_files_in_the_shapes_of_public_data(shared_data, name, as_of, happened, shown, unused):
    dataset = read_questions(shared_data / "inputs" / name)
    [case] = dataset.cases
    assert case.question.as_of == (as_of and start_of(as_of))
    assert (case.resolution and [label for label, won in case.resolution.known().items() if won]) == happened
    assert all(text in case.question.model_dump_json() for text in shown)
    assert re.findall("'(.*?)'", " ".join(dataset.notes)) == unused
