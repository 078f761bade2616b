"""What still waits to be revised, kept in the ledger so that a revision reads only what is new."""

from collections.abc import Iterable, Mapping, Sequence

from delphic.domain.forecast import Receipt
from delphic.memory.foco.versions import Versions
from delphic.memory.lessons import Lesson, Lessons

# Revising may cost half a call for each question learned from, or this many calls while that is more.
_FIRST_CALLS = 12
_NEW, _PUT_OFF, _CALLS = "new lesson", "put off", "revising call"


class Backlog:
    """A lesson is new until a revision of its subcategory has seen it."""

    def __init__(self, lessons: Lessons) -> None:
        self._lessons, self._ledger, self._arm = lessons, lessons.ledger, lessons.arm

    def add(self, lessons: Sequence[Lesson]) -> None:
        self._ledger.save_notes(_NEW, {lesson["question_key"]: lesson["key"] for lesson in lessons}, self._arm)

    def new(self, versions: Versions) -> list[Lesson]:
        if not self._ledger.note("backlog", "started", self._arm):
            self._start(versions)
        keys = self._ledger.notes(_NEW, self._arm)
        lessons = [one for one in self._lessons.of(keys).values() if one["key"] == keys[one["question_key"]]]
        # A revision may have been killed just after it stored its version.
        stored = {key for version in versions.all[-1:] for change in version.changes.values() for key in change.lessons}
        self.settle([one["question_key"] for one in lessons if one["key"] in stored or not one["subcategory"]])
        return [one for one in lessons if one["key"] not in stored and one["subcategory"]]

    def settle(self, question_keys: Sequence[str]) -> None:
        self._ledger.drop_notes(_NEW, question_keys, self._arm)

    def file(self, subcategory: str, lessons: Iterable[Lesson]) -> None:
        """Under keys that sort by age, for `latest`."""
        by_age = {f"{lesson['as_of']} {lesson['question_key']}": lesson["question_key"] for lesson in lessons}
        self._ledger.save_notes(f"filed:{subcategory}", by_age, self._arm)

    def latest(self, subcategory: str, most: int) -> list[Lesson]:
        keys = self._ledger.notes(f"filed:{subcategory}", self._arm, last=most).values()
        return list(self._lessons.of(set(keys)).values())

    def put_off(self) -> dict[str, int]:
        """The subcategories that there were no calls left for, with the count of lessons that each has waiting."""
        return {name: count for name, count in self._ledger.notes(_PUT_OFF, self._arm).items() if count}

    def set_put_off(self, counts: Mapping[str, int]) -> None:
        self._ledger.save_notes(_PUT_OFF, dict(counts), self._arm)

    def charge(self, receipts: Iterable[Receipt]) -> None:
        self._ledger.save_notes(_CALLS, {receipt["key"]: receipt["purpose"] for receipt in receipts}, self._arm)

    def calls_left(self) -> int:
        earned = self._ledger.count_notes(self._lessons.note_kind, self._arm) // 2
        return max(_FIRST_CALLS, earned) - self._ledger.count_notes(_CALLS, self._arm)

    def _start(self, versions: Versions) -> None:
        """The first release kept no backlog, but its versions and logs say which lessons were seen."""
        logs = self._ledger.notes("revision", self._arm).values()
        seen = {key for version in versions.all for change in version.changes.values() for key in change.lessons}
        seen |= {key for log in logs for key in log.get("lessons", ())}
        learned, waiting = (self._ledger.count_notes(kind, self._arm) for kind in (self._lessons.note_kind, _NEW))
        lessons = (
            [one for one in self._lessons.all().values() if one["subcategory"]] if seen or learned != waiting else []
        )
        self.add([lesson for lesson in lessons if lesson["key"] not in seen])
        for subcategory in {lesson["subcategory"] or "" for lesson in lessons}:
            self.file(subcategory, (lesson for lesson in lessons if lesson["subcategory"] == subcategory))
        self._ledger.save_notes("backlog", {"started": True}, self._arm)
