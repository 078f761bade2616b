"""All that the page shows when a question is opened: each forecast of it, its documents, and its calls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from delphic.backtest.rows import likeliest
from delphic.domain.document import Document
from delphic.domain.forecast import Forecast, answer_of
from delphic.domain.question import Question
from delphic.domain.resolution import Resolution
from delphic.domain.scoring import Scored
from delphic.domain.spaces import Answer, AnyOf, Pair
from delphic.domain.spaces.scale_scores import ScaleScore
from delphic.ledger import Call, Entry, Ledger
from delphic.report.originals import Originals
from delphic.report.packing import Lines, packed
from delphic.report.scales import drawn, with_headline

Json = dict[str, Any]

# Opening a forecast unpacks one chunk, which holds about this many.
_FORECASTS_IN_A_CHUNK = 64
_CHUNK_MARKUP_BYTES = 100
# A document may be a book. What the agents read of it is whole in the prompts.
DOCUMENT_CHARS = 4000
_OF_THE_ORIGINAL = ("sources", "research", "memory", "memory_version", "receipts", "usage")


@dataclass(frozen=True, slots=True)
class Subject:
    """A question, and the ledger keys of the attempts at it."""

    question: Question
    keys: list[str]


class Chunk(NamedTuple):
    questions: int
    data: str


def pack_dossiers(ledger: Ledger, subjects: Sequence[Subject], room: int, originals: Originals | None) -> list[Chunk]:
    """As many of the subjects as fit, in their order. The first chunk is kept whatever its size."""
    chunks: list[Chunk] = []
    for batch in _batches(subjects):
        data = packed(_Batch(ledger, batch, originals).contents())
        room -= len(data) + _CHUNK_MARKUP_BYTES
        if room < 0 and chunks:
            break
        chunks.append(Chunk(len(batch), data))
    return chunks


def table_row(
    question: Question, key: str, answer: Answer | None, score: Scored | ScaleScore | None, market: Scored | None
) -> Json:
    """The columns that backtests and the live ledger share. The chance is that of Yes, or of the likeliest outcome."""
    row: Json = {"question": question.key, "key": key, "market": market and market.brier}
    if answer and question.kind:
        row["headline"] = question.scale.headline(answer)
    elif answer:
        label = likeliest(question, answer)
        row |= {"label": label, "chance": answer[label], "price": (question.market or {}).get(label)}
    if isinstance(score, ScaleScore):
        row["crps"] = score.crps
    elif score:
        happened = [happened for _, happened in score.pairs]
        row["brier"] = score.brier
        if isinstance(question.space, AnyOf | Pair):
            row["outcome_order"] = fmean(happened)
        if answer and isinstance(question.space, AnyOf):
            row["outcome"] = _tally(happened, len(answer))
    return {name: round(value, 5) if isinstance(value, float) else value for name, value in row.items()}


def outcome_order(question: Question, results: Mapping[str, Any]) -> Json:
    """What a numeric outcome is sorted by. One past an end of the range counts as that end."""
    if not (question.kind and results):
        return {}
    [value], ends = results.values(), dict(zip(("below", "above"), question.scale.ends, strict=True))
    return {"outcome_order": ends[value] if value in ends else question.scale.number(value)}


def _tally(happened: Sequence[bool], asked: int) -> str:
    if len(happened) == asked:
        return f"{sum(happened)} of {asked} happened"
    return f"{sum(happened)} happened, {len(happened) - sum(happened)} did not, {asked - len(happened)} still open"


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
    def __init__(self, ledger: Ledger, subjects: list[Subject], originals: Originals | None) -> None:
        self._ledger, self._subjects, self._originals, self._lines = ledger, subjects, originals, Lines()
        self._entries = ledger.entries_by_key([key for subject in subjects for key in subject.keys])
        self._resolutions = ledger.resolutions(subject.question.key for subject in subjects)
        forecasts = [entry.forecast for entry in self._entries.values() if entry.forecast]
        self._calls = ledger.calls([receipt["key"] for forecast in forecasts for receipt in forecast["receipts"]])
        self._pools: dict[str | None, list[Document]] = {}

    def contents(self) -> Json:
        dossiers = [[self._attempt(self._entries[key]) for key in subject.keys] for subject in self._subjects]
        return {"dossiers": dossiers, "lines": list(self._lines.numbers)}

    def _attempt(self, entry: Entry) -> Json:
        question = entry.question
        resolution = self._resolutions.get(question.key, Resolution()).narrowed(question)
        forecast, is_list = entry.forecast, isinstance(question.space, AnyOf)
        answer = answer_of(forecast) if forecast else None
        labels = answer if answer and not question.kind else question.space.labels
        results = {label: value for label, value in resolution.known().items() if label in labels}
        outcome = (
            _tally(list(results.values()), len(labels)) if is_list else results and question.space.in_words(results)
        )
        rescored, original = self._originals.find(entry) if self._originals else (None, None)
        return {
            "key": entry.key,
            "arm": entry.arm,
            "as_of": entry.as_of.isoformat(),
            "question": question.without_evidence() | {"description": self._lines.keep(question.description)},
            "scored": [] if question.kind else [label for label in question.choices.scored if label in labels],
            "any_may_happen": is_list,
            "results": results,
            "outcome": "void" if resolution.void else outcome if results else None,
            "scores": _scores(question, answer, results) if answer and results else {},
            "late": len(resolution.foreseen(question, entry.as_of, entry.made_at)) < len(resolution.results),
            "error": entry.error,
            "rescored": rescored,
            "drawn": forecast and drawn(question, entry.as_of, forecast, results),
            "forecast": forecast and self._forecast(question, forecast, *(original or (self._ledger, entry))),
        }

    def _forecast(self, question: Question, forecast: Forecast, ledger: Ledger, asked: Entry) -> Json:
        """`asked` is the attempt in that `ledger` for which the agents were called: its own, or the one replayed."""
        keep = self._lines.keep
        if asked.forecast and asked.forecast is not forecast:
            forecast = Forecast(forecast | {name: asked.forecast[name] for name in _OF_THE_ORIGINAL})
            self._calls |= ledger.calls([receipt["key"] for receipt in forecast["receipts"]])
        if forecast["sources"] and asked.evidence_key not in self._pools:
            self._pools[asked.evidence_key] = ledger.evidence(asked.evidence_key)
        # The pool ends with documents that were too late, and one of those may repeat an id.
        texts = {(one.id, one.url): one.text for one in reversed(self._pools.get(asked.evidence_key, []))}
        calls = [self._calls.get(receipt["key"]) for receipt in forecast["receipts"]]
        # Replies come straight after the rationales that they repeat, where gzip can see both.
        panel = [with_headline(question, turn | {"rationale": keep(turn["rationale"])}) for turn in forecast["panel"]]
        replies = [list(map(keep, call.replies)) if call else [] for call in calls]
        blend = forecast["blend"]
        return with_headline(question, forecast) | {
            "history": None,
            "blend": blend and blend | {"ingredients": [with_headline(question, one) for one in blend["ingredients"]]},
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


def _scores(question: Question, answer: Answer, results: Mapping[str, Any]) -> dict[str, float]:
    score, market = question.space.score(answer, results), question.space.score_price(question.market, results)
    found = {"CRPS" if question.kind else "Brier": score.loss, "Log score": score.log_score}
    return {
        name: value
        for name, value in (found | {"Market's Brier": market.brier if market else None}).items()
        if value is not None
    }


def _opening(text: str) -> str:
    if len(text) <= DOCUMENT_CHARS:
        return text
    return f"{text[:DOCUMENT_CHARS]}\n\n[Cut from {len(text):,} characters. The prompts hold all that was read.]"
