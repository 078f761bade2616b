"""Delphic's version, which each forecast records. It is read on import, because reading it blocks."""

from importlib.metadata import version

VERSION = version("delphic")
