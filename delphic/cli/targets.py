"""From what follows `delphic forecast` to a list of questions."""

import os
import re
from pathlib import Path
from typing import Any

from delphic.cli.terminal import mention
from delphic.domain.errors import InputError
from delphic.domain.question import Question
from delphic.domain.resolution import Case
from delphic.domain.utc import now, start_of
from delphic.sources.dataset import Dataset
from delphic.sources.layout import Columns

_FILE_NAME = re.compile(r"[^?\n]*\.(jsonl?|ndjson|[ct]sv|parquet|txt|xlsx?)|[.~]*/\S*", re.IGNORECASE)
_URL = re.compile(r"https?://\S+", re.IGNORECASE)


def is_file(target: str) -> bool:
    return os.path.exists(target)  # noqa: PTH110 - `Path.exists` raises on a long question


def read_target(
    target: str,
    fields: dict[str, Any],
    evidence: list[Path],
    columns: Columns | None = None,
    lead_days: int | None = None,
) -> Dataset:
    """`fields` are what the options said of the question. They override a file's or a market's."""
    given = {name: value for name, value in fields.items() if value is not None}
    documents = []
    if evidence:
        from delphic.evidence.files import load_evidence

        documents = load_evidence(evidence)
    if is_file(target):
        from delphic.sources.files import read_questions
        from delphic.sources.questions import lost_date_error
        from delphic.sources.rounds import live_if_due

        dataset = read_questions(Path(target), columns=columns, lead_days=lead_days, as_of=given.pop("as_of", None))
        for column in dataset.possible_as_of:
            raise lost_date_error(column, " Or date every row with --as-of or --lead-days.")
        if fields.get("as_of") is None and lead_days is None:
            dataset = live_if_due(dataset)
    elif (columns or lead_days is not None) and not _FILE_NAME.fullmatch(target):
        raise InputError("--column and --lead-days are for a file of questions.")
    elif _URL.fullmatch(target.strip()):
        from delphic.sources.markets import read_market

        dataset = read_market(target)
    elif _FILE_NAME.fullmatch(target):
        raise InputError(f"There is no file {target}.")
    else:
        return Dataset("text", [Case(_question({"question": target, "evidence": documents, **given}))])

    if len(dataset.cases) > 1 and (single := given.keys() - {"as_of"}):
        raise InputError(f"{target} has several questions, so their {min(single)} cannot be given as an option.")
    if given or documents:
        questions = [case.question for case in dataset.cases]
        dataset.cases = [Case(_amended(question, given, documents)) for question in questions]
        if any(old.market and not new.question.market for old, new in zip(questions, dataset.cases, strict=True)):
            mention("Market prices from after --as-of were left out.")
    return dataset


def _amended(question: Question, given: dict[str, Any], documents: list[Any]) -> Question:
    from delphic.sources.markets import venue_of

    fields = dict(question) | {"evidence": [*question.evidence, *documents]}
    # A market's figures are today's, and a dated row's are of its date. Undated ones are the user's word.
    quoted = question.market_at or question.as_of or (now() if venue_of(question) else None)
    if "as_of" in given and quoted and start_of(given["as_of"]) < quoted:
        fields |= dict.fromkeys(("market", "market_at", "market_spread", "current_value"))
    if "market" in given:
        fields |= dict.fromkeys(("market_at", "market_spread"))
    return _question(fields | given)


def _question(fields: dict[str, Any]) -> Question:
    from delphic.sources.history import read_history
    from delphic.sources.questions import read_question

    if fields.get("kind") not in (None, "numeric", "date", "discrete"):
        raise InputError(f"--kind takes numeric, date or discrete, not {fields['kind'][:60]!r}.")
    return read_question(fields, lambda name: read_history(name, Path()))
