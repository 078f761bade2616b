import csv
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.utc import end_of, now, start_of
from delphic.sources.files import cases_from_rows, read_questions
from delphic.sources.outcomes import read_outcomes
from delphic.sources.panels import read_panels
from delphic.sources.rows import read_rows
from delphic.sources.text import decode

CLEAN = """id,question,outcomes,as_of,market,current_value,outcome,resolved_on
007,Will the café reopen?,,2026-03-02,0.62,1234.5,true,2026-04-14
q2,"Goals, in all?",0|1|007|3 or more,2026-03-14,,,007,2026-04-02
"""
SEMICOLONS = """sep=;
My questions;;

ID; Question ;Outcomes;As Of;Market;Current value;Outcome;resolvedOn;My notes;;
007;Will the café reopen?;;02.03.2026;62 %;1.234,5;TRUE;14.04.2026;x;;
;;;;
q2;Goals, in all?;"0; 1; 007; 3 or more";14.03.2026;n/a;;007;02.04.2026 00:00:00
"""
AS_JSON = [
    {"id": "007", "question": "Will the café reopen?", "as_of": "2 March 2026", "market": 0.62, "outcome": True}
    | {"current_value": 1234.5, "resolved_on": "2026-04-14"},
    {"id": "q2", "question": "Goals, in all?", "outcomes": [0, 1, "007", "3 or more"], "as_of": "2026-03-14"}
    | {"market": float("nan"), "outcome": "007", "resolved_on": "2026-04-02"},
]


@pytest.fixture
def save(tmp_path):
    def write(content, name="file.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def one(**fields):
    return cases_from_rows([{"question": "Will it?"} | fields])


def test_csv_is_split_into_question_and_resolution(save):
    first, second = read_questions(save(CLEAN)).cases
    assert (first.question.id, first.question.market) == ("007", {"Yes": 0.62, "No": 0.38})
    assert first.question.as_of == datetime(2026, 3, 2, tzinfo=UTC)
    assert first.resolution.known(start_of("2026-04-14")) == {}
    assert first.resolution.known(start_of("2026-04-15")) == {"Yes": True, "No": False}
    assert second.resolution.known() == {"0": False, "1": False, "007": True, "3 or more": False}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").replace("Goals\t", "Goals,"),
        SEMICOLONS,
        json.dumps(AS_JSON, indent=2),
        json.dumps({"description": "Mine", "questions": AS_JSON}),
        "\n\n".join(map(json.dumps, AS_JSON)),
    ],
)
def test_every_way_of_saving_gives_the_same_cases(save, content):
    assert read_questions(save(content)) == read_questions(save(CLEAN))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("question\n", "is empty"),
        ("[]", "is empty"),
        ("name,age\nA,3\n", "no header row names a column 'question'"),
        ("question,as_of,as_of\nA,,\n", "'as_of' is there twice"),
        ('[\n{"question": "A"},\n{"question": "B"}\n', "not valid JSON at line 4"),
        ('{"question": "A", "as_of": "2026-01-01", "as_of": null}', "'as_of' is given twice"),
        ("question,as_of\nA,01/02/2026\nB,03/02/2026\n", "could be 2026-01-02 or 2026-02-01"),
        ("[" * 100_000, "nested too deeply"),
        (b"PK\x03\x04\x00\x00\x08\x00\x81\x00\x00", "Save it as UTF-8"),
        (b"PAR1 and no more", "Parquet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_with_nothing_usable_is_refused_with_the_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read_questions(save(content))


def test_limits_and_missing_files(save, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_questions(tmp_path / "absent.csv")
    with save("").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read_questions(tmp_path / "file.txt")
    with pytest.raises(InputError, match="separators and brackets"):
        read_questions(save("[" + "{}," * (limits.MAX_VALUES // 2)))
    monkeypatch.setattr(limits, "MAX_ROWS", 1)
    for content in (CLEAN, json.dumps(AS_JSON)):
        with pytest.raises(InputError, match="more than 1 rows"):
            read_questions(save(content))


def test_bad_rows_are_named_and_the_rest_kept(save):
    lines = [
        "id,question,as_of",
        "a,One?,",
        "b,,",
        "c,Two?,soon",
        "a,One?,",
        "a,Other?,",
        "d,A, b,c",
        'e,"Q" x,',
        "f,Ok?",
    ]
    dataset = read_questions(save("\n".join(lines)))
    assert [case.question.id for case in dataset.cases] == ["a", "f"]
    assert dataset.skipped == {"exact repeat": 1}
    causes = {3: "empty", 4: "'soon' is not a date", 6: "already used", 7: "more cells", 8: "quote"}
    for problem, (line, cause) in zip(dataset.problems, causes.items(), strict=True):
        assert problem.startswith(f"line {line}: ") and cause in problem


def test_a_broken_first_line_of_json_lines_loses_only_itself(save):
    dataset = read_questions(save('{"question": "A\n{"question": "B?"}\n3\n'))
    assert [case.question.question for case in dataset.cases] == ["B?"]
    assert [problem[:6] for problem in dataset.problems] == ["line 1", "line 3"]


def test_a_column_with_both_orders_of_day_and_month_settles_nothing():
    dataset = cases_from_rows({"question": "Q?", "as_of": day} for day in ("13/02/2026", "02/14/2026", "01/02/2026"))
    assert len(dataset.cases) == 2 and "row 3" in dataset.problems[0]


@pytest.mark.parametrize("name", ["as of", "asof", "AsOf", "as-of", "as_of_date"])
def test_spellings_of_a_field_are_understood(name):
    assert one(**{name: "2026-03-01"}).cases[0].question.as_of == start_of("2026-03-01")


@pytest.mark.parametrize("name", ["date", "published_at", "publishedAt"])
def test_a_documents_date_is_kept_under_other_names(name):
    [document] = one(evidence=[{"content": "x", name: "2026-03-01", "publisher": "P"}]).cases[0].question.evidence
    assert document.published == end_of("2026-03-01")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"evidance": ["x"]}, "Rename it to 'evidence'"),
        ({"as_fo": "2026-03-01"}, "Rename it to 'as_of'"),
        ({"date": "2026-03-01"}, "Rename it to 'as_of'"),
        ({"resolved": "2026-03-01", "outcome": True}, "Rename it to 'resolved_on'"),
        ({"evidence": '[{"text": "x"'}, "evidence: "),
        ({"outcomes": "A|A"}, "duplicate label"),
        ({"outcomes": "A, B", "exclusive": False}, "put | between"),
        ({"current_value": "1,234"}, "could be 1234 or 1.234"),
        ({"outcomes": "A|B|C", "market": "0.5|0.5"}, "2 prices for 3 outcomes"),
        ({"outcome": "perhaps"}, "not an outcome"),
    ],
)
def test_what_is_unclear_is_refused(fields, cause):
    [problem] = one(**fields).problems
    assert cause in problem


def test_users_own_columns_are_ignored():
    assert one(notes="x", market_id=3, resolved=True, volume=9, ends="2026-01-01") == one()


def test_when_an_outcome_is_known():
    assert one(outcome=False, closes="2026-04-01").cases[0].resolution.first_known == end_of("2026-04-01")
    before = now()
    assert one(outcome=0).cases[0].resolution.first_known >= before
    assert one(outcome="n/a").cases[0].resolution is None
    assert one(outcome="annulled").cases[0].resolution.void


def test_plain_outcomes(save):
    outcomes = read_outcomes(save("id,outcome,resolved on\n007,A|B,2026-04-01\nq2,yes,\nq3,,\nq2,no,\n"))
    assert [(row.row, row.id, row.resolved_on) for row in outcomes.rows] == [
        (2, "007", end_of("2026-04-01")),
        (3, "q2", None),
    ]
    assert [problem[:6] for problem in outcomes.problems] == ["line 4", "line 5"]
    for labels, winners in ((["A", "B", "C"], {"A", "B"}), (["A", "B", "A|B"], {"A|B"})):
        resolution = outcomes.rows[0].resolution(Question(question="Q?", outcomes=labels, exclusive=False), now())
        assert {label for label, happened in resolution.known(end_of("2026-04-01")).items() if happened} == winners


def test_a_question_file_gives_its_resolved_cases_as_outcomes(save):
    outcomes = read_outcomes(save(CLEAN + "q3,Open?\n"))
    assert ([case.question.id for case in outcomes.cases], outcomes.rows) == (["007", "q2"], [])


def test_panels(save):
    good = {"id": "a", "question": "Q?", "outcome": True, "model": "m", "rounds": [[0, 0.4], [0.3, 1]]}
    [panel] = read_panels(save(json.dumps(good)))
    assert (panel.model, panel.rounds, panel.case.resolution.known()["Yes"]) == ("m", good["rounds"], True)
    for rounds in ([[65.5]], [0.2], [[]], None, [[None]]):
        with pytest.raises(InputError, match="line 2"):
            read_panels(save(json.dumps(good) + "\n" + json.dumps(good | {"id": "b", "rounds": rounds})))


texts = st.text(st.characters(exclude_categories=["Cs", "Cc", "Z"]) | st.sampled_from(',;|"\n\t '), max_size=30)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts | st.sampled_from(["2026-03-01", "A|B", "[1]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "date", "Yes"]), inner),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from(",;\t"), st.sampled_from(["utf-8", "utf-16"]))
def test_any_wording_survives_a_table(tmp_path_factory, wordings, separator, encoding):
    rows = [(str(number), f"Q{wording}?") for number, wording in enumerate(wordings)]
    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows([("id", "question"), *rows])
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(table.getvalue().encode(encoding))
    assert [(case.question.id, case.question.question) for case in read_questions(path).cases] == rows


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.dictionaries(st.sampled_from([*Question.model_fields, "outcome", "resolved_on"]), values, max_size=3))
def test_any_row_is_a_case_or_a_problem(fields):
    dataset = one(**fields)
    assert len(dataset.cases) + len(dataset.problems) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_json_lines_read_alike_across_blocks(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr("delphic.sources.rows._BLOCK_BYTES", 60)
    asked = [f"Will café {number} open?" if number % 5 == 4 else f"Will shop {number} open?" for number in range(20)]
    lines = [json.dumps({"question": question}, ensure_ascii=False) for question in asked]
    (tmp_path / "q.jsonl").write_bytes("\r\n".join([*lines[:9], "", "{broken", *lines[9:]]).encode(encoding))
    dataset = read_questions(tmp_path / "q.jsonl")
    assert [case.question.question for case in dataset.cases] == asked
    assert [problem.partition(":")[0] for problem in dataset.problems] == ["line 11"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["", "£5", "™", "½ ½", "Ñ Ñ —", "“x” €"])
def test_even_the_shortest_text_is_decoded_exactly(text, encoding):
    assert decode(text.encode(encoding)) == text


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\x1a\ufeff")))
def test_utf_8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


def test_another_code_page_is_refused():
    with pytest.raises(InputError, match="unknown encoding"):
        decode("question\n明日、東京で雨が降りますか。".encode("shift_jis"))


def test_a_large_file_is_read_alike_and_need_not_be_held(save, monkeypatch):
    rows = [{"id": day, "question": "Café?", "as_of": f"{day}/02/2026", "evidence": [f"News {day}"]} for day in (1, 13)]
    lines = [*map(json.dumps, [*rows, rows[0], rows[1] | {"evidence": ["Other"]}]), "", "{broken"]
    path = save("\r\n".join(lines))
    whole = read_questions(path)
    monkeypatch.setattr("delphic.sources.rows._LARGE_BYTES", 100)
    assert read_rows(path, ["question"])[0].fields["evidence"] is None
    assert read_questions(path) == whole
    seen = []
    light = read_questions(path, keep=lambda case: seen.append(case) or whole.cases[0])
    assert (seen, light.cases, light.problems, light.skipped) == (
        whole.cases,
        whole.cases[:1] * 2,
        whole.problems,
        {"exact repeat": 1},
    )
