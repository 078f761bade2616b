"""Rows as CSV, Markdown, LaTeX, HTML or a pandas frame. In each, users' text stays text."""

import csv
import io
import re
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from delphic.domain.errors import InputError

if TYPE_CHECKING:
    import pandas

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~]|(?<!\w)_|_(?!\w)")

# The braced ones would join a neighbour: as a dash, a curly quote, or an argument of the line break before them.
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "−": "$-$"}
    | dict.fromkeys(map(chr, (*range(32), 127)), " ")
)


@dataclass(frozen=True)
class Table:
    rows: list[dict[str, Any]]

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    def to_frame(self) -> "pandas.DataFrame":
        try:
            import pandas
        except ImportError:
            raise InputError('A frame needs pandas: pip install ".[pandas]"') from None
        return pandas.DataFrame(self.rows)

    def to_csv(self) -> str:
        """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        text = io.StringIO()
        lines = [self.columns, *(row.values() for row in self.rows)]
        csv.writer(text).writerows(
            [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in line] for line in lines
        )
        return text.getvalue()

    def to_markdown(self) -> str:
        lines = [[_MARKDOWN.sub(r"\\\g<0>", " ".join(cell.split())) for cell in line] for line in self.cells()]
        lines.insert(1, ["---"] * len(self.columns))
        return "".join(f"| {' | '.join(line)} |\n" for line in lines) if self.rows else ""

    def to_latex(self) -> str:
        """A `tabular` for the booktabs package."""
        if not self.rows:
            return ""
        head, *body = (
            " & ".join(re.sub("-(?=-)", "-{}", cell.translate(_LATEX)) for cell in line) + r" \\"
            for line in self.cells()
        )
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.columns) - 1)}}}"
        return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])

    def cells(self) -> list[list[str]]:
        """The header and the rows, as text."""
        return [self.columns, *([_spelled(value) for value in row.values()] for row in self.rows)]

    def _repr_html_(self) -> str:
        head, *body = ([escape(cell) for cell in line] for line in self.cells())
        rows = "".join(f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in body)
        return f"<table><tr><th>{'</th><th>'.join(head)}</th></tr>{rows}</table>" if body else ""


def _spelled(value: object) -> str:
    return "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
