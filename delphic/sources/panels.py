"""Recorded panels: a yes/no question with what each agent answered in each round, to be pooled again."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from delphic.domain.errors import InputError
from delphic.domain.question import parse_probability
from delphic.domain.resolution import Case
from delphic.domain.spaces import Pair
from delphic.domain.utc import now
from delphic.sources import native
from delphic.sources.cells import structured
from delphic.sources.questions import QUESTION
from delphic.sources.rows import read_rows


@dataclass(frozen=True, slots=True)
class RecordedPanel:
    """`rounds[r][j]` is agent j's probability of Yes in round r."""

    case: Case
    model: str
    rounds: list[list[float]]


def read_panels(path: Path) -> list[RecordedPanel]:
    """Any bad row stops the reading, since scores over some of the rows would not be comparable."""
    rows = QUESTION.with_plain_dates(read_rows(Path(path), ("question", "rounds")))
    read = partial(_read_panel, read_at=now())
    panels: dict[tuple[str, str], RecordedPanel] = {}
    for row in rows:
        try:
            panel = row.read(read)
        except InputError as error:
            raise InputError(f"{path}, {error}") from None
        if panels.setdefault((panel.case.question.id, panel.model), panel) != panel:
            raise InputError(f"{path}, {row.place}: a second, different panel for {panel.case.question.id!r}")
    return list(panels.values())


def _read_panel(row: Mapping[str, Any], read_at: datetime) -> RecordedPanel:
    case, rounds = native.read_case(row, read_at), structured(row["rounds"], "rounds")
    if not isinstance(case.question.space, Pair):
        raise InputError("a recorded panel needs a question with two outcomes")
    if not (isinstance(rounds, list) and rounds and all(isinstance(agents, list) and agents for agents in rounds)):
        raise InputError("rounds: expected each round's list of probabilities, such as [[0.2, 0.4], [0.3, 0.3]]")
    return RecordedPanel(case, str(row.get("model") or ""), [list(map(parse_probability, agents)) for agents in rounds])
