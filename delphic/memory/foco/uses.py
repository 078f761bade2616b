"""How the forecasts that were given each entry scored. They met other questions than the rest, so it shows no cause."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from delphic.memory.drafts import find_due
from delphic.memory.lessons import Lesson, Lessons

NO_CAUSE = "Scores are the panel's, on the later questions that recalled an entry. They do not show what it caused."


@dataclass(frozen=True)
class Use:
    """Counts of resolved forecasts, and their mean scores. Lists of outcomes and numbers are kept apart."""

    forecasts: int
    brier: float | None
    numeric_forecasts: int
    crps: float | None

    @property
    def wording(self) -> str:
        scores = ("Brier", self.brier, self.forecasts), ("CRPS", self.crps, self.numeric_forecasts)
        parts = [f"{count} resolved forecast(s), mean {name} {mean:.3f}" for name, mean, count in scores if count]
        return f"Recalled for {' and '.join(parts)}."


def entry_uses(lessons: Lessons) -> dict[str, Use]:
    """By entry id, over all its wordings. Forecasts that nothing has been learned from yet count too."""
    latest = lessons.all() | {one["question_key"]: one for one in find_due(lessons, None, private=True).drafts}
    by_entry: dict[str, list[Lesson]] = defaultdict(list)
    for lesson in latest.values():
        for entry in lesson["recalled"] if lesson["results"] else ():
            by_entry[entry].append(lesson)
    return {entry: _use(some) for entry, some in by_entry.items()}


def _use(lessons: list[Lesson]) -> Use:
    briers, crpses = ([one["loss"] for one in lessons if one["numeric"] == numeric] for numeric in (False, True))
    return Use(len(briers), fmean(briers) if briers else None, len(crpses), fmean(crpses) if crpses else None)
