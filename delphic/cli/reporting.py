"""`delphic report`."""

from typer import Typer

app = Typer()
