"""Recording outcomes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.ledger import Ledger
from delphic.ledger.occasions import Occasion, filed, new_key
from delphic.live.matching import OccasionMatch, OutcomeClaim, described, in_words, match
from delphic.live.rewording import earlier_ids
from delphic.runtime.workspace import Workspace
from delphic.sources.layout import Columns
from delphic.sources.outcomes import OutcomeRow, read_outcomes


@dataclass
class Recorded:
    """`notes` tell of corrections, and of what a user may have meant otherwise."""

    changed: int = 0
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def resolve(question_id: str, outcome: object, on: object = None) -> bool:
    """Record or correct one outcome, known from `on` or else from now. False if it was already recorded."""
    return bool(resolve_one(question_id, outcome, on).changed)


def resolve_one(name: str, outcome: object, on: object = None) -> Recorded:
    row = OutcomeRow(row=1, id=name, outcome=outcome, resolved_on=utc.known_from(on) if on else None)
    recorded = _record([_of_row(row, None)])
    if recorded.problems:
        raise InputError(recorded.problems[0])
    return recorded


def resolve_file(path: Path, columns: Columns | None = None) -> Recorded:
    """A file of outcomes, or of resolved questions, which need never have been forecast."""
    outcomes = read_outcomes(path, columns)
    claims = [_of_row(row, f"row {row.row}") for row in outcomes.rows]
    earlier = earlier_ids(Workspace.current().ledger, [case.question for case in outcomes.cases])
    for case in outcomes.cases:
        own = case.question.id
        question = case.question.model_copy(update={"id": earlier[own]}) if own in earlier else case.question
        claims.append(_of_case(Case(question, case.resolution), outcomes.assumed_dates.get(own)))
    recorded = _record(claims)
    recorded.notes[:0] = [f"{new} is taken to be {old}, with its wording mended." for new, old in earlier.items()]
    recorded.problems[:0] = outcomes.problems
    return recorded


def _of_row(row: OutcomeRow, place: str | None) -> OutcomeClaim:
    def read(question: Question) -> Resolution:
        resolution = row.resolution(question, utc.now())
        return resolution if row.resolved_on else resolution.undated()

    return OutcomeClaim(row.id, read, row.resolved_on, row=place)


def _of_case(case: Case, assumed: str | None) -> OutcomeClaim:
    assert case.resolution
    resolution = case.resolution.undated() if assumed else case.resolution
    date = None if assumed else max((one.known_at for one in resolution.results.values()), default=None)
    return OutcomeClaim(case.question.id, lambda _: resolution, date, case.question, case.question.id)


def _record(claims: Sequence[OutcomeClaim]) -> Recorded:
    """All or none. Claims on one id take turns, oldest first, since each may change what the next one finds."""
    ledger, recorded = Workspace.current().ledger, Recorded()
    turns, seen = defaultdict(list), Counter[str]()
    with ledger.database.exclusive():
        ids = ledger.ids_of([claim.name for claim in claims if not claim.question])
        for claim in sorted(claims, key=lambda claim: (not claim.date, claim.date)):
            question_id = ids.get(claim.name, claim.name)
            turns[seen[question_id]].append((question_id, claim))
            seen[question_id] += 1
        for turn in turns.values():
            _take_turn(ledger, turn, recorded)
    return recorded


def _take_turn(ledger: Ledger, turn: list[tuple[str, OutcomeClaim]], recorded: Recorded) -> None:
    on_record, cases = ledger.occasions(question_id for question_id, _ in turn), []

    def replaced(key: str) -> list[Resolution]:
        return [one.resolution for one in ledger.replaced([key]).get(key, ())]

    for question_id, claim in turn:
        siblings = on_record[question_id]
        try:
            if not siblings and not claim.question:
                raise InputError(f"No question has the id {claim.name!r}. `delphic history` lists them.")
            named = [one for one in siblings if one.question.key == claim.name]
            found = OccasionMatch(named[0]) if named else match(claim, siblings, replaced)
            question = _question(claim, found, siblings)
            resolution = claim.read(question)
        except InputError as error:
            recorded.problems.append(f"{claim.row}: {error}" if claim.row else str(error))
            continue
        recorded.notes += _remarks(claim, found, siblings, resolution)
        recorded.unchanged += 1
        if found.takes:
            ledger.refile(found.takes, question.key)
        if not found.is_stale:
            cases.append(Case(question, resolution))
    changed = ledger.resolve(cases)
    recorded.changed += changed
    recorded.unchanged -= changed


def _question(claim: OutcomeClaim, found: OccasionMatch, siblings: list[Occasion]) -> Question:
    if found.occasion:
        return found.occasion.including(claim.question) if claim.question else found.occasion.question
    question = claim.question
    if question is None:
        holder = next(one for one in siblings if any(made.key in found.takes for made in one.forecasts))
        as_of = next(made.as_of for made in holder.forecasts if made.key in found.takes)
        question = holder.question.model_copy(update={"as_of": as_of if holder.dates else None})
    return filed(question, new_key(question, siblings))


def _remarks(claim: OutcomeClaim, found: OccasionMatch, siblings: list[Occasion], said: Resolution) -> list[str]:
    occasion, name = found.occasion, claim.name
    if found.takes:
        return [f"{name}: {len(found.takes)} forecast(s) were for another occasion than its last outcome, and moved."]
    if occasion is None or found.is_stale:
        fate = "repeats an outcome on record" if occasion else "has another wording or date, so it is another question"
        return [
            f"{name} {fate}. Still open: {described(one)}. To resolve that: delphic resolve {one.question.key} OUTCOME"
            for one in siblings
            if one.forecasts and not one.is_settled
        ][-1:]
    before = occasion.resolution
    if before and (
        before.void != said.void or any(said.known().get(k, old) != old for k, old in before.known().items())
    ):
        question = occasion.question
        was, now = (in_words(question, one)[:60] for one in (before, said))
        return [f"{name}: corrected from {was} to {now}. `delphic history --json` keeps both."]
    return []
