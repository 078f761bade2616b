"""Printing a batch's forecasts as they come, in the order that they were asked."""

from collections import deque
from collections.abc import Callable
from typing import Any

from delphic.cli import terminal
from delphic.cli.forecast_view import show_forecast
from delphic.domain.forecast import Forecast, answer_of
from delphic.domain.question import Question
from delphic.models.profiles import caveats_among
from delphic.runtime.batch import Attempt
from delphic.runtime.workspace import Workspace

_NEXT_STAGE = {
    "prepare": "Classifying",
    "recall": "Gathering evidence",
    "route": "Round 1: the agents are reading",
    "aggregate": "Calibrating",
}


def in_brief(question: Question, forecast: Forecast) -> str:
    """Two lines, for a list of forecasts."""
    asked = " ".join(question.question.split())[:100]
    return f"{question.id}  {asked}\n    {question.space.headline(answer_of(forecast))}"


class Printer:
    def __init__(self, questions: list[Question], as_json: bool, advance: Callable[[str, int], None]) -> None:
        self._as_json, self._advance, self._alone = as_json, advance, len(questions) == 1
        self._order = deque(question.id for question in questions)
        self._ready: dict[str, Attempt] = {}
        self._questions = {question.id: question for question in questions}
        self._spent = Workspace.current().ledger.meter()
        self._caveats: set[str] = set()
        self._made = self._stored = self.failures = 0

    def watch(self, node: str, update: dict[str, Any]) -> None:
        """Follow a lone forecast through the graph."""
        if node in _NEXT_STAGE:
            self._advance(_NEXT_STAGE[node], 0)
        elif node == "exchange" and "round" in update:
            self._advance(f"Round {update['round']}: the agents are reading each other", 0)
        elif node == "agent":
            for turn in update.get("panel", []):
                said = self._questions[self._order[0]].space.headline(answer_of(turn))
                self._advance(f"Round {turn['round']}: agent {turn['agent']} says {said}", 0)

    def take(self, attempt: Attempt) -> None:
        if not self._alone:
            self._advance("Forecasting", 1)
        self._ready[attempt.question.id] = attempt
        while self._order and self._order[0] in self._ready:
            self._print(self._ready.pop(self._order.popleft()))

    def flush(self) -> None:
        """After a stop, print what was finished out of turn, and what the work so far has cost."""
        for name in list(self._order):
            if name in self._ready:
                self._print(self._ready.pop(name))
        if self._made + self.failures < len(self._questions) and self._spent()["calls"]:
            self._show_total()

    def close(self) -> None:
        if self._stored:
            terminal.mention(f"{self._stored} came from an earlier run of this command. --fresh forecasts them again.")
        if self._as_json or not self._alone:
            for caveat in sorted(self._caveats):
                terminal.mention(caveat)
        if not self._alone or (self.failures and self._spent()["calls"]):
            self._show_total()

    def _show_total(self) -> None:
        terminal.mention(f"{self._made} forecast, {self.failures} failed. {terminal.spelled_usage(self._spent())}")

    def _print(self, attempt: Attempt) -> None:
        forecast = attempt.forecast
        if forecast is None:
            self.failures += 1
            terminal.complain(str(attempt.error) if self._alone else f"{attempt.question.id}: {attempt.error}")
            return
        self._caveats |= caveats_among(forecast["notes"])
        self._stored += attempt.stored
        self._made += 1
        if self._as_json:
            terminal.emit(forecast)
        elif self._alone:
            show_forecast(forecast)
        else:
            terminal.say(in_brief(attempt.question, forecast))
