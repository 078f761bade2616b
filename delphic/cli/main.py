"""The `delphic` command. Commands import what they need when they run, so that `--help` is quick."""

import gc
import io
import logging
import os
import sys

import typer

from delphic.cli import doctor, experiments, forecasting, learning, markets, memory, reporting
from delphic.domain.errors import DelphicError

_INTERRUPTED = 130

app = typer.Typer(
    help="Forecast future events with a panel of language-model agents that learns from what resolves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (forecasting, learning, experiments, reporting, markets, doctor):
    app.add_typer(commands.app)
app.add_typer(memory.app, name="memory")
app.add_typer(experiments.data_app, name="data")
app.add_typer(markets.evidence_app, name="evidence")


class _Notes(logging.Handler):
    """What the library logs, such as the columns that it did not use, is for the user."""

    def emit(self, record: logging.LogRecord) -> None:
        from delphic.cli.terminal import mention

        mention(record.getMessage())


_NOTES = _Notes(logging.WARNING)


def main() -> None:
    # Imports and readers allocate much and free little, so the default collector mostly wastes time.
    gc.set_threshold(50_000, 20, 20)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    logging.getLogger("delphic").addHandler(_NOTES)
    status: object = 0
    try:
        app()
    except SystemExit as stop:
        status = stop.code or 0
    except DelphicError as error:
        from delphic.cli.terminal import complain

        complain(str(error))
        status = error.exit_status
    finally:
        logging.getLogger("delphic").removeHandler(_NOTES)
    if status == _INTERRUPTED:
        print("Interrupted. Finished work is kept; run the same command again to go on.", file=sys.stderr)
        sys.stdout.flush()
        # An orderly exit would wait for the threads that are still in a model or a search.
        os._exit(_INTERRUPTED)
    gc.freeze()
    sys.exit(status)  # type: ignore[arg-type]
