"""`delphic forecast`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from delphic.cli import options
from delphic.domain.limits import CONCURRENCY

if TYPE_CHECKING:
    from delphic.domain.question import Question
    from delphic.domain.settings import Settings

app = Typer()


@app.command()
def forecast(
    target: Annotated[str, Argument(metavar="TEXT|FILE|URL", help="A question, a file of them, or a market's page.")],
    evidence: Annotated[
        list[Path] | None, Option(metavar="PATH", help="A file or folder of documents. Repeatable.")
    ] = None,
    outcome: Annotated[
        list[str] | None, Option(metavar="LABEL", help="An outcome, in place of Yes and No. Repeatable.")
    ] = None,
    exclusive: Annotated[
        bool | None, Option("--exclusive/--non-exclusive", help="Whether exactly one outcome happens.")
    ] = None,
    market: Annotated[str | None, Option(metavar="P", help="The market's price of Yes, as 0.62 or 62%.")] = None,
    description: Annotated[str | None, Option(metavar="TEXT", help="The rules and background.")] = None,
    closes: Annotated[str | None, Option(metavar="WHEN", help="When the question closes.")] = None,
    question_id: Annotated[str | None, Option("--id", metavar="ID", help="A name to resolve it by.")] = None,
    kind: Annotated[
        str | None, Option(metavar="numeric|date|discrete", help="Ask for a number or a date, as quantiles.")
    ] = None,
    unit: Annotated[str | None, Option(metavar="TEXT", help="The unit of a numeric answer.")] = None,
    least: Annotated[str | None, Option("--min", metavar="VALUE", help="The least that it can be.")] = None,
    most: Annotated[str | None, Option("--max", metavar="VALUE", help="The most that it can be.")] = None,
    history: Annotated[
        str | None,
        Option(metavar="FILE|SERIES", help="A CSV of dates and values, fred:ID, yahoo:TICKER or dbnomics:PATH."),
    ] = None,
    target_date: Annotated[str | None, Option(metavar="DAY", help="The day whose value is asked about.")] = None,
    above: Annotated[
        str | None, Option(metavar="VALUE|DAY", help="Yes if the series passes this number, or its value on this day.")
    ] = None,
    as_of: options.AsOf = None,
    lead_days: options.LeadDays = None,
    columns: options.Columns = None,
    fresh: Annotated[bool, Option("--fresh", help="Forecast a file again, and do not resume it.")] = False,
    model: options.Model = None,
    preset: options.Preset = "default",
    sets: options.Sets = None,
    concurrency: options.Concurrency = CONCURRENCY,
    budget: options.Budget = None,
    as_json: options.AsJson = False,
) -> None:
    """Forecast a question, a file of questions or a market."""
    from delphic.cli import terminal
    from delphic.cli.targets import is_file, read_target

    settings = options.settings_from(preset, model, sets)
    fields = {
        "id": question_id,
        "outcomes": outcome or None,
        "exclusive": exclusive,
        "market": market,
        "description": description,
        "closes": closes,
        "as_of": as_of,
        "kind": kind,
        "unit": unit,
        "range": {end: value for end, value in (("min", least), ("max", most)) if value is not None} or None,
        "history": history,
        "target_date": target_date,
        "above": above,
    }
    dataset = read_target(target, fields, evidence or [], options.columns(columns), lead_days)
    terminal.report_unread(dataset.problems, dataset.skipped)
    questions = [case.question for case in dataset.cases]
    failures = 0
    if questions:
        failures = _run(questions, settings, concurrency, budget, fresh, is_file(target), as_json)
    terminal.finish(failed=[failures], bad_input=[dataset.problems, not questions])


def _run(
    questions: "list[Question]",
    settings: "Settings",
    concurrency: int,
    budget: float | None,
    fresh: bool,
    resumable: bool,
    as_json: bool,
) -> int:
    from delphic.cli import terminal
    from delphic.cli.printer import Printer
    from delphic.graphs.forecast import forecast_graph
    from delphic.live.forecasting import forecast_all
    from delphic.runtime.batch import check_ready

    check_ready(settings, forecast_graph.parts, budget)
    alone = len(questions) == 1
    with (
        replace(options.workspace_from(budget=budget), fresh=fresh).active(),
        terminal.progress(None if alone else len(questions)) as advance,
    ):
        printer = Printer(questions, as_json, advance)
        try:
            forecast_all(
                forecast_graph,
                questions,
                settings,
                printer.take,
                concurrency=concurrency,
                fresh=fresh or not resumable,
                watch=printer.watch if alone else None,
            )
        finally:
            printer.flush()
    printer.close()
    return printer.failures
