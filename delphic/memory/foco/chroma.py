"""Safe access to Chroma, in a folder or on a server."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from filelock import FileLock

from delphic.domain.errors import DelphicError, StorageError


class ChromaFolder:
    """Two processes with one folder open silently damage it, so it is open only inside a file lock.

    A stamp file, replaced before each write, tells a reader whether the folder is worth opening.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stamp = folder / "stamp"

    def stamp(self) -> str | None:
        with _explained(f"the memory in {self._folder}"):
            if self._stamp.exists():
                return self._stamp.read_text(errors="replace")
            return "unstamped" if (self._folder / "chroma").exists() else ""

    @contextmanager
    def open(self, *, writing: bool = False) -> Iterator[Any]:
        import chromadb

        with _explained(f"the memory in {self._folder}"), self._writable(writing) as folder:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / "lock"):
                if writing:
                    draft = self._stamp.with_suffix(".next")
                    draft.write_text(uuid4().hex)
                    draft.replace(self._stamp)
                client: Any = chromadb.PersistentClient(
                    folder / "chroma", chromadb.config.Settings(anonymized_telemetry=False)
                )
                try:
                    yield client
                finally:
                    client.close()

    @contextmanager
    def _writable(self, writing: bool) -> Iterator[Path]:
        """Chroma writes even to read, so a read-only folder is read from a copy."""
        if writing or not self._folder.exists() or os.access(self._folder, os.W_OK):
            yield self._folder
            return
        with TemporaryDirectory(prefix="delphic-") as name:
            copy = shutil.copytree(self._folder / "chroma", Path(name) / "chroma")
            for path in (copy, *copy.rglob("*")):
                path.chmod(0o700)
            yield Path(name)


class ChromaServer:
    def __init__(self, url: str) -> None:
        self._url = url

    def stamp(self) -> str | None:
        """None: only the server can say whether anything changed."""
        return None

    @contextmanager
    def open(self, *, writing: bool = False) -> Iterator[Any]:
        with _explained("the memory at DELPHIC_CHROMA_URL"):
            yield self._client

    @cached_property
    def _client(self) -> Any:
        import chromadb

        return chromadb.HttpClient(self._url, settings=chromadb.config.Settings(anonymized_telemetry=False))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (DelphicError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # A panic in Chroma's Rust core is not an Exception.
        cause = (str(error) or type(error).__name__).splitlines()[0]
        raise StorageError(f"Cannot use {name}: {cause}. What it held before is untouched.") from error
