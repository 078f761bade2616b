"""`delphic report`."""

from typing import Annotated

from typer import Argument, Option, Typer

from delphic.cli import options

app = Typer()


@app.command()
def report(
    out: options.OutFile,
    target: Annotated[
        str | None,
        Argument(metavar="[DIR|ID]", help="A backtest's folder or a live question. Leave it out for the live ledger."),
    ] = None,
    question: Annotated[str | None, Option(metavar="ID", help="Only this question of the backtest.")] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="A backtest's table: arms, overview, comparisons or questions.")
    ] = None,
    max_mb: Annotated[
        float | None, Option(metavar="MB", help="Leave out forecasts' details past this size. By default 15.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write one HTML file that works offline, or a table if --out ends in .csv, .md or .tex."""
    from delphic.cli import terminal
    from delphic.report.writing import MAILABLE_MB, write_report

    written = write_report(
        target, out, question=question, table=table, max_mb=MAILABLE_MB if max_mb is None else max_mb
    )
    if written.left_out:
        terminal.mention(
            f"{written.left_out:,} question(s) are listed and scored, but their forecasts did not fit. "
            "Raise --max-mb, or report one with --question ID."
        )
    if as_json:
        terminal.emit(written._asdict() | {"path": str(written.path)})
    else:
        terminal.mention(f"Wrote {written.path} ({written.size / 1000:,.1f} KB).")
