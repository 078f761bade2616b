"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from delphic.domain.errors import StorageError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """What is written takes the place of `path` only once it is complete."""
    target = path.resolve()
    # A device or pipe, such as /dev/stdout, must be written to and not replaced.
    direct = path.exists() and not path.is_file()
    draft = path if direct else target.with_name(f".{target.name}.{uuid4().hex[:8]}.part")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
        if not direct:
            draft.replace(target)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if not direct:
            with suppress(OSError):
                draft.unlink()


def save_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
