"""The screen, on the shared cases and on model-written ones of our own."""

import random
from functools import cache

import pytest

from delphic import Question
from delphic.memory.foco.hindsight import Hindsight
from delphic.sources.files import read_questions
from tests.support.questions import read_lines

ASKED = [
    "Will Corby win on 2026-03-07?",
    "Will Racing beat Hythe in the Northern Cup?",
    "Will the highest temperature in Leeds be above 61°F?",
    "Will the ECB raise its rate in June?",
    "Will copper close above $9,450?",
    "会不会下雪",
]
EVIDENCE = "The NWS and xG models agree, said Maud Finch. Horse racing was off. Fans of Racing stayed in."


@pytest.mark.parametrize(
    "text",
    [
        "Rolling xG predicts results better than the table, and the NWS forecast beats climatology.",
        "The ECB signals its moves in advance. In June and December it publishes projections.",
        "If the favourite won the first leg, shade it down by 5-10 points.",
        "Polls released by a campaign overstate it. The price quoted on the day includes a margin.",
        "Check: Lineups announced; Was the preview written this week?\nBeware: Counting goals scored in friendlies",
        "The station named in the rules decides. The side ranked higher wins more.",
        "Forecasts above 60% came true less often than stated.",
        "A 200-day average adds nothing, nor does a sample under 1,000.",
        "Cup Ties And Racing Form.\nRacing conditions matter.",
    ],
)
def test_a_fields_own_words_pass(text):
    assert Hindsight([Question(question=one) for one in ASKED], [EVIDENCE] * 60).found_in(text) is None


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Corby are strong at home.", "the name 'Corby'"),
        ("Is hythe at home?", "the name 'hythe'"),
        ("Always back Racing.", "the name 'Racing'"),
        ("常常下雪", "the name"),
        ("It is coldest on March 7.", "the date"),
        ("Treat $9450 as a floor.", "the figure"),
        ("Racing failed to score.", "story"),
        ("The visitors scored twice after a red card.", "story"),
        ("Inflation came in at 3.8%, well above consensus.", "story"),
        ("Prices dropped 12% in a weekend.", "story"),
        ("Hiring slowed in May.", "story"),
        ("Rain arrived early that afternoon.", "story"),
    ],
)
def test_what_belongs_to_one_event_is_found(text, found):
    assert found in Hindsight([Question(question=one) for one in ASKED], [EVIDENCE] * 60).found_in(text)


@pytest.mark.parametrize(
    "prose", ["See example.org/daily/gb/leeds/today", "It rained in Leeds. " * 30 + "i love leeds"]
)
def test_a_name_is_still_a_name_if_it_is_once_written_in_lower_case(prose):
    hindsight = Hindsight([Question(question="Will Rain fall in Leeds?")], [f"{prose} Some rain fell."])
    assert hindsight.found_in("Leeds is wet.") == "the name 'Leeds'"
    assert hindsight.found_in("Rain is common.") is None


@pytest.mark.parametrize("size", [0, 60])
def test_the_shared_cases(shared_data, size):
    files = sorted(shared_data.glob("polygym/*.jsonl"))
    asked = {case.question.id: case.question for file in files for case in read_questions(file).cases}

    @cache
    def hindsight(ids):
        others = random.Random(0).sample(sorted(asked.keys() - ids), max(size - len(ids), 0))
        questions = [asked[name] for name in (*ids, *others)]
        return Hindsight(questions, ("\n".join(one.text[:1300] for one in each.evidence) for each in questions[:40]))

    cases = read_lines(shared_data / "screen_cases.jsonl")
    found = [
        one["leaks"] for one in cases if hindsight(tuple(one["questions"])).found_in("{name}.\n{text}".format(**one))
    ]
    assert found.count(False) <= 2 and found.count(True) >= 12
