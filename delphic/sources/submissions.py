"""Submission files for ForecastBench and FutureX, from forecasts keyed by question id."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import Probabilities, Question
from delphic.sources import futurex
from delphic.sources.files import KEY_COLUMNS, format_of, questions_in
from delphic.sources.rows import Row, read_rows


def forecastbench_submission(
    question_set: Path,
    forecasts: Mapping[str, Probabilities],
    *,
    organization: str,
    model: str,
    model_organization: str,
) -> dict[str, Any]:
    """One row for each market question, and one for each dataset question and date."""
    names = {"organization": organization, "model": model, "model_organization": model_organization}
    if blank := [name for name, value in names.items() if not value.strip()]:
        raise InputError(f"A ForecastBench submission needs {' and '.join(blank)}.")
    rows, questions = _covered(Path(question_set), "forecastbench", forecasts)
    entries = [
        {
            "id": question.series.removeprefix(f"{question.source}/"),
            "source": question.source,
            "forecast": forecasts[question.id][label],
            "resolution_date": None if question.exclusive else label,
        }
        for question in questions.values()
        for label in question.space.scored
    ]
    return names | {"question_set": rows[0].fields.get("question_set", Path(question_set).name), "forecasts": entries}


def futurex_submission(questions: Path, forecasts: Mapping[str, Probabilities]) -> list[dict[str, str]]:
    """An answer for each question. That of an open-ended one is empty."""
    rows, asked = _covered(Path(questions), "futurex", forecasts)
    prompts = {str(row.fields.get("id", "")).strip(): row.fields["prompt"] for row in rows}
    return [
        {"id": name, "prediction": _answer(asked[name], prompt, forecasts[name]) if name in asked else ""}
        for name, prompt in prompts.items()
    ]


def _answer(question: Question, prompt: str, probabilities: Probabilities) -> str:
    """The key of the likeliest option and, where several can happen, of each that is more likely than not."""
    _, options, _ = futurex.read_prompt(prompt)
    best = max(question.outcomes, key=probabilities.__getitem__)
    return ", ".join(
        key
        for key, label in options.items()
        if label == best or (not question.exclusive and probabilities[label] > 0.5)
    )


def _covered(
    path: Path, benchmark: str, forecasts: Mapping[str, Probabilities]
) -> tuple[list[Row], dict[str, Question]]:
    """The file's rows and questions, provided that every outcome has a probability."""
    rows = read_rows(path, KEY_COLUMNS)
    if format_of(rows) != benchmark:
        raise InputError(f"{path}: is not a {benchmark} file of questions.")
    dataset = questions_in(path, [(path, rows.copy())])
    if dataset.problems:
        raise InputError(f"{path}, {dataset.problems[0]}")
    questions = {case.question.id: case.question for case in dataset.cases}
    missing = [
        name
        for name, question in questions.items()
        if not all(0 <= forecasts.get(name, {}).get(label, -1) <= 1 for label in question.outcomes)
    ]
    if missing:
        shown = ", ".join(missing[:10]) + (f" and {len(missing) - 10:,} more" if len(missing) > 10 else "")
        raise InputError(f"{len(missing):,} of {len(questions):,} questions have no complete forecast: {shown}.")
    return rows, questions
