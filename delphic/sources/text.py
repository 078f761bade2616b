"""A file's bytes, within a limit, and its text."""

from pathlib import Path

from delphic.domain import limits
from delphic.domain.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_bytes(path: Path, limit: int = limits.MAX_FILE_BYTES) -> bytes:
    """The content of a file or pipe, refused past the limit."""
    data = bytearray()
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            while size <= limit and (block := file.read(2**20)):
                data += block
                size = max(size, len(data))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({getattr(error, 'strerror', error)}).") from None
    if size > limit:
        raise InputError(f"{path}: is larger than the limit of {limit // 2**20} MB. Split it.")
    return bytes(data)


def decode(data: bytes) -> str:
    """The text of a file, with plain line ends."""
    from charset_normalizer import from_bytes

    # The first encoding that fits is taken. Judging by how the text looks would garble a short file silently.
    reading = from_bytes(
        data, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    text = reading.best()
    if text is None or "\0" in str(text):
        raise InputError("holds NUL bytes or an unknown encoding. Save it as UTF-8 text, CSV or JSON.")
    return str(text).lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
