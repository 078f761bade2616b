"""Forecasts that someone else recorded, joined to their questions by id."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from delphic.domain.errors import ForecastError, InputError
from delphic.domain.forecast import Turn
from delphic.domain.question import Question, parse_probability
from delphic.domain.spaces import Answer, AnyOf, OneOf
from delphic.domain.utc import start_of
from delphic.sources.cells import is_blank, structured
from delphic.sources.rows import ROW_SUFFIXES, compact, read_rows, row_files_in

_ID_COLUMNS = ("id", "qid", "question_id")
_ANSWER_COLUMNS = ("quantiles", "probability", "probabilities", "forecast", "p_yes", "rounds")
# InfoDelphi's code records a failed call as 0.5, with one of these as its rationale.
_FAILURE_MARKS = ("[parse error]", "[error: ")


@dataclass
class Recordings:
    """Each forecaster's panels by question key, and a count of the rows left out, by reason.

    A panel on a non-exclusive list may cover only some of its outcomes.
    """

    panels: dict[str, dict[str, list[Turn]]] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, slots=True)
class _Said:
    """One answer, or one outcome of one. `variant` tells apart forecasters of one name, and `run` their reruns."""

    forecaster: str
    variant: str
    question: Question
    run: str
    seat: tuple[int, int]
    answer: Answer
    rationale: str


def read_recordings(path: Path, questions: Sequence[Question]) -> Recordings:
    """From a file or a folder of them. Any bad row stops the reading, since the rest would not be the whole record."""
    by_id, recordings = {question.id: question for question in questions}, Recordings()
    said: dict[tuple[str, str, str], list[tuple[str, _Said]]] = defaultdict(list)
    strangers: list[str] = []
    for file in _files(path):
        for row in read_rows(file, _ANSWER_COLUMNS):
            try:
                found = row.read(partial(_read_row, name=file.stem, questions=by_id, strangers=strangers))
            except InputError as error:
                raise InputError(f"{file}, {error}") from None
            if isinstance(found, str):
                recordings.skipped[found] += 1
            for one in () if isinstance(found, str) else found:
                said[one.forecaster, one.variant, one.question.key].append((f"{file}, {row.place}", one))
    if not said:
        example = (
            f" It has ids such as {strangers[0]!r}, and they have {next(iter(by_id), None)!r}." if strangers else ""
        )
        raise InputError(f"{path} holds no forecast of any of the questions.{example}")

    variants = Counter(name for name, _ in {key[:2] for key in said})
    for (name, variant, key), rows in sorted(said.items()):
        latest = max(one.run for _, one in rows)
        current = [(place, one) for place, one in rows if one.run == latest]
        recordings.skipped += Counter({"recorded forecast that a later run replaced": len(rows) - len(current)})
        recordings.panels.setdefault(f"{name} ({variant})" if variants[name] > 1 else name, {})[key] = _panel(current)
    return recordings


def lacks_questions(path: Path) -> bool:
    """Whether it is anything but one file of panels, each beside its question."""
    rows = [] if path.is_dir() else read_rows(path, _ANSWER_COLUMNS)
    return not any({"rounds", "question"} <= set(map(compact, row.fields)) for row in rows)


def plain_turn(question: Question, number: int, agent: int, answer: Answer, rationale: str = "") -> Turn:
    if question.kind:
        return Turn(round=number, agent=agent, quantiles=answer, rationale=rationale, evidence=[], cited=[])
    in_order = {label: answer[label] for label in question.outcomes if label in answer}
    return Turn(round=number, agent=agent, probabilities=in_order, rationale=rationale, evidence=[], cited=[])


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = row_files_in(path)
    if not files:
        raise InputError(f"{path}: holds no file of forecasts ({', '.join(ROW_SUFFIXES)}).")
    return files


def _read_row(
    fields: Mapping[str, Any], name: str, questions: Mapping[str, Question], strangers: list[str]
) -> list[_Said] | str:
    """What the row says, or why it is left out."""
    row = {compact(column): value for column, value in fields.items()}
    given_id, (column, given) = _first(row, _ID_COLUMNS)[1], _first(row, _ANSWER_COLUMNS)
    if isinstance(given_id, list):
        return "recorded forecast of a combination of two questions"
    question_id, label = str(given_id).strip(), None
    if "source" in row and (due := row.get("forecastduedate") or str(row.get("questionset") or "")[:10]):
        question_id = f"{start_of(due):%Y-%m-%d}/{row['source']}/{question_id}"
        label = None if is_blank(row.get("resolutiondate")) else f"{start_of(row['resolutiondate']):%Y-%m-%d}"
    rationale = str(row.get("rationale") or row.get("reasoning") or "")
    if is_blank(given) or rationale.startswith(_FAILURE_MARKS):
        return "recorded forecast that is empty or a failed call"
    if (question := questions.get(question_id)) is None:
        strangers.append(question_id)
        return "recorded forecast of no question in the data"
    if isinstance(question.space, AnyOf) and label:
        if label not in question.outcomes:
            return "recorded forecast for a date that its question does not ask about"
        given = {label: given}

    # Each of InfoDelphi's files is a method, whatever its model.
    forecaster = name if "pyes" in row else str(row.get("arm") or row.get("model") or name)
    variant = str(row.get("scenario") or row.get("organization") or row.get("seed") or "")
    said = _Said(forecaster, variant, question, str(row.get("runts") or ""), (1, 1), {}, rationale)
    return [replace(said, seat=seat, answer=_answer(question, one)) for seat, one in _seats(row, column, given)]


def _first(row: Mapping[str, Any], columns: Sequence[str]) -> tuple[str, Any]:
    """The first of these columns that has a value, if any has."""
    present = [(column, row[compact(column)]) for column in columns if compact(column) in row]
    if not present:
        raise InputError(f"a recorded forecast needs one of the columns {', '.join(columns)}")
    return min(present, key=lambda cell: is_blank(cell[1]))


def _seats(row: Mapping[str, Any], column: str, given: Any) -> Iterator[tuple[tuple[int, int], Any]]:
    """Round and agent, counted from 1, with what was answered there."""
    if column != "rounds":
        yield (int(row.get("roundid") or 0) + 1, int(row.get("agentid") or 0) + 1), given
        return
    for number, answers in enumerate(structured(given, column), 1):
        yield from (((number, agent), one) for agent, one in enumerate(answers, 1))


def _answer(question: Question, given: Any) -> Answer:
    if isinstance(given, str) and given.lstrip().startswith("{"):
        given = structured(given, question.space.field)
    try:
        return question.scale.checked(given, "it") if question.kind else _probabilities(question, given)
    except ForecastError as error:
        raise InputError(str(error)) from None


def _probabilities(question: Question, given: Any) -> Answer:
    space = question.choices
    if not isinstance(given, Mapping):
        if len(space.scored) > 1:
            raise InputError(f"one number cannot answer {question.id!r}, which has {len(space.scored)} outcomes")
        given = {space.scored[0]: given}
    for label in given.keys() - question.outcomes:
        raise InputError(f"{str(label)[:60]!r} is not an outcome of {question.id!r}")
    answer = {label: parse_probability(value) for label, value in given.items() if not is_blank(value)}
    return space.checked(answer, "it") if isinstance(space, OneOf) or not answer else answer


def _panel(rows: Sequence[tuple[str, _Said]]) -> list[Turn]:
    answers: dict[tuple[int, int], Answer] = defaultdict(dict)
    rationales: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)
    for place, one in rows:
        if any(answers[one.seat].setdefault(label, value) != value for label, value in one.answer.items()):
            raise InputError(f"{place}: a second, different forecast of {one.question.id!r} by {one.forecaster!r}")
        rationales[one.seat][one.rationale] = None
    place, first = rows[0]
    if not first.question.kind and len({frozenset(answer) for answer in answers.values()}) > 1:
        raise InputError(f"{place}: the agents on {first.question.id!r} do not all answer the same outcomes")
    return [
        plain_turn(
            first.question,
            *seat,
            answer,
            "\n".join(filter(None, rationales[seat])),
        )
        for seat, answer in sorted(answers.items())
    ]
