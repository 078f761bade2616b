"""A thing is known from the latest date that it carries, whatever that date is called."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.documents import Document as LangChainDocument
from langchain_core.runnables import RunnableLambda

from delphic import Document, build_forecast_graph, forecast_graph, read_questions
from delphic.domain.utc import end_of, known_from, now, start_of
from delphic.evidence.files import load_evidence
from delphic.evidence.providers import from_retriever
from delphic.sources.documents import read_document
from delphic.sources.files import cases_from_rows
from delphic.sources.outcomes import read_outcomes
from tests.support.benchmark_files import save, save_round
from tests.support.evidence_files import PAGE, save_pdf, save_word

EARLY, LATE = "2026-02-01", "2026-03-05"
MIDNIGHTS = "2026-03-01T00:00:00.000Z", "2026-03-01 00:00:00+00:00", 1772323200, 1772323200000, start_of("2026-03-01")
LATER = [
    *({name: LATE} for name in ("updated", "lastmod", "article:modified_time", "dateModified", "publised", "zeit")),
    {"date": LATE},
    *({"seendate": value} for value in ("20260305T000000Z", 20260305, "20260305101500", "2026年3月5日")),
    {"indexed": "20260305T000000Z"},
    {"day": "20260305"},
    {"timestamp": int(start_of(LATE).timestamp()) * 10**9},
    {"meta": {"date": LATE}},
    {"metadata": {"source": {"crawl": {"when": "5 March 2026"}}}},
    {"revisions": [{"by": "A", "on": EARLY}, {"by": "B", "on": LATE}]},
    {"timestamp": int(start_of(LATE).timestamp())},
    {"updatedAt": date(2026, 3, 5)},
    {"edited": "Thu, 05 Mar 2026 00:00:00 GMT"},
]


@pytest.mark.parametrize("later", LATER, ids=str)
@pytest.mark.parametrize("stated", [{}, {"published": EARLY}])
def test_a_record_is_dated_by_its_latest_date(stated, later):
    assert read_document({"text": "x", **stated, **later}).published == end_of(LATE)


@pytest.mark.parametrize("later", LATER, ids=str)
def test_so_are_files_langchain_documents_and_hits(tmp_path, later):
    about = {"published": EARLY, **later}
    (tmp_path / "a.md").write_text(
        "---\ntitle: A\n"
        + "".join(f"{json.dumps(name)}: {json.dumps(value, default=str)}\n" for name, value in about.items())
        + "---\nx"
    )
    (tmp_path / "b.jsonl").write_text(json.dumps({"text": "x", **about}, default=str))
    given = LangChainDocument("x", metadata=about)
    [case] = cases_from_rows([{"question": "Q?", "evidence": [given]}]).cases
    hits = from_retriever(RunnableLambda(lambda query: [given]))("q", as_of=None, limit=1)
    assert [one.published for one in (*load_evidence([tmp_path]), *case.question.evidence, *hits)] == [end_of(LATE)] * 4


@pytest.mark.parametrize(
    ("other", "published"),
    [
        ({"updated": "03/04/2026"}, "2026-04-03"),
        ({"updated": "March 2026"}, "2026-03-31"),
        ({"updated": "2026-03-04 10:00 IST"}, "2026-03-05"),
        ({"year": 2027}, "2027-12-31"),
        ({"fecha": "5 de marzo de 2026"}, "2026-12-31"),
        ({"stand": "Donnerstag, 5. März 2026"}, "2026-12-31"),
        ({"updated_parsed": [2026, 3, 5, 10, 15, 0, 3, 64, 0]}, "2026-03-05"),
        ({"year": 2026, "expires": "2030-01-01", "updated": True, "updated_by": "Ann", "update_count": 2027}, EARLY),
        ({"views": 1_800_000_000, "version": "1.2.30", "query": "news of 2026-12-01", "reading_time": "5 min"}, EARLY),
    ],
)
def test_vague_dates_count_late_and_other_values_not_at_all(other, published):
    assert read_document({"text": "x", "published": EARLY, **other}).published == end_of(published)


def test_a_date_of_no_certain_year_is_refused_by_name():
    [problem] = cases_from_rows(
        [{"question": "Q?", "evidence": [{"text": "x", "meta": {"age": "2 days ago"}}]}]
    ).problems
    assert "age: '2 days ago'" in problem


def test_a_stray_date_cannot_vouch_for_an_undated_hit():
    retriever = RunnableLambda(lambda query: [LangChainDocument("x", metadata={"born": "1950-02-03"})])
    assert from_retriever(retriever)("q", as_of=None, limit=1)[0].published is None


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(["meta", "metadata", "about", "x"]), max_size=3),
            st.sampled_from(["published", "date", "updated", "seen", "q"]),
            st.dates(date(2000, 1, 1), date(2030, 1, 1)),
            st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y", "%Y-%m-%dT00:00:00Z", "%Y/%m/%d"]),
        ),
        min_size=1,
        max_size=4,
        unique_by=lambda entry: (tuple(entry[0]), entry[1]),
    )
)
def test_no_name_depth_or_spelling_hides_a_date(entries):
    record = {"text": "x"}
    for path, name, day, spelling in entries:
        place = record
        for step in path:
            place = place.setdefault(step, {})
        place[name] = day.strftime(spelling)
    assert read_document(record).published == end_of(max(entry[2] for entry in entries))


@pytest.mark.parametrize(
    "later",
    [
        f'<meta property="article:modified_time" content="{LATE}T00:00:00.000Z">',
        f'<meta property="og:updated_time" content="{int(start_of(LATE).timestamp())}">',
        f'<meta http-equiv="last-modified" content="{LATE}">',
        f'<meta name="stand" content="{LATE}">',
        f'<script type="application/ld+json">{{"datePublished": "{EARLY}", "dateModified": "{LATE}"}}</script>',
        f'</head><body><time class="updated" datetime="{LATE}">Thursday</time>',
    ],
)
def test_an_updated_page(tmp_path, later):
    (tmp_path / "a.html").write_text(PAGE.format(f'<meta property="article:published_time" content="{EARLY}">{later}'))
    assert load_evidence([tmp_path])[0].published == end_of(LATE)


def test_pdf_and_word_files_are_dated_by_their_properties(tmp_path):
    save_pdf(tmp_path / "a.pdf", "A", {"/CreationDate": "D:20260201120000+01'00'", "/ModDate": "D:20260305"})
    save_word(tmp_path / "b.docx", "B", f"<c:created>{EARLY}T09:00:00Z</c:created><c:modified>{LATE}</c:modified>")
    assert [document.published for document in load_evidence([tmp_path])] == [end_of(LATE)] * 2


@pytest.mark.parametrize("stamp", MIDNIGHTS, ids=str)
def test_midnight_is_the_whole_day_for_documents_and_outcomes(tmp_path, stamp):
    rows = [
        {"question": "A?", "outcome": True, "resolved_on": stamp, "evidence": [{"text": "x", "published": stamp}]},
        {"question": "B?", "outcome": True, "closes": stamp},
    ]
    first, second = cases_from_rows(rows).cases
    (tmp_path / "o.json").write_text(json.dumps({"id": "a", "outcome": True, "resolved_on": stamp}, default=str))
    assert {
        first.question.evidence[0].published,
        first.resolution.first_known,
        second.resolution.first_known,
        read_outcomes(tmp_path / "o.json").rows[0].resolved_on,
    } == {end_of("2026-03-01")}


def test_any_other_time_is_kept():
    assert known_from("2026-03-01T00:00:01Z") == datetime(2026, 3, 1, 0, 0, 1, tzinfo=UTC)
    assert known_from("2026-03-01T00:00:00-05:00") == start_of("2026-03-02T04:59:59.999999Z")
    assert known_from(known_from(MIDNIGHTS[0])) == end_of("2026-03-01")


def test_nothing_late_reaches_a_prompt(provider):
    evidence = [
        {"text": "SEEN", "published": EARLY},
        {"text": "LATE one", "published": EARLY, "updated": LATE},
        Document(text="LATE two", published=MIDNIGHTS[0]),
        LangChainDocument("LATE three", metadata={"meta": {"date": LATE}}),
    ]
    pages = [
        LangChainDocument(f"LATE {day}", metadata={"url": "https://news.test/a", "date": day}) for day in (EARLY, LATE)
    ]
    for graph in forecast_graph, build_forecast_graph(search=RunnableLambda(lambda query: pages)):
        graph.invoke({"question": "Q?", "asked_on": "2026-03-01", "evidence": evidence}, context={"preset": "cot"})
    prompts = " ".join(call.prompt for call in provider.seen)
    assert "SEEN" in prompts and "LATE" not in prompts


def test_outcomes_dated_only_by_their_close_are_counted_and_never_early():
    rows = [
        {"id": "a", "closes": EARLY},
        {"id": "b", "closes": EARLY, "finalized": LATE},
        {"id": "c", "closes": now() + timedelta(days=9)},
        {"id": "d", "resolution_date": EARLY, "resolved_at": LATE},
    ]
    dataset = cases_from_rows({"question": "Q?", "as_of": "2026-01-01", "outcome": True} | row for row in rows)
    a, b, c, d = (case.resolution.first_known for case in dataset.cases)
    assert (a, b, d) == (end_of(EARLY), end_of(LATE), end_of(LATE)) and c <= now()
    assert dataset.assumed_dates == {"a": "closes", "b": "closes", "c": "now"}
    assert any(note.startswith("2 outcome(s) have no resolved_on") for note in dataset.notes)


@pytest.mark.parametrize(("as_of", "is_known"), [("2026-02-10", False), ("2026-02-19", False), ("2026-02-20", True)])
def test_forecastbench_as_of_an_earlier_day(tmp_path, as_of, is_known):
    question = read_questions(save_round(tmp_path), as_of=as_of).cases[-1].question
    assert question.as_of == start_of(as_of)
    assert ("4.5" in question.model_dump_json(), question.current_value == 4.5) == (is_known, is_known)


def test_a_benchmarks_undated_pool_is_not_known_before_its_cutoff(tmp_path):
    row = {"qid": "m", "question": "Q?", "evidence": [{"content": "News."}], "evidence_cutoff_date": "2026-03-04"}
    path = save(tmp_path / "pool.json", row | {"outcome": True, "resolution_date": LATE})
    for options in {"as_of": EARLY}, {"lead_days": 30}:
        question = read_questions(path, **options).cases[0].question
        assert question.evidence[0].published > question.as_of
    assert read_questions(path, lead_days=1) == read_questions(path)
