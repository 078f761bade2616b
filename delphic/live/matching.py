"""Which occasion an outcome is for. docs/reference/ledger.md gives the rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from delphic.domain import utc
from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Resolution
from delphic.ledger.occasions import Occasion
from delphic.ledger.sameness import same_date

_NEAR_ITS_DUE_DATE = timedelta(days=3)
_LISTED = 8


@dataclass(frozen=True)
class OutcomeClaim:
    """Someone's word on an outcome. `name` is an id or a key, and `question` is there if a file spelled it out.

    `row` is its place in a file. A file may be read again long after it was written.
    """

    name: str
    read: Callable[[Question], Resolution]
    date: datetime | None
    question: Question | None = None
    row: str | None = None

    def says(self, question: Question, earlier: Resolution) -> bool:
        try:
            said = self.read(question)
        except InputError:
            return False
        return said.void == earlier.void and said.known().items() <= earlier.known().items()


@dataclass(frozen=True)
class OccasionMatch:
    """Without an `occasion` the outcome opens a new one, which `takes` these forecasts from an older one.

    `is_stale` says that the outcome was recorded before, and that nothing may be written.
    """

    occasion: Occasion | None
    takes: list[str] = field(default_factory=list)
    is_stale: bool = False


def match(
    claim: OutcomeClaim, siblings: Sequence[Occasion], replaced: Callable[[str], list[Resolution]]
) -> OccasionMatch:
    """Among the occasions that go by the claim's id."""
    if question := claim.question:
        siblings = [one for one in siblings if one.could_be(question)]
        if certain := [one for one in siblings if one.must_be(question)]:
            return OccasionMatch(certain[-1])
        if question.as_of:
            return _by_as_of(claim, question.as_of, siblings)
    # An occasion whose attempts all failed is the last resort.
    siblings = [one for one in siblings if one.forecasts or one.resolution] or siblings
    if not siblings:
        return OccasionMatch(None)
    return _by_date(claim, claim.date, siblings) if claim.date else _undated(claim, siblings, replaced)


def described(occasion: Occasion) -> str:
    question, resolution = occasion.question, occasion.resolution
    facts = [f"asked {occasion.began:%Y-%m-%d}"] if occasion.began else []
    facts += [f"due {utc.spell(question.due)}"] if question.due else []
    facts.append(in_words(question, resolution)[:40] if resolution else "open")
    return f"{question.key} ({' '.join(question.question.split())[:60]}; {', '.join(facts)})"


def in_words(question: Question, resolution: Resolution) -> str:
    return "void" if resolution.void else question.space.in_words(resolution.known())


def _by_as_of(claim: OutcomeClaim, as_of: datetime, siblings: Sequence[Occasion]) -> OccasionMatch:
    date, settled = claim.date, [one for one in siblings if one.is_settled]
    if same := [one for one in settled if one.question.as_of == as_of or _resolved_on(one, date)]:
        return OccasionMatch(next((one for one in same if as_of in one.dates), same[-1]))
    if holder := next((one for one in siblings if as_of in one.dates), None):
        if not holder.is_settled or (date and not holder.known_at):
            return OccasionMatch(holder)
        own = holder.question.as_of
        until = own if own and as_of < own else None
        return OccasionMatch(
            None, [one.key for one in holder.forecasts if as_of <= one.as_of and not _from(one.as_of, until)]
        )
    waiting = [one for one in siblings if not one.is_settled and _began_by(one, date)]
    if waiting:
        return OccasionMatch(_only(claim, waiting))
    # It may have been forecast live, and resolved by its id.
    unstated = [one for one in settled if not one.dates and one.began and same_date(one.began, as_of)]
    return OccasionMatch(unstated[-1] if unstated else None)


def _by_date(claim: OutcomeClaim, date: datetime, siblings: Sequence[Occasion]) -> OccasionMatch:
    that_day = [one for one in siblings if one.is_settled and _resolved_on(one, date)]
    if repeats := [one for one in that_day if one.resolution and claim.says(one.question, one.resolution)]:
        others = [one for one in siblings if not one.is_settled and one.question.due and _is_due(one, date)]
        return OccasionMatch(_only(claim, repeats[-1:] + others))
    if len(due := [one for one in siblings if _is_due(one, date)]) == 1:
        return OccasionMatch(due[0])
    begun = [one for one in siblings if _began_by(one, date)]
    if fitting := that_day + [one for one in begun if not one.is_settled]:
        near = [one for one in fitting if one.question.due and abs(one.question.due - date) <= _NEAR_ITS_DUE_DATE]
        return OccasionMatch(_only(claim, near if near and not that_day else fitting))
    if not begun:
        waiting = [one for one in siblings if not one.is_settled]
        is_other_history = claim.question and (len(waiting) < len(siblings))
        return OccasionMatch(None if is_other_history else _only(claim, siblings))
    # All that had begun are settled: this corrects the last of them, or shows that it was asked again.
    wordings = {one.question.question: one for one in sorted(begun, key=lambda one: one.began or utc.BEGINNING)}
    last = _only(claim, list(wordings.values()))
    if not last.known_at or (last.question.due and not claim.question):
        return OccasionMatch(last)
    since = [one.key for one in last.forecasts[1:] if _from(one.as_of, last.known_at) and last.known_at < date]
    asked_since = any(one.key in since and one.as_of < date for one in last.forecasts)
    is_other = asked_since or (claim.question and (last.known_at < date or not last.forecasts))
    return OccasionMatch(None, since if asked_since else []) if is_other else OccasionMatch(last)


def _undated(
    claim: OutcomeClaim, siblings: Sequence[Occasion], replaced: Callable[[str], list[Resolution]]
) -> OccasionMatch:
    waiting = [one for one in siblings if not one.is_settled]
    if len(siblings) > 1 and (claim.row or not waiting):
        for one in reversed(siblings):
            earlier = [one.resolution, *replaced(one.question.key)] if one.resolution and one.is_settled else []
            if any(claim.says(one.question, resolution) for resolution in earlier[: None if claim.row else 1]):
                return OccasionMatch(one, is_stale=True)
            if not claim.row:
                break
    return OccasionMatch(_only(claim, waiting or siblings))


def _only(claim: OutcomeClaim, fitting: Sequence[Occasion]) -> Occasion:
    if len(fitting) > 1:
        choices = "; ".join(map(described, fitting[-_LISTED:]))
        raise InputError(
            f"{len(fitting)} questions with the id {claim.name!r} match. Name one by its key, in place of the id: "
            f"{choices}"
        )
    return fitting[0]


def _resolved_on(occasion: Occasion, date: datetime | None) -> bool:
    return bool(date and occasion.known_at and same_date(occasion.known_at, date))


def _is_due(occasion: Occasion, date: datetime) -> bool:
    return bool(occasion.question.due and same_date(occasion.question.due, date))


def _began_by(occasion: Occasion, date: datetime | None) -> bool:
    return not (date and occasion.began and date < occasion.began)


def _from(moment: datetime, start: datetime | None) -> bool:
    return bool(start and (moment >= start or same_date(moment, start)))
