import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from delphic import Document, Question
from delphic.evidence.gate import distinct
from delphic.evidence.ranking import by_relevance, relevance
from delphic.evidence.routing import EvidenceLimit, deal, excerpts
from delphic.memory.foco.hindsight import Hindsight


def test_a_term_in_most_documents_still_counts():
    assert by_relevance("ferry", ["the weather", "ferry news", "ferry ferry"]) == [2, 1, 0]
    assert relevance("ferry", ["ferry"]) == pytest.approx([math.log(4 / 3)])


@pytest.mark.parametrize(
    ("query", "texts"),
    [
        ("央行会降息吗？", ["今天的天气很好", "分析师预计央行下月降息"]),
        ("日銀は利上げするか", ["明日の天気は晴れ", "日銀が利上げを検討"]),
        ("기준금리를 인하할까?", ["내일 날씨는 맑음", "기준금리가 동결됐다"]),
        ("ВЫБОРЫ?", ["погода", "выборы скоро"]),
    ],
)
def test_other_scripts_are_ranked(query, texts):
    assert by_relevance(query, texts) == [1, 0]


@given(st.text(), st.lists(st.text(), max_size=6))
def test_any_pool_gets_finite_scores(query, texts):
    scores = relevance(query, texts)
    assert len(scores) == len(texts) and all(0 <= one < math.inf for one in scores)


@given(st.integers(0, 60), st.integers(1, 9), st.integers(0, 100), st.sampled_from([None, "seed"]))
def test_every_document_is_dealt_once_and_evenly(count, agents, percent, seed):
    public, private = deal(list(range(count)), agents, percent / 100, seed)
    assert len(public) == count * percent // 100
    assert sorted(public + [one for hand in private for one in hand]) == list(range(count))
    assert max(map(len, private)) - min(map(len, private)) <= 1


@given(st.lists(st.text("ab .。\n", max_size=900), max_size=8), st.integers(200, 3000))
def test_excerpts_fit_their_room_and_are_whole_when_they_can_be(texts, chars):
    documents = [Document(id=str(number), text=text) for number, text in enumerate(texts)]
    fitted = excerpts("a", documents, EvidenceLimit(40, chars))
    assert sum(len(one["text"]) for one in fitted) <= chars
    assert all(bool(one["text"]) == bool(documents[int(one["id"])].text) for one in fitted)
    if sum(len(document.text) for document in documents) <= chars:
        assert all(one["text"] == documents[int(one["id"])].text for one in fitted)


def test_copies_and_empty_documents_are_dropped_and_ids_made_unique():
    evidence = Question(
        question="?", evidence=[{"id": "d1", "text": "A  b"}, "a b", "", {"id": "d1", "text": "c"}]
    ).evidence
    assert len({document.id for document in evidence}) == 4
    assert [document.text for document in distinct(evidence)] == ["A  b", "c"]


EVENTS = [
    Question(
        question="Will Real Madrid beat Girona in the Cup Final by 2 goals?", description="The final is in Seville."
    ),
    Question(question="Will Bitcoin close above $105,000?", outcomes=["Yes", "No"]),
    Question(question="央行会降息吗？"),
]


@pytest.mark.parametrize(
    "lesson",
    [
        "Girona defend badly.",
        "never bet against madrid",
        "Crowds in Seville matter.",
        "Resistance lies at 105000.",
        "As on 3 March, expect rain.",
        "The 2026 season is unusual.",
        "Such a question resolved Yes.",
        "Watch what 央行 says.",
    ],
)
def test_hindsight_is_found(lesson):
    assert Hindsight(EVENTS).found_in(lesson)


@pytest.mark.parametrize(
    "lesson",
    [
        "In a final, the favourite wins about 60% of the time; stay below 0.85.",
        "Will power and rest may matter. If nothing changes, the question resolves No.",
        "Check the last 10 matches, and whether a draw counts as No.",
    ],
)
def test_general_lessons_pass(lesson):
    assert Hindsight(EVENTS).found_in(lesson) is None
