"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from delphic.domain.errors import InputError

if TYPE_CHECKING:
    from delphic.domain.settings import Settings
    from delphic.runtime.workspace import Workspace

Model = Annotated[
    str | None,
    Option(
        metavar="SPEC",
        help="PROVIDER:NAME (openai, anthropic, google, openrouter, ollama, local, ...) or a name from delphic.toml. "
        "By default it follows that file, or your API key.",
    ),
]
Preset = Annotated[str, Option(metavar="NAME", help="A named variant, such as infodelphi, foco or prior.")]
Presets = Annotated[list[str] | None, Option("--preset", metavar="NAME", help="An arm. Repeat it for more.")]
Sets = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")]
Concurrency = Annotated[int, Option(min=1, max=1000, metavar="N", help="Questions under way at once.")]
Budget = Annotated[float | None, Option(min=0, metavar="USD", help="Stop before this command could spend more.")]
AsJson = Annotated[bool, Option("--json", help="JSON Lines on standard output, and nothing else there.")]
AsOf = Annotated[
    str | None, Option(metavar="WHEN", help="Use only what was known by then. A day means its start, UTC.")
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=THEIRS", help="The file's name for a field, or ignore=NAME. Repeatable."),
]
LeadDays = Annotated[
    int | None, Option(min=0, metavar="N", help="Forecast each question of the file N days before its result.")
]
Run = Annotated[Path | None, Option(metavar="DIR", help="Work on a backtest's memory, not the live one.")]
ArmName = Annotated[str | None, Option("--arm", metavar="NAME", help="Which arm of --run, if it has several.")]
OutFile = Annotated[Path, Option("--out", metavar="FILE", help="The file to write.")]


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    found = {}
    for pair in given or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{option} takes KEY=VALUE, not {pair!r}.")
        found[key.strip().replace("-", "_")] = value.strip()
    return found


def columns(given: list[str] | None) -> dict[str, list[str]]:
    from delphic.sources.layout import columns_from

    return columns_from(given)


def changes(model: str | None, sets: list[str] | None) -> dict[str, Any]:
    return ({"model": model} if model else {}) | pairs(sets, "--set")


def settings_from(preset: str, model: str | None, sets: list[str] | None) -> "Settings":
    from delphic.domain.settings import Settings

    return Settings(**({"preset": preset} | changes(model, sets)))


def workspace_from(run: Path | None = None, arm: str | None = None, budget: float | None = None) -> "Workspace":
    from delphic.runtime.workspace import Workspace

    if run is None:
        if arm:
            raise InputError("--arm names an arm of a backtest, so it needs --run DIR.")
        return Workspace.current().with_budget(budget)
    from delphic.backtest.folder import RunFolder

    return RunFolder.open(run).workspace(arm).with_budget(budget)
