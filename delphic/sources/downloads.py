"""Downloads of the public benchmarks."""

import re
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import orjson

from delphic.domain import limits
from delphic.domain.errors import InputError, ServiceError, StorageError, suggestion
from delphic.sources.files import KEY_COLUMNS
from delphic.sources.rows import read_rows
from delphic.system.http import Service, address_of, quotable, reading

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
    if name not in DATASETS:
        raise InputError(f"There is no data set {name!r}. {suggestion(name, list(DATASETS))}")
    if name == "polygym":
        raise InputError(f"PolyGym is not for redistribution, so Delphic does not download it. {DATASETS[name]}")
    base = (base_url or address_of("data")).rstrip("/")
    try:
        if name == "forecastbench":
            return _fetch_rounds(base or "https://api.github.com", Path(folder) / name, timeout)
        repository, file = _ON_HUGGING_FACE[name]
        if file.endswith(".parquet") and not find_spec("pyarrow"):
            raise InputError("FutureX is published as Parquet, which needs one more package: pip install pyarrow")
        url = f"{base or 'https://huggingface.co'}/datasets/{repository}/resolve/main/{file}"
        return _download(url, Path(folder) / f"{name}{Path(file).suffix}", timeout)
    except ServiceError as error:
        raise ServiceError(f"Could not download {name}: {error}") from None
    except OSError as error:
        raise StorageError(f"Could not write to {folder}: {error.strerror}.") from None


def _fetch_rounds(base: str, folder: Path, timeout: float) -> Path:
    for kind in ("question_sets", "resolution_sets"):
        with reading(quotable(base)):
            listing = orjson.loads(_get(f"{base}/{_FORECASTBENCH}/{kind}", timeout))
            files = [file for file in listing if _ROUND_FILE.fullmatch(file["name"])]
            wanted = [(str(file["download_url"]), folder / kind / file["name"], file["size"]) for file in files]
        if not wanted:
            raise ServiceError(f"{quotable(base)} lists no {kind}.")
        for url, target, size in wanted:
            # Resolutions change every night. A question set does not.
            if kind == "resolution_sets" or not target.exists() or target.stat().st_size != size:
                _download(url, target, timeout)
    return folder


def _get(url: str, timeout: float) -> bytes:
    host = Service(urlsplit(url).hostname or url, "", seconds=_SECONDS_A_FILE)
    return host.send("GET", url, follow_redirects=True, timeout=timeout, max_bytes=limits.MAX_FILE_BYTES).body


def _download(url: str, target: Path, timeout: float) -> Path:
    """The target is replaced only by a whole, readable file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".download-", dir=target.parent) as scratch:
        partial = Path(scratch) / target.name
        size = partial.write_bytes(_get(url, timeout))
        try:
            read_rows(partial, KEY_COLUMNS, allow_empty=bool(size))
        except InputError as error:
            cause = str(error).removeprefix(f"{partial}: ")
            raise ServiceError(f"What arrived is not {target.name}: {cause}") from None
        return partial.replace(target)
