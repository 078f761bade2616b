"""Made-up questions, outcomes and forecasts in a real ledger, for tests of the track record."""

from datetime import UTC, datetime, timedelta

from delphic.domain.pooling import sigmoid
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.ledger import Entry, Ledger
from delphic.track import Known, TrackRecord, stock_signals

ARM = "arm"


def day(number):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)


def name(number):
    """A distinct word. Digits would all read alike."""
    return "".join("bcdfghjklm"[int(digit)] + "a" for digit in str(number))


def ask(text, on=0, **fields):
    return Question(question=text, as_of=None if on is None else day(on), **fields)


def settled(question, outcome, on):
    return Case(question, Resolution.of(question, outcome, day(on)))


def forecast(
    fitted, question, panel=None, *, subcategory=None, setup="model", embedded=False, signals=(), researched=False
):
    """`panel` is the probability of Yes, a list of each agent's, or all the probabilities."""
    turns = []
    if isinstance(panel, list):
        turns = [{"round": 1, "probabilities": question.space.either(one)} for one in panel]
        panel = question.space.pool([turn["probabilities"] for turn in turns], "confidence")
    pooled = question.space.either(panel) if isinstance(panel, float) else panel
    rate = fitted.base_rate(question, subcategory)
    known = Known(
        question.as_of or day(1000), fitted.resolved(question), (), subcategory, rate, turns, pooled, researched
    )
    probabilities, blend, notes = fitted.blend(
        question, known, [*stock_signals(0.03 if embedded else 1), *signals], setup
    )
    made = {"probabilities": probabilities, "blend": blend, "base_rate": rate, "pooled": pooled}
    made |= {"panel": turns, "subcategory": subcategory, "setup": setup, "notes": notes}
    return made | {"sources": [{"id": "d1"}] * researched, "models": [], "receipts": [], "version": ""}


def weight(made, ingredient):
    return next(one["weight"] for one in made["blend"]["ingredients"] if one["name"] == ingredient)


class World:
    def __init__(self, folder):
        self.ledger = Ledger(folder)
        self.empty = self.at(-1000)

    def at(self, on=None, arm=ARM):
        """A fit by a fresh record, as in a new process."""
        return TrackRecord(self.ledger, arm).at(None if on is None else day(on))

    def store(self, made, arm=ARM):
        """Keep pairs of a question and its forecast."""
        entries = [Entry(f"{arm}{one.key}{one.as_of}", "", arm, one.as_of, one, answer) for one, answer in made]
        self.ledger.save_entries([(entry, []) for entry in entries])

    def play(self, rng, count, panel_of, *, market=None, label="", **options):
        """Forecast and resolve questions whose true log odds `panel_of` is told. Five settle each day."""
        made, cases = [], []
        for number in range(count):
            truth = rng.gauss(0, 2)
            question = ask(f"{label}{name(number)}?", number // 5, market=market and market(truth))
            made.append((question, forecast(self.empty, question, panel_of(truth), **options)))
            cases.append(settled(question, rng.random() < sigmoid(truth), number // 5 + 1))
        self.store(made)
        self.ledger.resolve(cases)
        return self.at()
