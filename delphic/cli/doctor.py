"""`delphic doctor`."""

import threading
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from delphic.cli import options

if TYPE_CHECKING:
    from delphic.live.checkup import Check, Finding

app = Typer()
_STYLES = {"ok": "", "failed": "red", "skipped": "dim"}


@app.command()
def doctor(
    only: Annotated[
        list[str] | None, Option(metavar="AREA", help="Check only models, search, venues or stores. Repeatable.")
    ] = None,
    model: options.Model = None,
    preset: options.Preset = "default",
    sets: options.Sets = None,
    wait: Annotated[float, Option(min=0, max=3600, metavar="SECONDS", help="How long to wait for answers.")] = 45,
    as_json: options.AsJson = False,
) -> None:
    """Try each model, search provider, venue and store with one small request, and say what to mend."""
    from delphic.cli import terminal
    from delphic.live.checkup import AREAS, checks

    planned = checks(options.settings_from(preset, model, sets), only or list(AREAS))
    findings = _findings(planned, wait)
    for finding in findings:
        if as_json:
            terminal.emit(asdict(finding))
        else:
            terminal.say(f"{finding.status:8}{finding.area:8}{finding.name}: {finding.detail}", _STYLES[finding.status])
    raise Exit(int(any(finding.status == "failed" for finding in findings)))


def _findings(planned: "list[Check]", wait: float) -> "list[Finding]":
    """All at once, in threads that a stalled service cannot keep alive."""
    from delphic.live.checkup import Finding

    late = f"No answer in {wait:g} seconds. Check the address and the network, or allow longer with --wait."
    findings = [Finding(check.area, check.name, "failed", late, wait) for check in planned]

    def run(place: int) -> None:
        findings[place] = planned[place].finding()

    threads = [threading.Thread(target=run, args=[place], daemon=True) for place in range(len(planned))]
    deadline = time.monotonic() + wait
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return list(findings)
