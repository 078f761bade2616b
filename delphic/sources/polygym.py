"""PolyGym: resolved yes/no questions, each with a pool of documents fixed before a cut-off."""

from collections.abc import Mapping
from typing import Any

from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.domain.utc import end_of
from delphic.sources.cells import structured

COLUMNS = frozenset({"qid", "evidence_cutoff_date"})


def read_case(row: Mapping[str, Any]) -> Case:
    wording, _, description = row["question"].partition("\n\nDescription:")
    question = Question.parse(
        {
            "id": row["qid"],
            "question": wording,
            "description": description,
            "as_of": row["evidence_cutoff_date"] or "",
            # The scheduled end. When the market really closed would tell whether it resolved early.
            "closes": row.get("market_end_date") or None,
            "url": row.get("url"),
            "source": row.get("topic"),
            "evidence": [
                {
                    "id": entry.get("doc_id"),
                    "title": entry.get("title"),
                    "text": entry["content"],
                    "url": entry.get("url"),
                }
                for entry in structured(row.get("evidence") or [], "evidence")
            ],
        }
    )
    if row.get("outcome") in (None, ""):
        return Case(question)
    known_at = max(end_of(row["resolution_date"]), end_of(row.get("market_closed_time") or row["resolution_date"]))
    return Case(question, Resolution.of(question, row["outcome"], known_at))
