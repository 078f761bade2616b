"""Downloads of the public benchmarks."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import TYPE_CHECKING

from delphic.domain import limits
from delphic.domain.errors import InputError, ServiceError, StorageError, suggestion
from delphic.sources.files import KEY_COLUMNS
from delphic.sources.rows import read_rows

if TYPE_CHECKING:
    import httpx

DATASETS = {
    "forecastbench": "ForecastBench, by the Forecasting Research Institute; CC BY-SA 4.0.",
    "prophet-arena": "Prophet Arena's 1,200 snapshots; terms on the card of prophetarena/Prophet-Arena-Subset-1200.",
    "prophet-arena-100": "Prophet Arena's 100 events, by Prophet Arena; MIT.",
    "futurex": "FutureX's resolved questions; terms on the card of futurex-ai/Futurex-Past.",
    "futurex-online": "FutureX's questions of this week; terms on the card of futurex-ai/Futurex-Online.",
    "polygym": "By the InfoDelphi authors, for research only. Get it from github.com/shadowfall09/PolymktSim.",
}
_ON_HUGGING_FACE = {
    "prophet-arena": ("prophetarena/Prophet-Arena-Subset-1200", "subset_data_1200.csv"),
    "prophet-arena-100": ("prophetarena/Prophet-Arena-Subset-100", "subset_data_100.csv"),
    "futurex": ("futurex-ai/Futurex-Past", "data/train-00000-of-00001.parquet"),
    "futurex-online": ("futurex-ai/Futurex-Online", "data/train-00000-of-00001.parquet"),
}
_FORECASTBENCH = "repos/forecastingresearch/forecastbench-datasets/contents/datasets"
_ROUND_FILE = re.compile(r"\d{4}-\d\d-\d\d(-llm|_resolution_set)\.json")
_SECONDS_A_FILE = 900


def fetch(name: str, folder: Path, *, base_url: str | None = None, timeout: float = 30) -> Path:
    """Download a benchmark into `folder`, and return the path to give to `read_questions`.

    `base_url`, or else DELPHIC_DATA_URL, names a mirror in place of Hugging Face or GitHub's API.
    """
    import httpx

    if name not in DATASETS:
        raise InputError(f"There is no data set {name!r}. {suggestion(name, list(DATASETS))}")
    if name == "polygym":
        raise InputError(f"PolyGym is not for redistribution, so Delphic does not download it. {DATASETS[name]}")
    base = (base_url or os.environ.get("DELPHIC_DATA_URL", "")).rstrip("/")
    try:
        with httpx.Client(timeout=timeout, follow_redirects=True) as client:
            if name == "forecastbench":
                return _fetch_rounds(client, base or "https://api.github.com", Path(folder) / name)
            repository, file = _ON_HUGGING_FACE[name]
            if file.endswith(".parquet") and not find_spec("pyarrow"):
                raise InputError("FutureX is published as Parquet, which needs one more package: pip install pyarrow")
            url = f"{base or 'https://huggingface.co'}/datasets/{repository}/resolve/main/{file}"
            return _download(client, url, Path(folder) / f"{name}{Path(file).suffix}")
    except httpx.HTTPStatusError as error:
        answer = f"{error.request.url.host} answered {error.response.status_code} {error.response.reason_phrase}"
        raise ServiceError(f"Could not download {name}: {answer}.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ServiceError(f"Could not download {name}: {error}. Check the network and try again.") from None
    except OSError as error:
        raise StorageError(f"Could not write to {folder}: {error.strerror}.") from None


def _fetch_rounds(client: "httpx.Client", base: str, folder: Path) -> Path:
    for kind in ("question_sets", "resolution_sets"):
        listing = client.get(f"{base}/{_FORECASTBENCH}/{kind}").raise_for_status()
        try:
            files = [file for file in listing.json() if _ROUND_FILE.fullmatch(file["name"])]
            wanted = [(str(file["download_url"]), folder / kind / file["name"], file["size"]) for file in files]
        except (ValueError, TypeError, KeyError):
            wanted = []
        if not wanted:
            raise ServiceError(f"Could not download forecastbench: {listing.url.host} lists no {kind}.")
        for url, target, size in wanted:
            # Resolutions change every night. A question set does not.
            if kind == "resolution_sets" or not target.exists() or target.stat().st_size != size:
                _download(client, url, target)
    return folder


def _download(client: "httpx.Client", url: str, target: Path) -> Path:
    """The target is replaced only by a whole, readable file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    deadline = monotonic() + _SECONDS_A_FILE
    with TemporaryDirectory(prefix=".download-", dir=target.parent) as scratch:
        partial = Path(scratch) / target.name
        with client.stream("GET", url) as reply, partial.open("wb") as file:
            for block in reply.raise_for_status().iter_bytes():
                file.write(block)
                if file.tell() > limits.MAX_FILE_BYTES or monotonic() > deadline:
                    bounds = f"{limits.MAX_FILE_BYTES // 2**20} MB or {_SECONDS_A_FILE // 60} minutes"
                    raise ServiceError(f"The download of {target.name} passed the limit of {bounds}.")
        try:
            read_rows(partial, KEY_COLUMNS, allow_empty=bool(partial.stat().st_size))
        except InputError as error:
            cause = str(error).removeprefix(f"{partial}: ")
            raise ServiceError(f"What arrived is not {target.name}: {cause}") from None
        return partial.replace(target)
