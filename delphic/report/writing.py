"""From what the user named to the file that they asked for."""

import os
from pathlib import Path
from typing import NamedTuple

from delphic.backtest.results import Results
from delphic.domain.errors import InputError, suggestion
from delphic.domain.tables import Table
from delphic.report.backtest import BacktestView
from delphic.report.live import LiveView
from delphic.report.page import View, render
from delphic.report.single import ForecastView
from delphic.runtime.workspace import Workspace
from delphic.system.files import save_text

# Mail servers commonly take 20 to 25 MB, and encoding adds a third.
MAILABLE_MB = 15.0
# Chromium's longest string is about 512 MB.
_LARGEST_MB = 500
_TABLE_WRITERS = {".csv": Table.to_csv, ".md": Table.to_markdown, ".tex": Table.to_latex}


class Written(NamedTuple):
    """`left_out` counts the questions that are listed and scored, but whose forecasts did not fit."""

    path: Path
    size: int
    left_out: int


def write_report(
    target: str | Path | Results | None,
    out: str | Path,
    *,
    question: str | None = None,
    table: str | None = None,
    max_mb: float = MAILABLE_MB,
) -> Written:
    """Report on a backtest, on a live question by its id or key, or, given None, on the live ledger.

    `question` picks one question of a backtest. An `out` that ends in .csv, .md or .tex gets a table, not the page.
    """
    path = Path(out)
    kind = path.suffix.casefold()
    if kind not in (".html", ".htm", "", *_TABLE_WRITERS):
        raise InputError(f"A report is written as .html, and a table as .csv, .md or .tex, not as {path.suffix}.")
    if table and kind not in _TABLE_WRITERS:
        raise InputError("--table needs an --out that ends in .csv, .md or .tex.")
    if not 0 < max_mb <= _LARGEST_MB:
        raise InputError(f"--max-mb must be above 0 and at most {_LARGEST_MB}.")
    view, left_out = _view_of(target, question), 0
    if kind in _TABLE_WRITERS:
        tables = view.tables()
        if table and table not in tables:
            raise InputError(f"This report has no table {table!r}. {suggestion(table, list(tables))}")
        usual = "overview" if kind == ".tex" and "overview" in tables else next(iter(tables))
        text = _TABLE_WRITERS[kind](tables[table or usual])
    else:
        text, left_out = render(view.page(), int(max_mb * 1e6))
    save_text(path, text)
    return Written(path, len(text.encode()), left_out)


def _view_of(target: str | Path | Results | None, question: str | None) -> View:
    if target is None or target == "":
        return ForecastView.live(question) if question else LiveView(Workspace.current())
    # Unlike Path.is_dir, this answers for an id that is too long to be a file name.
    if isinstance(target, str) and not os.path.isdir(target):  # noqa: PTH112
        if question:
            raise InputError(f"--question picks from a backtest, and {target} is not the folder of one.")
        return ForecastView.live(target)
    if question:
        return ForecastView.of_run(target.folder.path if isinstance(target, Results) else Path(target), question)
    return BacktestView(target if isinstance(target, Results) else Results.open(target))
