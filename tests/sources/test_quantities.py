"""Questions about numbers, dates and series, in files, Python and the command line."""

import json
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from delphic import read_questions
from delphic.cli.targets import read_target
from delphic.domain.errors import InputError
from delphic.domain.series import Series
from delphic.domain.utc import end_of, start_of
from delphic.sources.files import cases_from_rows
from delphic.sources.history import read_history
from delphic.sources.questions import read_question
from tests.support.benchmark_files import save

PAIRS = [["2026-01-02", 1234.5], ["2026-01-13", 1240.0], ["2026-02-03", -0.25]]
CLEAN = "date,value\n2026-01-02,1234.5\n2026-01-13,1240\n2026-02-03,-0.25\n"
ROW = {"id": "a", "question": "How much?", "kind": "numeric", "as_of": "2026-03-01", "target_date": "2026-03-08"}


def history(tmp_path, text, name="h.csv"):
    (tmp_path / "h.csv").write_text(text, encoding="utf-8")
    return read_history(name, tmp_path).pairs()


def one(**fields):
    dataset = cases_from_rows([ROW | fields])
    assert not dataset.problems
    return dataset.cases[0]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.partition("\n")[2],
        "observation_date,DGS10\n2026-01-01,\n2026-01-02,1234.5\n2026-01-05,.\n2026-01-13,1240\n2026-02-03,-.25\n",
        "Rates, daily;\n\nTag;Kurs;\n03.02.2026;-0,25;\n13.01.2026;1.240;\n;;\n02.01.2026;1.234,50;\nSource: us\n",
        'Date,Price\n1/2/26,"$1,234.50"\n1/13/26,"$1,240"\n2/3/26,-$0.25\n',
        ",ticker,close,Date\n0,X,1234.5,2026-01-02 00:00:00-05:00\n1,X,1240,13 Jan 2026\n2,X,-0.25,20260203\n",
        "Date\tRain\n(day)\t(mm)\n" + CLEAN.partition("\n")[2].replace(",", "\t"),
    ],
)
def test_a_history_as_it_is_saved(tmp_path, text):
    assert history(tmp_path, text) == PAIRS


def test_a_period_counts_from_its_last_day_and_a_local_day_stays_itself(tmp_path):
    text = "period,x\n2024,1\n2025Q1,2\n2025-04,3\nMay 2025,4\n2025-07-01 00:00:00+09:00,5\n"
    days = ["2024-12-31", "2025-03-31", "2025-04-30", "2025-05-31", "2025-07-01"]
    assert [day for day, _ in history(tmp_path, text)] == days


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Date,Open,Close\n2026-01-02,1,2\n", r"2 columns of values \('Open', 'Close'\).*'h.csv#Close'"),
        ("date,value\n", "no line holds a date and a number"),
        ("date,value\n01/02/2026,1\n01/03/2026,2\n", "line 2: .*could be 2026-01-02 or 2026-02-01"),
        ('date,value\n2026-01-02,"1,234"\n', "line 2: .*could be 1234 or 1.234"),
        ("date,value\n2026-01-02,1\n2026-01-03,1,5\n", "line 3: more cells"),
        ("date,value\n2026-01-02,1\n2026-01-03,high\n", "line 3: 'high' is not a number"),
        ("date,value\n2026-01-01,#REF!\n2026-01-02,1\n", "line 2: '#REF!' is not a number"),
        ("date,value\n2026-01-02,1\nTotal,1\n", "line 3: 'Total' is not a date"),
        ("date,value\n2026-01-02,1\n2026-01-02,2\n", "two values"),
    ],
)
def test_an_unclear_history_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"h.csv: .*{cause}"):
        history(tmp_path, text)


def test_one_of_several_columns_is_chosen_by_name(tmp_path):
    assert history(tmp_path, "Date,Open,Adj Close\n2026-01-02,1,2\n", "h.csv#adj close") == [["2026-01-02", 2]]


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=20, max_size=30),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"]),
    st.sampled_from([("\t", ",."), (";", ".,"), (";", " ,"), (",", "\0.")]),
)
def test_any_series_survives_a_table(tmp_path_factory, cents, spelling, style):
    separator, (group, point) = style
    pairs = [(date(2025, 1, 1) + timedelta(days), value / 100) for days, value in enumerate(cents)]
    marks = str.maketrans({",": group.strip("\0"), ".": point})
    lines = [f"{day:{spelling}}{separator}{f'{value:,.2f}'.translate(marks)}" for day, value in pairs]
    assert history(tmp_path_factory.getbasetemp(), "\n".join([f"d{separator}v", *lines])) == Series.of(pairs).pairs()


def test_a_files_questions_share_the_history_beside_it(tmp_path):
    (tmp_path / "h.csv").write_text(CLEAN)
    rows = [
        ROW | {"id": name, "history": file} for name, file in zip("abc", ["../h.csv"] * 2 + ["no.csv"], strict=True)
    ]
    dataset = read_questions(save(tmp_path / "sub/q.csv", rows))
    first, second = (case.question.history for case in dataset.cases)
    assert first is second and first.pairs() == PAIRS
    assert "line 4: history: " in dataset.problems[0] and "No such file" in dataset.problems[0]


def test_only_files_and_the_command_line_may_name_a_file(tmp_path, monkeypatch):
    (tmp_path / "h.csv").write_text(CLEAN)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Only a question file or the command line"):
        read_question(ROW | {"history": "h.csv"})
    assert cases_from_rows([ROW | {"history": "h.csv"}]).problems
    options = {"kind": "numeric", "history": "h.csv", "range": {"min": "-0,5"}}
    question = read_target("How much?", options, []).cases[0].question
    assert (question.history.pairs(), question.range.min) == (PAIRS, -0.5)
    with pytest.raises(InputError, match="--kind takes"):
        read_target("How much?", {"kind": "big"}, [])


def test_a_history_in_a_cell_or_from_pandas():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(PAIRS, columns=["day", "value"])
    dated = frame.set_index(pandas.to_datetime(frame["day"]))
    for given_as in json.dumps(PAIRS), dict(PAIRS), frame, dated["value"], dated[["value"]]:
        assert read_question(ROW | {"history": given_as}).history.pairs() == PAIRS


@pytest.mark.parametrize(
    "fields",
    [
        {"range": '{"min": 0.5, "max": 1000, "open_max": true}'},
        {"range": "0,5..1 000", "open_max": "TRUE"},
        {"range": [0.5, 1000], "open_upper_bound": True},
        {"kind": None, "Question Type": "Continuous", "range_min": "0.5", "Max": "1000", "open_max": "yes", "step": ""},
    ],
)
def test_ways_to_write_a_range(fields):
    assert one(**fields) == one(range={"min": 0.5, "max": 1000.0, "open_max": True})


@pytest.mark.parametrize(
    ("fields", "value"),
    [
        ({"outcome": "1.234,5"}, 1234.5),
        ({"outcome": 0}, 0),
        ({"outcome": "4,5 %", "unit": "%"}, 4.5),
        ({"outcome": "above_upper_bound", "max": 5, "open_max": True}, "above"),
        ({"outcome": "5 March 2026", "kind": "date", "min": date(2026, 1, 1)}, "2026-03-05T12:00:00+00:00"),
    ],
)
def test_outcomes_on_a_scale(fields, value):
    assert one(**fields).resolution.known() == {"value": value}


def test_a_value_is_not_known_before_its_day():
    assert one(outcome=1, closes="2026-03-02").resolution.first_known == end_of("2026-03-08")
    assert one(kind="date", outcome="2026-05-01").resolution.first_known == end_of("2026-05-01")
    assert one(outcome="annulled").resolution.void and one(kind="date", outcome="void").resolution.void


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"min": 5, "max": 1}, "must be below max"),
        ({"max": "inf"}, "max: 'inf' is not a finite number"),
        ({"range": "wide"}, "0..100"),
        ({"kind": "numerc"}, "Did you mean 'numeric'"),
        ({"kind": None, "outcome": "3.2"}, "give it the kind numeric"),
        ({"outcome": "1,234"}, "could be 1234 or 1.234"),
        ({"outcome": True}, "not a number"),
    ],
)
def test_what_is_refused(fields, cause):
    [problem] = cases_from_rows([ROW | fields]).problems
    assert cause in problem


def test_a_kind_of_the_users_own_is_only_named():
    dataset = cases_from_rows([ROW | {"kind": "sports", "min": 3}])
    assert dataset.cases[0].question.kind is None and "'kind', 'min'" in dataset.notes[0]


@pytest.mark.parametrize(
    ("wording", "truth", "value"),
    [
        ("2026-01-27, what will the day's high of Brill Inc be?", "[59.21]", 59.21),
        ("How many points will the top team have?", "['1,204']", 1204),
        ("请预测2026-01-27的羊肉平均价格是多少元/公斤？", 59.21, 59.21),
        ("What will be the names of the top 3 by sales?", "[1984]", None),
        ("What will the score be?", "['2-1']", None),
    ],
)
def test_futurex_numbers(tmp_path, wording, truth, value):
    prompt = f'The event to be predicted: "{wording}"\nIMPORTANT: End with \\boxed{{YOUR_PREDICTION}}'
    row = {"id": "n", "prompt": prompt, "end_time": "2026-01-27", "ground_truth": truth}
    dataset = read_questions(save(tmp_path / "a.json", row))
    assert [case.resolution.known() for case in dataset.cases] == [{"value": value}] * (value is not None)
    assert all(case.question.as_of == start_of("2026-01-20") for case in dataset.cases)


def test_the_real_series_are_read_whole(shared_data):
    for name in "questions", "comparisons":
        dataset = read_questions(shared_data / "series" / f"{name}.jsonl")
        assert (len(dataset.cases), dataset.problems, dataset.notes) == (560, [], [])
        assert len({id(case.question.history) for case in dataset.cases}) == 14


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        *(("month", one) for one in ("%b-%y", "%b-%Y", "%m/%Y", "%Y/%m", "%YM%m", "%Y-%m")),
        ("Year,Month", "%Y,%m"),
        ("Month,Year", "%B,%Y"),
        ("Year,Month,Day", "%Y,%m,%d"),
    ],
)
def test_a_month_is_known_from_its_end_however_it_is_written(tmp_path, header, spelling):
    days = ["1999-12-31", "2025-01-31", "2025-02-28"]
    text = "".join(f"{start_of(day):{spelling}},{value}\n" for value, day in enumerate(days))
    assert history(tmp_path, f"{header},level\n{text}") == [[day, value] for value, day in enumerate(days)]


@pytest.mark.parametrize(("period", "day"), [("2025-W01", "2025-01-05"), ("Q3 2025", "2025-09-30")])
def test_so_are_a_week_and_a_quarter(tmp_path, period, day):
    assert history(tmp_path, f"period,level\n{period},1\n") == [[day, 1]]


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d.%m.%y"])
def test_in_a_monthly_series_the_day_is_the_number_that_never_changes(tmp_path, spelling):
    days = ["2024-11-01", "2024-12-01", "2025-01-01", "2025-02-01"]
    text = "".join(f"{start_of(day):{spelling}},1\n" for day in days)
    assert history(tmp_path, f"date,level\n{text}") == [[day, 1] for day in days]


def test_a_day_of_release_is_not_passed_over_but_that_of_the_download_is(tmp_path):
    with pytest.raises(InputError, match="the later 'released'"):
        history(tmp_path, "date,released,level\n2025-01-01,2025-02-14,1\n2025-02-01,2025-03-13,2\n")
    assert len(history(tmp_path, "date,saved,level\n2025-01-01,2025-04-14,1\n2025-02-01,2025-04-14,2\n")) == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"outcome": 3, "resolved_on": "2026-04-15"},
        {"kind": None, "above": 1, "history": PAIRS, "outcome": True, "resolved_on": "2026-04-15"},
        {"kind": "date", "target_date": None, "closes": "2026-06-01", "outcome": "2026-03-08"},
        {"kind": "date", "target_date": None, "outcome": "2026-03-08"},
    ],
)
def test_a_lead_time_never_ends_after_the_day_that_is_asked_about(fields):
    [case] = cases_from_rows([ROW | fields], lead_days=5).cases
    assert case.question.as_of == start_of("2026-03-03")


def test_a_value_that_came_out_after_as_of_is_cut_from_the_history():
    case = one(history=PAIRS, target_date="2026-02-03", outcome=-0.25, resolved_on="2026-03-10")
    assert case.question.history.pairs() == PAIRS[:2]


@pytest.mark.parametrize(("day", "is_scored"), [("2026-02-28", False), ("2026-03-01", True)])
def test_a_day_before_as_of_is_no_result_to_forecast(day, is_scored):
    case = one(kind="date", outcome=day)
    assert bool(case.resolution.unknown(case.question.as_of)) == is_scored
