"""A ForecastBench round, from its question set to a submission."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from delphic.domain.errors import HaltError, InputError
from delphic.domain.forecast import answer_of
from delphic.live.agenda import Agenda
from delphic.runtime.batch import Attempt, check_ready
from delphic.sources.files import read_questions
from delphic.sources.rounds import live_if_due
from delphic.sources.submissions import forecastbench_submission


@dataclass
class Round:
    """`submission` has no row for a question that is `missing`. After its due date a round is not live."""

    due: str
    is_live: bool
    questions: int
    attempts: list[Attempt] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    missing: int = 0
    submission: dict[str, Any] = field(default_factory=dict)


def run_round(question_set: Path, names: dict[str, str], agenda: Agenda, advance: Callable[[], None]) -> Round:
    """Run again, it forecasts only the questions that still lack a forecast."""
    budget = agenda.workspace.budget
    # With nothing forecast yet, this refuses a wrong file or a blank name before anything is paid for.
    forecastbench_submission(question_set, {}, partial=True, **names)
    check_ready(agenda.settings, agenda.parts, budget.usd if budget else None)
    questions = [case.question for case in live_if_due(read_questions(question_set)).cases]
    if not questions:
        raise InputError(f"{question_set}: has no question to forecast.")
    due_date = questions[0].id.partition("/")[0]
    result = Round(due_date, all(question.as_of is None for question in questions), len(questions))

    def take(made: Attempt) -> None:
        result.attempts.append(made)
        advance()

    with agenda.workspace.ledger.lock("round"):
        latest, due = agenda.latest(questions), []
        for question in questions:
            if (entry := latest.get(question.id)) and agenda.would_repeat(entry, question):
                take(Attempt(question, entry.forecast, stored=True))
            else:
                due.append(question)
        try:
            agenda.forecast(due, take)
        except HaltError as error:
            result.errors.append(str(error))
    result.errors += [f"{one.question.id}: {one.error}" for one in result.attempts if one.error]
    answers = {one.question.id: answer_of(one.forecast) for one in result.attempts if one.forecast}
    result.missing = len(questions) - len(answers)
    result.submission = forecastbench_submission(question_set, answers, partial=True, **names)
    return result
