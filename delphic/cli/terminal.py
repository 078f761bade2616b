"""Printing. Results go to standard output and all else to standard error; users' text is never markup."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import orjson
import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from delphic.domain.forecast import Usage

# Control characters in a question or a reply could rewrite the screen.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PROBLEMS_SHOWN = 20


@cache
def console(*, errors: bool = False) -> Console:
    return Console(
        stderr=errors, highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 160
    )


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("", text), style)


def say(text: str = "", style: str = "") -> None:
    console().print(plain(text, style), soft_wrap=not sys.stdout.isatty())


def mention(text: str) -> None:
    console(errors=True).print(plain(text, "dim"), soft_wrap=True)


def complain(text: str) -> None:
    console(errors=True).print(plain(f"Error: {text}", "red"), soft_wrap=True)


def emit(value: Any) -> None:
    print(orjson.dumps(value).decode(), flush=True)


def show_table(lines: Sequence[Sequence[str]]) -> None:
    """The first line is the header."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in lines[0]:
        table.add_column(plain(heading), overflow="fold")
    for line in lines[1:]:
        table.add_row(*map(plain, line))
    console().print(table)


def spelled_usage(usage: Usage) -> str:
    cost = "cost unknown" if usage["cost_usd"] is None else f"cost ${usage['cost_usd']:.4f}"
    return f"{usage['calls']:,} calls, {usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out, {cost}"


def report_unread(problems: Sequence[str], skipped: dict[str, int]) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        complain(problem)
    if len(problems) > _PROBLEMS_SHOWN:
        complain(f"and {len(problems) - _PROBLEMS_SHOWN} more rows.")
    for reason, count in skipped.items():
        mention(f"Skipped {count}: {reason}.")


def finish(*, failed: Iterable[object] = (), bad_input: Iterable[object] = ()) -> None:
    """End with status 1 if any work failed, else 2 if any input was bad."""
    if status := 1 if any(failed) else 2 if any(bad_input) else 0:
        raise typer.Exit(status)


@contextmanager
def progress(total: int | None) -> Iterator[Callable[[str, int], None]]:
    """Gives a function of what is under way and how much more is done. In a log, only changes of stage show."""
    errors, last = console(errors=True), ""
    counted = [BarColumn(), MofNCompleteColumn()] if total else []
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), *counted, TimeElapsedColumn()
    shared_screen = sys.stdout.isatty()
    with Progress(
        *columns, console=errors, transient=True, disable=not errors.is_terminal, redirect_stdout=shared_screen
    ) as bar:
        task = bar.add_task("Starting", total=total)

        def advance(stage: str, done: int) -> None:
            nonlocal last
            if errors.is_terminal:
                bar.update(task, description=stage, advance=done)
            elif stage != last:
                mention(stage)
            last = stage

        yield advance
