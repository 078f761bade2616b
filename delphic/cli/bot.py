"""`delphic run`."""

import re
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from delphic.cli import options
from delphic.domain.errors import InputError
from delphic.domain.limits import CONCURRENCY

if TYPE_CHECKING:
    from delphic.domain.settings import Settings

app = Typer()
Organization = Annotated[str | None, Option(metavar="NAME", help="ForecastBench: your team.")]
ModelName = Annotated[str, Option(metavar="NAME", help="ForecastBench: the name on the leaderboard.")]
ModelOrganization = Annotated[str | None, Option(metavar="NAME", help="ForecastBench: by default, your team.")]
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@app.command()
def run(
    venue: Annotated[str, Argument(help="metaculus, polymarket, kalshi, manifold or forecastbench.")],
    question_set: Annotated[Path | None, Argument(help="ForecastBench: the round's file of questions.")] = None,
    tournament: Annotated[
        list[str] | None, Option(metavar="ID", help="A Metaculus tournament's number or slug. Repeatable.")
    ] = None,
    submit: Annotated[bool, Option("--submit", help="Post to Metaculus. Without it, nothing is posted.")] = False,
    refresh: Annotated[
        str | None, Option(metavar="AGE", help="Forecast again after this long, such as 12h or 7d. By default, never.")
    ] = None,
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="Questions listed. By default 20, or all of a tournament.")
    ] = None,
    search: Annotated[str | None, Option(metavar="TEXT", help="Only questions about this.")] = None,
    closes_before: Annotated[str | None, Option(metavar="WHEN")] = None,
    min_volume: Annotated[float | None, Option(metavar="AMOUNT")] = None,
    organization: Organization = None,
    model_name: ModelName = "Delphic",
    model_organization: ModelOrganization = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="ForecastBench: by default, DUE.TEAM.1.json.")] = None,
    model: options.Model = None,
    preset: options.Preset = "default",
    sets: options.Sets = None,
    concurrency: options.Concurrency = CONCURRENCY,
    budget: options.Budget = None,
    as_json: options.AsJson = False,
) -> None:
    """One tick of a bot: fetch outcomes, learn, and forecast a venue's new questions. Or a ForecastBench round."""
    from delphic.cli import bot_view, terminal
    from delphic.domain.utc import start_of

    settings = options.settings_from(preset, model, sets)
    if venue.casefold() == "forecastbench":
        if tournament or submit or refresh or limit or search or closes_before or min_volume is not None:
            raise InputError(
                "A ForecastBench round is forecast whole and uploaded by you, so it takes no venue's option."
            )
        if question_set is None or not organization:
            raise InputError("Give the round and your team: delphic run forecastbench FILE --organization NAME")
        names = {"organization": organization, "model": model_name}
        names["model_organization"] = model_organization or organization
        _run_round(question_set, names, out, settings, concurrency, budget, as_json)
        return
    if question_set or organization or model_organization or out:
        raise InputError("A file, --organization and --out are for ForecastBench. Name a tournament with --tournament.")
    if tournament and not all(name.strip() for name in tournament):
        raise InputError("--tournament is empty. Give a number or a slug, such as minibench.")

    from delphic.live.tick import run_tick

    view = bot_view.TickView(posts=venue.casefold() == "metaculus", submit=submit, as_json=as_json)
    tick = run_tick(
        venue,
        tournament=tournament,
        submit=submit,
        refresh=None if refresh is None else _age(refresh),
        limit=limit,
        search=search,
        closes_before=start_of(closes_before) if closes_before else None,
        min_volume=min_volume,
        settings=settings,
        budget=budget,
        concurrency=concurrency,
        report=view.take,
    )
    view.close(tick)
    terminal.finish(failed=tick.failures)


def _age(text: str) -> timedelta:
    if not (found := re.fullmatch(r"(\d{1,5}(?:\.\d+)?) *(m|min|h|hour|d|day|w|week)(?:ute)?s?", text.strip().lower())):
        raise InputError(f"--refresh takes an age with its unit, such as 90m, 12h, 7d or 2w, not {text[:60]!r}.")
    return timedelta(**{_UNITS[found[2][0]]: float(found[1])})


def _run_round(
    question_set: Path,
    names: dict[str, str],
    out: Path | None,
    settings: "Settings",
    concurrency: int,
    budget: float | None,
    as_json: bool,
) -> None:
    import json

    from delphic.cli import bot_view, terminal
    from delphic.graphs.forecast import forecast_graph
    from delphic.live.agenda import Agenda
    from delphic.live.rounds import run_round
    from delphic.system.files import save_text

    if out and out.resolve() == question_set.resolve():
        raise InputError("--out must not be the file of questions.")
    agenda = Agenda(forecast_graph, settings, options.workspace_from(budget=budget), concurrency)
    with terminal.progress(None) as advance:
        result = run_round(question_set, names, agenda, lambda: advance("Forecasting", 1))
    team = re.sub(r"[^\w -]", "-", names["organization"].strip())
    path = out or Path(f"{result.due}.{team}.1.json")
    if result.submission["forecasts"]:
        save_text(path, json.dumps(result.submission, indent=1) + "\n")
    bot_view.show_round(result, path, as_json)
    terminal.finish(failed=result.errors)
