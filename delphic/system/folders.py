"""Where Delphic keeps things."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    """The live ledger and memory."""
    return Path(os.environ.get("DELPHIC_HOME") or platformdirs.user_data_dir("delphic")).expanduser()


def cache_folder() -> Path:
    """Things that can be computed again."""
    return Path(platformdirs.user_cache_dir("delphic"))
