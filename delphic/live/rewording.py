"""A question with no id of its own gets another derived id when a typo in it is mended."""

from collections import defaultdict
from collections.abc import Sequence

from delphic.domain.question import Question
from delphic.ledger import Ledger
from delphic.ledger.sameness import same_question

_MOST_LETTERS_APART = 6


def earlier_ids(ledger: Ledger, questions: Sequence[Question]) -> dict[str, str]:
    """By derived id, that of the one open question that differs only by slips. A match is kept for the next reading."""
    derived = [question for question in questions if question.id.startswith("q-")]
    on_record = ledger.occasions(question.id for question in derived)
    unknown = [question for question in derived if not on_record[question.id]]
    if not unknown:
        return {}
    found = ledger.notes("reworded", keys=[question.id for question in unknown])
    taken, waiting = {question.id for question in questions}, defaultdict(list)
    for one in ledger.open_questions():
        if one.id.startswith("q-") and one.id not in taken:
            waiting[one.description, one.closes, one.target_date].append(one)
    for question in unknown:
        alike = waiting[question.description, question.closes, question.target_date]
        ids = {one.id for one in alike if _is_mended(one, question)}
        if len(ids) == 1 and question.id not in found and ids.isdisjoint(found.values()):
            [found[question.id]] = ids
    ledger.save_notes("reworded", found)
    return found


def _is_mended(earlier: Question, question: Question) -> bool:
    if abs(len(earlier.question) - len(question.question)) > _MOST_LETTERS_APART:
        return False
    if not same_question(earlier, question):
        return False
    return Question.parse(dict(question) | {"id": None, "question": earlier.question}).id == earlier.id
