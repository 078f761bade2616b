"""PolyGym: resolved yes/no questions, each with a pool of documents fixed before a cut-off."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case, Resolution
from delphic.domain.utc import end_of, start_of
from delphic.sources.cells import structured
from delphic.sources.documents import latest_date
from delphic.sources.rows import read_rows

KNOWN_COLUMNS = {
    "qid", "question", "outcome", "evidence", "evidence_cutoff_date", "resolution_date", "resolution_date_policy",
    "market_id", "market_end_date", "market_closed_time", "url", "topic",
}  # fmt: skip
_UNDATED = {"doc_id", "title", "content", "url", "source", "query", "score", "retrieval_score", "search_index"}
_POOL_FILE = re.compile(r"row_\d+_(.+)\.json")


def has_layout(columns: Set[str]) -> bool:
    return "qid" in columns and not {"evidence_cutoff_date", "resolution_date_policy"}.isdisjoint(columns)


@dataclass
class Published:
    """The authors' layout: questions in `processed/`, and beside it a folder `evidences_*` with a file for each."""

    pools: dict[str, Path]
    missing: int = 0

    @classmethod
    def beside(cls, file: Path, ids: list[object]) -> "Published":
        """Sets overlap, so of the folders that have any of these questions, the one named after the file is taken."""
        file, wanted = file.absolute(), set(map(_slug, ids))
        folders = [*file.parent.glob("evidences*/"), *file.parent.parent.glob("evidences*/")]
        found = []
        for folder in sorted(folders):
            pools = {_slug(name[1]): one for one in folder.glob("*.json") if (name := _POOL_FILE.fullmatch(one.name))}
            suffix = folder.name.removeprefix("evidences").lstrip("_")
            if shared := len(wanted & pools.keys()):
                found.append(((file.stem == suffix, shared, file.stem.startswith(suffix), len(suffix)), pools))
        return cls(max(found, key=lambda one: one[0])[1] if found else {})

    def __call__(self, row: Mapping[str, Any]) -> Case:
        if row.get("evidence_cutoff_date"):
            return read_case(row)
        # The authors cut evidence off on the day before the result.
        pool = {"evidence_cutoff_date": start_of(row["resolution_date"]) - timedelta(days=1), "evidences": []}
        if file := self.pools.get(_slug(row["qid"])):
            pool |= read_rows(file, ["question", "evidences"])[0].read(dict)
            if _slug(pool.get("market_id")) not in (_slug(row["qid"]), _slug(row.get("market_id")), "none"):
                raise InputError(f"{file} is the evidence of another question")
        self.missing += not (file or row.get("evidence"))
        documents = [
            {"doc_id": f"{row['qid']}_doc_{number:03}", **entry}
            for number, entry in enumerate(structured(pool["evidences"], "evidences"), 1)
        ]
        evidence = row.get("evidence") or documents
        return read_case({**row, "evidence_cutoff_date": pool["evidence_cutoff_date"], "evidence": evidence})


def _slug(name: object) -> str:
    return re.sub(r"[\W_]+", "-", str(name)).strip("-").casefold()


def read_case(row: Mapping[str, Any]) -> Case:
    wording, _, description = (row["question"] or "").partition("\n\nDescription:")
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
                    "published": latest_date({name: entry[name] for name in entry.keys() - _UNDATED}, []),
                }
                for entry in structured(row.get("evidence") or [], "evidence")
            ],
        }
    )
    if row.get("outcome") in (None, ""):
        return Case(question)
    known_at = max(end_of(row["resolution_date"]), end_of(row.get("market_closed_time") or row["resolution_date"]))
    return Case(question, Resolution.of(question, row["outcome"], known_at))
