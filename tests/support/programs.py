"""Running the commands and code that a page of the docs shows."""

import re
import runpy
import shlex
import shutil
import sys
from contextlib import contextmanager

import typer

from delphic.cli.main import app
from tests.support.search_servers import SearchServer
from tests.support.web_server import set_environment

# These name a live market or a benchmark that the reader supplies, so their commands are only parsed.
UNRUNNABLE = re.compile(r"https://|polymarket|open\.jsonl|metaculus|QUESTION_SET|FORECASTBENCH|SUBMISSION")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    return commands_in("".join(blocks(page, "sh")))


def commands_in(script):
    lines = script.replace("\\\n", "").replace("&&", "\n").replace(".venv/bin/", "").splitlines()
    return [line.partition(" > ")[0].strip() for line in lines if line.strip().startswith("delphic ")]


def parse(arguments):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    command.make_context("delphic", arguments)


def run_page(page, cli):
    for command in commands(page):
        arguments = shlex.split(command, comments=True)[1:]
        parse(arguments) if UNRUNNABLE.search(command) else cli(*arguments)
    exec("\n".join(blocks(page, "python")), {})


@contextmanager
def working_beside(examples, folder, monkeypatch):
    """In a folder that holds those examples, as a clone does, with a search server."""
    shutil.copytree(examples, folder / "examples")
    shutil.copy(examples / "resolved.jsonl", folder / "DATA")
    monkeypatch.chdir(folder)
    with SearchServer() as web:
        set_environment(monkeypatch, web.environment("searxng"))
        web.hits = [web.page("News", "a snippet", "2026-01-01T12:00:00Z")]
        yield folder


def example_runner(folder, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(folder / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run
