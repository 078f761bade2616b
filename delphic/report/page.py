"""Putting a page together: the templates, the inlined assets, and the packed forecasts."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from delphic.domain import utc
from delphic.domain.question import YES_NO, Question
from delphic.domain.tables import Table
from delphic.ledger import Ledger
from delphic.memory.foco.uses import NO_CAUSE
from delphic.report import spelling
from delphic.report.dossiers import Subject, pack_dossiers
from delphic.report.memory import MemoryView
from delphic.report.originals import Originals
from delphic.report.packing import packed

_FOLDER = Path(__file__).parent
_SCRIPTS = (
    "vendor/chart.min.js",
    "dom.js",
    "charts.js",
    "panel.js",
    "outcomes.js",
    "numbers.js",
    "forecast.js",
    "questions.js",
    "main.js",
)
# For the notice that some forecasts were left out.
_SPARE_BYTES = 1000


@dataclass(frozen=True)
class Page:
    """`rows` fill the table of questions. `subjects` are packed in their order, for as long as there is room."""

    template: str
    title: str
    variables: dict[str, Any]
    ledger: Ledger
    subjects: list[Subject]
    rows: list[dict[str, Any]] = field(default_factory=list)
    memories: list[MemoryView] | None = None
    originals: Originals | None = None


class View(Protocol):
    def page(self) -> Page: ...

    def tables(self) -> dict[str, Table]:
        """By name, the main one first."""


def render(page: Page, max_bytes: int) -> tuple[str, int]:
    """The HTML, and the number of questions whose forecasts did not fit in it."""
    templates, script = _templates(), "\n".join(map(_asset, _SCRIPTS))
    questions = {
        one.question.key: (one.question.id, one.question.question, *_labels(one.question)) for one in page.subjects
    }
    parts = {"index": packed({"questions": questions, "rows": page.rows})}
    if page.memories is not None:
        parts["memory"] = packed(
            templates.get_template("memory.html").render(memories=page.memories, asked=questions, no_cause=NO_CAUSE)
        )
    variables = page.variables | {
        "title": page.title,
        "today": utc.now().date().isoformat(),
        "style": _asset("report.css") + _asset("forecast.css"),
        "script": script,
        "script_hash": b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "parts": parts,
    }
    template = templates.get_template(page.template)
    room = max_bytes - len(template.render(variables, chunks=[], left_out=0).encode()) - _SPARE_BYTES
    chunks = pack_dossiers(page.ledger, page.subjects, room, page.originals)
    left_out = len(page.subjects) - sum(chunk.questions for chunk in chunks)
    return template.render(variables, chunks=chunks, left_out=left_out), left_out


def _labels(question: Question) -> tuple[str, ...]:
    """For the search to find, where they are more than Yes and No."""
    return () if question.outcomes == YES_NO else question.outcomes


def _asset(name: str) -> str:
    return (_FOLDER / "assets" / name).read_text("utf-8")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(spelling, name) for name in spelling.FILTERS}
    return environment
