"""The lessons that are due: from questions that have resolved, or been corrected, since they were last learned from."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from delphic.domain import utc
from delphic.domain.fingerprint import fingerprint
from delphic.domain.resolution import Resolution
from delphic.ledger import Entry
from delphic.ledger.rows import Answered
from delphic.memory.lessons import Lesson, Lessons, performance_of

_READ_AT_ONCE = 200
_CHECKED = "corrections checked"


@dataclass(frozen=True)
class Due:
    """`dated` is when the drafts come into force. `checked` is the ledger's revision, if no correction waits."""

    drafts: list[Lesson]
    dated: datetime
    checked: int | None


def find_due(lessons: Lessons, cutoff: datetime | None, *, private: bool) -> Due:
    """It writes nothing, and reads only the questions without a lesson and the outcomes that have changed."""
    ledger = lessons.ledger
    checked: int | None = ledger.revision()
    since = ledger.note(_CHECKED, _reader(lessons, private), lessons.arm) or 0
    forecasts = ledger.unlearned(lessons.arm, lessons.note_kind, since)
    keys, drafts, dated = sorted(forecasts), [], cutoff or utc.now()
    for start in range(0, len(keys), _READ_AT_ONCE):
        some = keys[start : start + _READ_AT_ONCE]
        resolutions, earlier = ledger.resolutions(some), lessons.of(some)
        if any(_is_due(resolutions[key], lesson, None, private) for key, lesson in earlier.items()):
            checked = None
        due = {
            key: [one for one in forecasts[key] if cutoff is None or one.as_of < cutoff]
            for key in some
            if _is_due(resolutions[key], earlier.get(key), cutoff, private)
        }
        for key, entry in _teaching(lessons, due, resolutions):
            resolution = resolutions[key].narrowed(entry.question)
            if resolution.known(cutoff) or key in earlier:
                drafts.append(_draft(entry, resolution, earlier.get(key), cutoff, private))
                # Whatever a live revision uses, even if dated in the future, must be known when it takes effect.
                dated = cutoff or max(dated, entry.as_of, *(one.known_at for one in resolution.results.values()))
    for draft in drafts:
        draft["as_of"] = dated.isoformat()
    return Due(drafts, dated, checked)


def mark_checked(lessons: Lessons, due: Due, *, private: bool) -> None:
    marks = {} if due.checked is None else {_reader(lessons, private): due.checked}
    if private and due.drafts:  # A stronger model must learn these again.
        marks[_reader(lessons, False)] = 0
    lessons.ledger.save_notes(_CHECKED, marks, lessons.arm)


def _reader(lessons: Lessons, private: bool) -> str:
    return f"{lessons.memory} {'private' if private else 'shared'}"


def _is_due(resolution: Resolution, lesson: Lesson | None, cutoff: datetime | None, private: bool) -> bool:
    """A question teaches once, at its first results. It does again if those are corrected, or for a stronger model."""
    if lesson is None or not lesson["results"] or (lesson["embedded"] and not private and not resolution.void):
        return bool(resolution.known(cutoff))
    now = resolution.known()
    # A contender that the outcome does not list has lost.
    contradicted = resolution.void or any(now.get(label, False) != was for label, was in lesson["results"].items())
    return contradicted and (resolution.void or bool(resolution.known(cutoff)))


def _teaching(
    lessons: Lessons, forecasts: dict[str, list[Answered]], resolutions: dict[str, Resolution]
) -> Iterator[tuple[str, Entry]]:
    """The forecast that counts for each question."""
    ledger, asked = lessons.ledger, {key: some for key, some in forecasts.items() if some}
    latest = ledger.entries_by_key([some[-1].key for some in asked.values()])
    chosen = {key: resolutions[key].counting(latest[some[-1].key].question, some).key for key, some in asked.items()}
    entries = latest | ledger.entries_by_key([name for name in chosen.values() if name not in latest])
    for key, name in chosen.items():
        # A user's own graph may have recorded a bare answer, with no reasoning to learn from.
        if (forecast := entries[name].forecast) and forecast.get("panel"):
            yield key, entries[name]


def _draft(
    entry: Entry, resolution: Resolution, earlier: Lesson | None, cutoff: datetime | None, private: bool
) -> Lesson:
    assert entry.forecast is not None
    question, results = entry.question, resolution.known(cutoff)
    first_known = min((resolution.results[label].known_at for label in results), default=entry.as_of)
    performance = performance_of(entry, results)
    if not resolution.unknown(entry.as_of):  # Dated after its outcome, it says nothing about calibration.
        performance |= {"pairs": [], "rank": None, "recalled": []}
    return Lesson(
        **performance,
        key=fingerprint(question.key, results, earlier and earlier["key"], length=16),
        forecast=entry.key,
        question_key=question.key,
        question_id=question.id,
        question=question.question,
        subject=question.subject,
        event=fingerprint(question.subject, first_known.date(), length=12),
        results=results,
        as_of="",
        subcategory=earlier["subcategory"] if earlier else entry.forecast["subcategory"],
        leaf=earlier["leaf"] if earlier else None,
        corrects=earlier is not None,
        embedded=private,
        verdict="",
        gaps=[],
        text="",
    )
