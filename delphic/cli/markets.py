"""`delphic markets`, `export`, `submit` and `evidence`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from delphic.cli import bot, options
from delphic.domain.errors import DelphicError, HaltError, InputError
from delphic.domain.limits import CONCURRENCY

app = Typer()
app.add_typer(bot.app)
evidence_app = Typer(help="Build frozen pools of evidence.", no_args_is_help=True)


class Benchmark(StrEnum):
    forecastbench = "forecastbench"
    futurex = "futurex"


@app.command()
def markets(
    venue: Annotated[str, Argument(help="polymarket, kalshi, manifold or metaculus.")],
    limit: Annotated[int, Option(min=1, metavar="N")] = 20,
    search: Annotated[str | None, Option(metavar="TEXT", help="Only questions about this.")] = None,
    closes_before: Annotated[str | None, Option(metavar="WHEN")] = None,
    min_volume: Annotated[float | None, Option(metavar="AMOUNT")] = None,
    tournament: Annotated[str | None, Option(metavar="SLUG", help="A Metaculus tournament.")] = None,
    again: Annotated[bool, Option("--again", help="Also those that the account has forecast from elsewhere.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """List a venue's open questions. Piped, or with --json, they are a file for `forecast`."""
    import sys

    from delphic.cli import terminal
    from delphic.domain.utc import start_of
    from delphic.sources.markets import list_open

    before = start_of(closes_before) if closes_before else None
    dataset = list_open(
        venue.casefold(), limit=limit, search=search, closes_before=before, min_volume=min_volume, tournament=tournament
    )
    terminal.report_unread(dataset.problems, dataset.skipped)
    if not dataset.cases:
        terminal.mention("No open question matches.")
    questions = [case.question for case in dataset.cases]
    if dataset.forecast_at and not again:
        ours = options.workspace_from().ledger.occasions(dataset.forecast_at)
        questions = [one for one in questions if one.id not in dataset.forecast_at or ours[one.id]]
        if done := len(dataset.cases) - len(questions):
            terminal.mention(f"Left out {done} that the account has forecast from elsewhere. --again lists them.")
    for question in questions:
        if as_json or not sys.stdout.isatty():
            terminal.emit(question.model_dump(mode="json", exclude_defaults=True))
        else:
            price = question.space.headline(question.market) if question.market else question.kind or "no price"
            terminal.say(f"{question.question}\n    {price}  {question.url}")
    terminal.finish(failed=dataset.problems)


@app.command()
def export(
    benchmark: Benchmark,
    questions: Annotated[Path, Argument(help="The benchmark's file of questions, which you have forecast.")],
    out: options.OutFile,
    organization: bot.Organization = None,
    model_name: bot.ModelName = "Delphic",
    model_organization: bot.ModelOrganization = None,
    run: Annotated[Path | None, Option(metavar="DIR", help="Take a backtest's forecasts, not the live ones.")] = None,
    arm: options.ArmName = None,
) -> None:
    """Write a ForecastBench or FutureX submission from the latest forecasts."""
    import json

    from delphic.cli import terminal
    from delphic.live.submitting import latest_answers
    from delphic.sources import submissions
    from delphic.sources.files import read_questions
    from delphic.system.files import save_text

    if benchmark is Benchmark.forecastbench and not organization:
        raise InputError("A ForecastBench submission names your team. Give --organization.")
    dataset = read_questions(questions)
    forecasts = latest_answers(options.workspace_from(run, arm), [case.question for case in dataset.cases])
    if organization and benchmark is Benchmark.forecastbench:
        submission = submissions.forecastbench_submission(
            questions,
            forecasts,
            organization=organization,
            model=model_name,
            model_organization=model_organization or organization,
        )
        rows, text = submission["forecasts"], json.dumps(submission, indent=1)
    else:
        rows = submissions.futurex_submission(questions, forecasts)
        text = "\n".join(map(json.dumps, rows)) if out.suffix == ".jsonl" else json.dumps(rows, indent=1)
    save_text(out, text + "\n")
    terminal.report_unread([], dataset.skipped)
    terminal.say(f"Wrote {len(rows):,} rows to {out}.")


@app.command()
def submit(
    ids: Annotated[list[str], Argument(metavar="ID...", help="Metaculus questions that you have forecast.")],
    model: Annotated[
        str | None, Option(metavar="SPEC", help="Name the embedded model, to post a forecast that it made.")
    ] = None,
    again: Annotated[bool, Option("--again", help="Even if the account has forecast it from elsewhere.")] = False,
) -> None:
    """Post the newest live forecasts to Metaculus, each once and with a private comment."""
    from delphic.cli import terminal
    from delphic.live import submitting

    statuses = []
    for question_id in ids:
        try:
            is_new = submitting.submit(question_id, model, again=again)
            terminal.say(f"{question_id}: {'submitted' if is_new else 'already submitted'}")
        except submitting.PostedElsewhereError as error:
            terminal.say(f"{question_id}: {error}")
        except HaltError:
            raise
        except DelphicError as error:
            terminal.complain(f"{question_id}: {error}")
            statuses.append(error.exit_status)
    terminal.finish(failed=[1 in statuses], bad_input=statuses)


@evidence_app.command()
def collect(
    questions: Annotated[Path, Argument(help="A file of questions.")],
    out: options.OutFile,
    lead_days: options.LeadDays = None,
    columns: options.Columns = None,
    model: options.Model = None,
    preset: options.Preset = "default",
    sets: options.Sets = None,
    concurrency: options.Concurrency = CONCURRENCY,
    budget: options.Budget = None,
) -> None:
    """Search for each question, and write the questions with their evidence as JSON Lines."""
    import json

    from delphic.cli import terminal
    from delphic.live.collecting import collect_evidence
    from delphic.runtime.batch import check_ready
    from delphic.runtime.parts import Parts
    from delphic.sources.files import read_questions
    from delphic.system.files import save_text

    settings = options.settings_from(preset, model, sets)
    if settings.search == "none" or not settings.agents:
        raise InputError("These settings never search. Leave out --preset, or pass --set search=auto.")
    if out.resolve() == questions.resolve():
        raise InputError("--out must not be the file of questions: one whose search failed would be lost.")
    check_ready(settings, Parts(), budget)
    dataset = read_questions(questions, columns=options.columns(columns), lead_days=lead_days)
    if dataset.possible_as_of:
        raise InputError(
            f"Some resolved questions have no as_of, so a search would find their outcome. {dataset.dating_advice}"
        )
    terminal.report_unread(dataset.problems, dataset.skipped)
    workspace = options.workspace_from(budget=budget)
    paid = workspace.ledger.meter()
    try:
        with workspace.active(), terminal.progress(len(dataset.cases)) as advance:
            rows, errors = collect_evidence(dataset.cases, settings, concurrency, lambda: advance("Searching", 1))
    finally:
        terminal.mention(f"Paid for {terminal.spelled_usage(paid())}.")
    terminal.report_unread(errors, {})
    if rows:
        save_text(out, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        terminal.say(
            f"Wrote {len(rows)} question(s) with {sum(len(row['evidence']) for row in rows)} document(s) to {out}."
        )
    terminal.finish(failed=errors, bad_input=dataset.problems)
