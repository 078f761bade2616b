"""Recording outcomes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.ledger import Ledger
from delphic.runtime.workspace import Workspace
from delphic.sources.layout import Columns
from delphic.sources.outcomes import OutcomeRow, read_outcomes


@dataclass
class Recorded:
    changed: int = 0
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)


def resolve(question_id: str, outcome: object, on: object = None) -> bool:
    """Record or correct one outcome, known from `on` or else from now. False if it was already recorded."""
    ledger = Workspace.current().ledger
    row = OutcomeRow(row=1, id=question_id, outcome=outcome, resolved_on=utc.known_from(on) if on else None)
    return bool(ledger.resolve([_Matcher(ledger, [row]).case(row)]))


def resolve_file(path: Path, columns: Columns | None = None) -> Recorded:
    """A file of outcomes, or of resolved questions, which need never have been forecast."""
    ledger, outcomes = Workspace.current().ledger, read_outcomes(path, columns)
    matcher, cases, problems = _Matcher(ledger, outcomes.rows), list(outcomes.cases), list(outcomes.problems)
    for row in outcomes.rows:
        try:
            cases.append(matcher.case(row))
        except InputError as error:
            problems.append(f"row {row.row}: {error}")
    changed = ledger.resolve(cases)
    return Recorded(changed, len(cases) - changed, problems)


def keeping_dates(resolution: Resolution, recorded: Resolution | None) -> Resolution:
    """Saying a result again does not move the time when it became known."""
    earlier = recorded.results if recorded else {}
    same = {label: one for label, one in earlier.items() if resolution.known().get(label) == one.happened}
    return resolution if resolution.void else Resolution(results=resolution.results | same)


class _Matcher:
    def __init__(self, ledger: Ledger, rows: Iterable[OutcomeRow]) -> None:
        self._questions = ledger.questions({row.id for row in rows})
        self._recorded = ledger.resolutions(one.key for some in self._questions.values() for one in some)

    def case(self, row: OutcomeRow) -> Case:
        question = self._question(row.id)
        resolution = row.resolution(question, utc.now())
        return Case(
            question, resolution if row.resolved_on else keeping_dates(resolution, self._recorded.get(question.key))
        )

    def _question(self, name: str) -> Question:
        found = self._questions.get(name, [])
        found = [question for question in found if question.key not in self._recorded] or found
        if not found:
            raise InputError(f"No question has the id {name!r}. `delphic history` lists them.")
        if len(found) > 1:
            choices = "; ".join(f"{question.key} ({question.question[:60]})" for question in found[:5])
            raise InputError(f"Several questions have the id {name!r}. Name one by its key: {choices}")
        return found[0]
