"""Printing a batch's forecasts as they come, in the order that they were asked."""

from collections import deque
from collections.abc import Callable
from typing import Any

from delphic.cli import terminal, views
from delphic.domain.forecast import Usage, total_usage
from delphic.domain.question import Question
from delphic.models.profiles import PROFILES
from delphic.runtime.batch import Attempt

_NEXT_STAGE = {
    "prepare": "Classifying",
    "recall": "Gathering evidence",
    "route": "Round 1: the agents are reading",
    "aggregate": "Calibrating",
}


class Printer:
    def __init__(self, questions: list[Question], as_json: bool, advance: Callable[[str, int], None]) -> None:
        self._as_json, self._advance, self._alone = as_json, advance, len(questions) == 1
        self._order = deque(question.id for question in questions)
        self._ready: dict[str, Attempt] = {}
        self._paid: list[Usage] = []
        self._caveats: set[str] = set()
        self._stored = self.failures = 0

    def watch(self, node: str, update: dict[str, Any]) -> None:
        """Follow a lone forecast through the graph."""
        if node in _NEXT_STAGE:
            self._advance(_NEXT_STAGE[node], 0)
        elif node == "exchange" and "round" in update:
            self._advance(f"Round {update['round']}: the agents are reading each other", 0)
        elif node == "agent":
            for turn in update.get("panel", []):
                self._advance(
                    f"Round {turn['round']}: agent {turn['agent']} says {views.headline(turn['probabilities'])}", 0
                )

    def take(self, attempt: Attempt) -> None:
        if not self._alone:
            self._advance("Forecasting", 1)
        self._ready[attempt.question.id] = attempt
        while self._order and self._order[0] in self._ready:
            self._print(self._ready.pop(self._order.popleft()))

    def flush(self) -> None:
        """After a stop, print what was finished out of turn."""
        for name in list(self._order):
            if name in self._ready:
                self._print(self._ready.pop(name))

    def close(self) -> None:
        if self._stored:
            terminal.mention(f"{self._stored} came from an earlier run of this command. --fresh forecasts them again.")
        if self._as_json or not self._alone:
            for caveat in sorted(self._caveats):
                terminal.mention(caveat)
        if not self._alone:
            made = len(self._paid) + self._stored
            terminal.mention(
                f"{made} forecast, {self.failures} failed. {terminal.spelled_usage(total_usage(self._paid))}"
            )

    def _print(self, attempt: Attempt) -> None:
        forecast = attempt.forecast
        if forecast is None:
            self.failures += 1
            terminal.complain(str(attempt.error) if self._alone else f"{attempt.question.id}: {attempt.error}")
            return
        self._caveats |= {one.note for one in PROFILES.values() if one.note and one.note in forecast["notes"]}
        self._stored += attempt.stored
        self._paid += [] if attempt.stored else [forecast["usage"]]
        if self._as_json:
            terminal.emit(forecast)
        elif self._alone:
            views.show_forecast(forecast)
        else:
            asked = " ".join(forecast["question"].split())[:100]
            terminal.say(f"{forecast['id']}  {asked}\n    {views.headline(forecast['probabilities'])}")
