"""Submission files for ForecastBench and FutureX, from forecasts keyed by question id."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.spaces import Answer
from delphic.sources import futurex
from delphic.sources.files import KEY_COLUMNS, format_of, questions_in, with_known_names
from delphic.sources.rows import Row, read_rows


def forecastbench_submission(
    question_set: Path,
    forecasts: Mapping[str, Answer],
    *,
    organization: str,
    model: str,
    model_organization: str,
    partial: bool = False,
) -> dict[str, Any]:
    """One row for each market question, and one for each dataset question and date. If `partial`, some may lack one."""
    names = {"organization": organization, "model": model, "model_organization": model_organization}
    if blank := [name for name, value in names.items() if not value.strip()]:
        raise InputError(f"A ForecastBench submission needs {' and '.join(blank)}.")
    rows, questions = _covered(Path(question_set), "forecastbench", forecasts, partial=partial)
    entries = [
        {
            "id": question.series.removeprefix(f"{question.source}/"),
            "source": question.source,
            "forecast": forecasts[question.id][label],
            "resolution_date": None if question.exclusive else label,
        }
        for question in questions.values()
        for label in question.choices.scored
    ]
    return names | {"question_set": rows[0].fields.get("question_set", Path(question_set).name), "forecasts": entries}


def futurex_submission(questions: Path, forecasts: Mapping[str, Answer]) -> list[dict[str, str]]:
    """An answer for each question. That of an open-ended one is empty."""
    rows, asked = _covered(Path(questions), "futurex", forecasts)
    prompts = {str(row.fields.get("id", "")).strip(): row.fields["prompt"] for row in rows}
    return [
        {"id": name, "prediction": _answer(asked[name], prompt, forecasts[name]) if name in asked else ""}
        for name, prompt in prompts.items()
    ]


def _answer(question: Question, prompt: str, answer: Answer) -> str:
    """A number's median, or the key of the likeliest option and, where several can happen, of each likely one."""
    if question.kind:
        return f"{answer['0.5']:.10g}"
    _, options, _ = futurex.read_prompt(prompt)
    best = max(question.outcomes, key=answer.__getitem__)
    return ", ".join(
        key for key, label in options.items() if label == best or (not question.exclusive and answer[label] > 0.5)
    )


def _covered(
    path: Path, benchmark: str, forecasts: Mapping[str, Answer], *, partial: bool = False
) -> tuple[list[Row], dict[str, Question]]:
    """The file's rows and questions, provided that each has a whole forecast. If `partial`, just those that have."""
    rows = list(with_known_names(read_rows(path, KEY_COLUMNS)))
    if format_of(rows) != benchmark:
        raise InputError(f"{path}: is not a {benchmark} file of questions.")
    dataset = questions_in(path, [(path, rows.copy())])
    if dataset.problems:
        raise InputError(f"{path}, {dataset.problems[0]}")
    questions = {case.question.id: case.question for case in dataset.cases}
    missing = [name for name, question in questions.items() if not _is_whole(question, forecasts.get(name, {}))]
    if missing and not partial:
        shown = ", ".join(missing[:10]) + (f" and {len(missing) - 10:,} more" if len(missing) > 10 else "")
        raise InputError(f"{len(missing):,} of {len(questions):,} questions have no complete forecast: {shown}.")
    return rows, {name: question for name, question in questions.items() if name not in missing}


def _is_whole(question: Question, answer: Answer) -> bool:
    return "0.5" in answer if question.kind else all(0 <= answer.get(label, -1) <= 1 for label in question.outcomes)
