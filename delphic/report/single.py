"""The report of one question: why this forecast."""

from dataclasses import dataclass
from pathlib import Path

from delphic.backtest.folder import RunFolder
from delphic.domain.errors import InputError
from delphic.domain.tables import Table
from delphic.ledger import Entry, Ledger
from delphic.report.dossiers import Subject
from delphic.report.originals import Originals
from delphic.report.page import Page
from delphic.runtime.workspace import Workspace


@dataclass(frozen=True)
class ForecastView:
    """The page opens on `shown`, and offers the other `attempts`: earlier ones, or those of other arms."""

    ledger: Ledger
    attempts: list[Entry]
    shown: Entry
    originals: Originals | None = None

    @classmethod
    def live(cls, name: str) -> "ForecastView":
        ledger = Workspace.current().ledger
        unknown = f"{name!r} is neither a folder nor a question that was forecast. `delphic history` lists those."
        attempts = _attempts(ledger, name, unknown)
        return cls(ledger, attempts, _chosen(attempts[::-1], name))

    @classmethod
    def of_run(cls, path: Path, name: str) -> "ForecastView":
        folder = RunFolder.open(path)
        attempts, arms = _attempts(folder.ledger, name, f"{path} has no forecast of {name!r}."), folder.plan["arms"]
        attempts = [entry for arm in arms for entry in attempts if entry.arm == arm] or attempts
        return cls(folder.ledger, attempts, _chosen(attempts, name), Originals.of(folder))

    def tables(self) -> dict[str, Table]:
        if not self.shown.forecast:
            raise InputError(f"That forecast failed, so it has no table: {self.shown.error}")
        return {"outcomes": Table(self.shown.forecast.outcome_rows())}

    def page(self) -> Page:
        question = self.shown.question
        subject = Subject(question, [entry.key for entry in self.attempts])
        return Page(
            "single.html", question.question, {"entry": self.shown}, self.ledger, [subject], originals=self.originals
        )


def _attempts(ledger: Ledger, name: str, unknown: str) -> list[Entry]:
    """Every attempt at the question that goes by this id, this key, or this key of a forecast."""
    named = [entry for column in ("key", "question_key", "question_id") for entry in ledger.entries(**{column: name})]
    questions = {entry.question.key: entry.question for entry in named}
    if not questions:
        raise InputError(unknown)
    if len({one.question for one in questions.values()}) > 1:
        choices = "; ".join(f"{key} ({one.question[:60]})" for key, one in list(questions.items())[:5])
        raise InputError(f"Several questions have the id {name!r}. Name one by its key: {choices}")
    # A question that was asked again after it resolved has several occasions.
    return list(ledger.entries(question_key=max(named, key=lambda entry: entry.as_of).question.key))


def _chosen(attempts: list[Entry], name: str) -> Entry:
    """The one that was named, else the first that gave a forecast."""
    return min(attempts, key=lambda entry: (entry.key != name, not entry.forecast))
