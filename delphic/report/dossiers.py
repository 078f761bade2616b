"""All that the page shows when a question is opened: each forecast of it, its documents, and its calls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from delphic.backtest.rows import likeliest
from delphic.domain.forecast import Forecast
from delphic.domain.question import Document, Probabilities, Question
from delphic.domain.resolution import Resolution
from delphic.domain.scoring import Scored
from delphic.domain.spaces import AnyOf
from delphic.ledger import Call, Entry, Ledger
from delphic.report.packing import Lines, packed

Json = dict[str, Any]

# Opening a forecast unpacks one chunk, which holds about this many.
_FORECASTS_IN_A_CHUNK = 64
_CHUNK_MARKUP_BYTES = 100
# A document may be a book. What the agents read of it is whole in the prompts.
DOCUMENT_CHARS = 4000


@dataclass(frozen=True, slots=True)
class Subject:
    """A question, and the ledger keys of the attempts at it."""

    question: Question
    keys: list[str]


class Chunk(NamedTuple):
    questions: int
    data: str


def pack_dossiers(ledger: Ledger, subjects: Sequence[Subject], room: int) -> list[Chunk]:
    """As many of the subjects as fit, in their order. The first chunk is kept whatever its size."""
    chunks: list[Chunk] = []
    for batch in _batches(subjects):
        data = packed(_Batch(ledger, batch).contents())
        room -= len(data) + _CHUNK_MARKUP_BYTES
        if room < 0 and chunks:
            break
        chunks.append(Chunk(len(batch), data))
    return chunks


def table_row(
    question: Question, key: str, probabilities: Probabilities | None, score: Scored | None, market: Scored | None
) -> Json:
    """The columns that backtests and the live ledger share. The chance is that of Yes, or of the likeliest outcome."""
    row: Json = {
        "question": question.key,
        "key": key,
        "brier": score and score.brier,
        "market": market and market.brier,
    }
    if probabilities:
        label = likeliest(question, probabilities)
        row |= {"label": label, "chance": probabilities[label], "price": (question.market or {}).get(label)}
    if score and isinstance(question.space, AnyOf):
        row["outcome"] = f"{sum(happened for _, happened in score.pairs)} of {len(score.pairs)} happened"
    return {name: round(value, 5) if isinstance(value, float) else value for name, value in row.items()}


def handoffs(forecast: Forecast) -> list[Json] | None:
    """Each rationale that first cited a private document, with the agents who read it before they answered again.

    None if the forecast does not record who read what.
    """
    panel = sorted(forecast["panel"], key=lambda turn: (turn["round"], turn["agent"]))
    if any(turn["round"] > 1 and "heard" not in turn for turn in panel):
        return None
    untold = {source["id"] for source in forecast["sources"] if source["agent"]}
    found = []
    for turn in panel:
        documents = [one for one in turn["cited"] if one in untold]
        later = [one for one in panel if one["round"] == turn["round"] + 1] if documents else []
        if listeners := [one["agent"] for one in later if turn["agent"] in one["heard"]]:
            untold.difference_update(documents)
            found.append({"agent": turn["agent"], "round": turn["round"], "documents": documents, "to": listeners})
    return found


def _batches(subjects: Sequence[Subject]) -> Iterator[list[Subject]]:
    batch, forecasts = [], 0
    for subject in subjects:
        batch.append(subject)
        forecasts += len(subject.keys)
        if forecasts >= _FORECASTS_IN_A_CHUNK:
            yield batch
            batch, forecasts = [], 0
    if batch:
        yield batch


class _Batch:
    def __init__(self, ledger: Ledger, subjects: list[Subject]) -> None:
        self._subjects, self._lines = subjects, Lines()
        self._entries = ledger.entries_by_key([key for subject in subjects for key in subject.keys])
        self._resolutions = ledger.resolutions(subject.question.key for subject in subjects)
        forecasts = [(entry.evidence_key, entry.forecast) for entry in self._entries.values() if entry.forecast]
        self._calls = ledger.calls([receipt["key"] for _, forecast in forecasts for receipt in forecast["receipts"]])
        self._pools = {pool: ledger.evidence(pool) for pool in {pool for pool, one in forecasts if one["sources"]}}

    def contents(self) -> Json:
        dossiers = [[self._attempt(self._entries[key]) for key in subject.keys] for subject in self._subjects]
        return {"dossiers": dossiers, "lines": list(self._lines.numbers)}

    def _attempt(self, entry: Entry) -> Json:
        question, resolution = entry.question, self._resolutions.get(entry.question.key, Resolution())
        results = resolution.known()
        return {
            "key": entry.key,
            "arm": entry.arm,
            "as_of": entry.as_of.isoformat(),
            "question": question.without_evidence() | {"description": self._lines.keep(question.description)},
            "scored": [
                one for one in question.space.scored if not entry.forecast or one in entry.forecast["probabilities"]
            ],
            "any_may_happen": isinstance(question.space, AnyOf),
            "results": results,
            "outcome": "void" if resolution.void else question.space.in_words(results) if results else None,
            "late": bool(resolution.known(entry.as_of)),
            "error": entry.error,
            "forecast": entry.forecast and self._forecast(entry.forecast, self._pools.get(entry.evidence_key, [])),
        }

    def _forecast(self, forecast: Forecast, pool: list[Document]) -> Json:
        keep = self._lines.keep
        # The pool ends with documents that were too late, and one of those may repeat an id.
        texts = {(one.id, one.url): one.text for one in reversed(pool)}
        calls = [self._calls.get(receipt["key"]) for receipt in forecast["receipts"]]
        # Replies come straight after the rationales that they repeat, where gzip can see both.
        panel = [turn | {"rationale": keep(turn["rationale"])} for turn in forecast["panel"]]
        replies = [list(map(keep, call.replies)) if call else [] for call in calls]
        return forecast | {
            "panel": panel,
            "rationale": keep(forecast["rationale"]),
            "handoffs": handoffs(forecast),
            "memory": [entry | {"text": keep(entry["text"])} for entry in forecast["memory"]],
            "sources": [
                source | {"text": keep(_opening(texts.get((source["id"], source["url"]), "")))}
                for source in forecast["sources"]
            ],
            "receipts": [
                {name: value for name, value in receipt.items() if name != "key"}
                | {"call": call and self._call(call) | {"replies": said}}
                for receipt, call, said in zip(forecast["receipts"], calls, replies, strict=True)
            ],
        }

    def _call(self, call: Call) -> Json:
        return {"system": self._lines.keep(call.system), "prompt": self._lines.keep(call.prompt), "error": call.error}


def _opening(text: str) -> str:
    if len(text) <= DOCUMENT_CHARS:
        return text
    return f"{text[:DOCUMENT_CHARS]}\n\n[Cut from {len(text):,} characters. The prompts hold all that was read.]"
