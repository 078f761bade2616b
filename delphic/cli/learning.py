"""`delphic resolve`, `learn`, `sync` and `history`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from delphic.cli import options
from delphic.domain.errors import InputError

if TYPE_CHECKING:
    from delphic.domain.settings import Settings

app = Typer()
_NOTES_SHOWN = 20
_Requests = Annotated[int | None, Option("--concurrency", min=1, metavar="N", help="Model calls under way at once.")]


@app.command(context_settings={"ignore_unknown_options": True})  # An outcome may be negative.
def resolve(
    target: Annotated[
        str, Argument(metavar="ID|FILE", help="A question's id or key, or a file of outcomes or resolved questions.")
    ],
    outcome: Annotated[
        list[str] | None,
        Argument(metavar="OUTCOME", help="yes, no, void, a number, a date, or each label that happened."),
    ] = None,
    on: Annotated[str | None, Option(metavar="WHEN", help="When it became known. By default, now.")] = None,
    columns: options.Columns = None,
    as_json: options.AsJson = False,
) -> None:
    """Record or correct outcomes."""
    from dataclasses import asdict

    from delphic.cli import terminal
    from delphic.cli.targets import is_file
    from delphic.live import resolving

    if unknown := [word for word in (target, *(outcome or ())) if word.startswith("--")]:
        raise InputError(f"No such option: {unknown[0]}")
    if outcome:
        recorded = resolving.resolve_one(target, outcome[0] if len(outcome) == 1 else outcome, on)
    elif not is_file(target):
        raise InputError(
            f"There is no file {target}. To resolve one question, give its outcome: delphic resolve ID yes"
        )
    elif on:
        raise InputError("--on dates one outcome. In a file, give each row its resolved_on.")
    else:
        recorded = resolving.resolve_file(Path(target), options.columns(columns))
    terminal.report_unread(recorded.problems, {})
    for note in recorded.notes[:_NOTES_SHOWN]:
        terminal.mention(note)
    if len(recorded.notes) > _NOTES_SHOWN:
        terminal.mention(f"--json lists {len(recorded.notes) - _NOTES_SHOWN} more.")
    if as_json:
        terminal.emit(asdict(recorded))
    else:
        terminal.say(f"Recorded {recorded.changed} outcome(s); {recorded.unchanged} were already on record.")
    if recorded.changed:
        options.workspace_from().track.fit_ahead()
    terminal.finish(bad_input=recorded.problems)


@app.command()
def learn(
    as_of: options.AsOf = None,
    run: options.Run = None,
    arm: options.ArmName = None,
    model: options.Model = None,
    preset: options.Preset = "default",
    sets: options.Sets = None,
    concurrency: _Requests = None,
    budget: options.Budget = None,
    as_json: options.AsJson = False,
) -> None:
    """Revise the memory from every forecast that has resolved."""
    from delphic.cli import terminal

    settings = options.settings_from(preset, model, sets)
    with options.workspace_from(run, arm, budget).active():
        terminal.finish(failed=_learn(settings, as_of, concurrency, budget, as_json))


@app.command()
def sync(
    model: options.Model = None,
    preset: options.Preset = "default",
    sets: options.Sets = None,
    concurrency: _Requests = None,
    budget: options.Budget = None,
    as_json: options.AsJson = False,
) -> None:
    """Fetch the outcomes of open market forecasts, then learn."""
    from dataclasses import asdict

    from delphic.cli import terminal
    from delphic.live.syncing import sync_outcomes

    settings = options.settings_from(preset, model, sets)
    with options.workspace_from(budget=budget).active() as workspace:
        synced = sync_outcomes()
        terminal.report_unread(synced.errors, {})
        for note in synced.notes:
            terminal.mention(note)
        if as_json:
            terminal.emit(asdict(synced))
        else:
            terminal.say(f"Checked {synced.checked} open question(s); {len(synced.resolved)} resolved.")
        if synced.resolved:
            workspace.track.fit_ahead()
        terminal.finish(failed=synced.errors + _learn(settings, None, concurrency, budget, as_json))


def _learn(
    settings: "Settings", as_of: str | None, requests: int | None, budget: float | None, as_json: bool
) -> list[str]:
    from delphic.cli import terminal
    from delphic.cli.revision_view import show_revision
    from delphic.live.learning import learn
    from delphic.runtime.batch import check_ready
    from delphic.runtime.parts import Parts

    check_ready(settings, Parts(), budget)
    with terminal.progress(None) as advance:
        revision = learn(settings.replace(max_requests=requests) if requests else settings, as_of, advance)
    if as_json:
        terminal.emit(revision)
    else:
        show_revision(revision)
    terminal.report_unread(revision["failures"], {})
    return revision["failures"]


@app.command()
def history(
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Show the latest N. By default 40, or all with --json.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show open and resolved forecasts, and the score against the market."""
    from delphic.cli import terminal
    from delphic.cli.history_view import show_history
    from delphic.live.history import LiveHistory
    from delphic.live.whole_score import whole_score

    record = LiveHistory(options.workspace_from())
    if as_json:
        for line in record.latest(limit):
            terminal.emit(line.flat())
    else:
        show_history(record.latest(limit or 40), whole_score(record))
