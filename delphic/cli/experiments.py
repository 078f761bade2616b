"""`delphic backtest`, `rescore` and `data`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from delphic.cli import options
from delphic.domain.limits import CONCURRENCY

if TYPE_CHECKING:
    from delphic.backtest.arms import Arm
    from delphic.backtest.plan import Plan

app = Typer()
data_app = Typer(help="Download public benchmarks.", no_args_is_help=True)

_Out = Annotated[Path, Option("--out", metavar="DIR", help="The run's folder. The same command resumes it.")]
_Sweep = Annotated[list[str] | None, Option(metavar="KEY=A,B,C", help="An arm for each value. Repeatable.")]
_Since = Annotated[str | None, Option(metavar="DAY", help="Only questions dated then or later.")]
_Until = Annotated[str | None, Option(metavar="DAY", help="Only questions dated then or earlier.")]
_Sample = Annotated[int | None, Option(min=1, metavar="N", help="Only N questions, the same ones each time.")]
_Period = Annotated[int, Option(min=1, metavar="DAYS", help="Days between revisions of the memory and the record.")]
_Cutoff = Annotated[str | None, Option(metavar="DAY", help="Score apart what resolved within the model's training.")]


@app.command()
def backtest(
    data: Annotated[Path, Argument(help="A file or folder of resolved questions.")],
    out: _Out,
    presets: options.Presets = None,
    sweep: _Sweep = None,
    seeds: Annotated[int, Option(min=1, metavar="N", help="Run each arm N times, for its mean and spread.")] = 1,
    since: _Since = None,
    until: _Until = None,
    sample: _Sample = None,
    period: _Period = 7,
    memory: Annotated[Path | None, Option(metavar="FILE", help="Start from an exported memory.")] = None,
    recording: Annotated[
        list[Path] | None, Option(metavar="FILE|DIR", help="Others' forecasts, to stand beside the arms. Repeatable.")
    ] = None,
    columns: options.Columns = None,
    lead_days: options.LeadDays = None,
    knowledge_cutoff: _Cutoff = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the calls and the cost.")] = False,
    model: options.Model = None,
    sets: options.Sets = None,
    concurrency: options.Concurrency = CONCURRENCY,
    budget: options.Budget = None,
    as_json: options.AsJson = False,
) -> None:
    """Walk forward through past questions, and compare arms."""
    from delphic.backtest.arms import with_seeds
    from delphic.backtest.estimate import estimate
    from delphic.backtest.plan import Selection
    from delphic.backtest.walk import plan_backtest
    from delphic.cli import terminal

    arms = with_seeds(_arms(presets, model, sets, sweep), seeds)
    plan = plan_backtest(
        data,
        out,
        arms,
        Selection(since, until, sample, period),
        memory=memory,
        knowledge_cutoff=knowledge_cutoff,
        recordings=recording or (),
        columns=options.columns(columns),
        lead_days=lead_days,
    )
    terminal.report_unread(plan.problems, plan.skipped)
    estimates = estimate(plan)
    tell = terminal.say if dry_run and not as_json else terminal.mention
    tell(f"{len(plan.cases):,} questions in {len(plan.periods)} period(s). Estimates, if every round runs:")
    for name, usage in estimates.items():
        tell(f"  {name}: {terminal.spelled_usage(usage)}")
    bare = sum(not plan.spool.chars(case.question) for case in plan.cases)
    if bare and any(not arm.replays and arm.settings.agents and arm.settings.search == "none" for arm in plan.arms):
        tell(f"{bare:,} question(s) have no evidence. A backtest searches only if you pass --set search=auto.")
    named = sum(isinstance(case.question.history, str) for case in plan.cases)
    if named and any(arm.settings.fetch_history is None for arm in plan.arms):
        tell(f"{named:,} question(s) name a series. A backtest fetches it only if you pass --set fetch_history=true.")
    if not dry_run:
        _walk(plan, out, concurrency, budget, as_json)
    elif as_json:
        terminal.emit(
            {"questions": len(plan.cases), "periods": len(plan.periods), "skipped": plan.skipped, "arms": estimates}
        )
    terminal.finish(bad_input=plan.problems)


@app.command()
def rescore(
    panels: Annotated[Path, Argument(metavar="FILE|DIR", help="A backtest's folder, or anyone's recorded forecasts.")],
    out: _Out,
    questions: Annotated[
        Path | None, Option(metavar="DATA", help="The questions and outcomes that those forecasts are of.")
    ] = None,
    presets: options.Presets = None,
    sweep: _Sweep = None,
    since: _Since = None,
    until: _Until = None,
    sample: _Sample = None,
    period: _Period = 1,
    columns: options.Columns = None,
    lead_days: options.LeadDays = None,
    knowledge_cutoff: _Cutoff = None,
    sets: options.Sets = None,
    concurrency: options.Concurrency = CONCURRENCY,
    as_json: options.AsJson = False,
) -> None:
    """Pool and calibrate recorded forecasts again, with no model call."""
    from delphic.backtest.plan import Selection
    from delphic.backtest.rescoring import plan_rescore, questions_to_join
    from delphic.cli import terminal

    arms = _arms(presets, None, sets, sweep)
    dataset = questions_to_join(questions, options.columns(columns), lead_days)
    plan = plan_rescore(panels, out, dataset, arms, Selection(since, until, sample, period), knowledge_cutoff)
    terminal.report_unread(plan.problems, plan.skipped)
    _walk(plan, out, concurrency, None, as_json)
    terminal.finish(bad_input=plan.problems)


def _arms(presets: list[str] | None, model: str | None, sets: list[str] | None, sweep: list[str] | None) -> "list[Arm]":
    from delphic.backtest.arms import arms_of

    swept = {
        key: [one.strip() for one in values.split(",") if one.strip()]
        for key, values in options.pairs(sweep, "--sweep").items()
    }
    return arms_of(presets or (), options.changes(model, sets), swept)


def _walk(plan: "Plan", out: Path, concurrency: int, budget: float | None, as_json: bool) -> None:
    from delphic.backtest.walk import walk
    from delphic.cli import results_view, terminal

    with terminal.progress(len(plan.cases) * len(plan.arms)) as advance:
        results = walk(plan, out, concurrency, budget, advance)
    if as_json:
        terminal.emit(results.summary)
    else:
        results_view.show_results(results)
    failures = [f"{row.arm}, {row.question.id}: {row.error}" for row in results.rows if row.error]
    terminal.report_unread(failures, {})
    for name, arm in results.summary["arms"].items():
        if unlearned := arm["learning"]["failures"]:
            terminal.mention(f"{name}: {len(unlearned)} learning step(s) failed and were left to the next period.")
    terminal.finish(failed=failures)


@data_app.command()
def fetch(
    name: Annotated[str | None, Argument(help="The benchmark. Leave it out to list them.")] = None,
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where to put it.")] = Path("data"),
) -> None:
    """Download a benchmark, and print the path to give to `backtest`."""
    from delphic.cli import terminal
    from delphic.sources import downloads

    if name is None:
        terminal.show_table([["Name", "Credit and terms"], *map(list, downloads.DATASETS.items())])
        return
    with terminal.progress(None) as advance:
        advance(f"Downloading {name}", 0)
        path = downloads.fetch(name, out)
    terminal.mention(downloads.DATASETS[name])
    terminal.say(str(path))
