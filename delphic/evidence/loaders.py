"""PDF and Word files, through langchain-community's loaders."""

import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.sources.documents import latest_date

_WORD_PROPERTIES = "docProps/core.xml"


def load_pdf(path: Path) -> dict[str, Any]:
    # Its warnings about faults that it repairs would be noise beside our one message.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    with _loading(path, "a PDF"):
        from langchain_community.document_loaders import PyPDFLoader

        # Only the first page is read here. Numbering all of them takes time that grows with the square of their count.
        first = next(PyPDFLoader(path.absolute(), mode="page").lazy_load(), None)
        if first and first.metadata["total_pages"] > limits.MAX_PDF_PAGES:
            raise ValueError(f"it has more than {limits.MAX_PDF_PAGES:,} pages")
        [whole] = PyPDFLoader(path.absolute(), mode="single", pages_delimiter="\n\n").load()
        # The loader leaves a stamp such as D:20260301 as it is, unless it has both seconds and a zone.
        stamps = [str(whole.metadata.get(name, "")) for name in ("creationdate", "moddate")]
        published = _latest(re.sub(r"^(?:D:)?(\d{4})(\d\d)(\d\d).*", r"\1-\2-\3", stamp) for stamp in stamps)
    text = whole.page_content.encode(errors="replace").decode()
    return {"title": whole.metadata.get("title"), "text": text, "published": published}


def load_word(path: Path) -> dict[str, Any]:
    with _loading(path, "a Word file"), ZipFile(path) as archive:
        from langchain_community.document_loaders import Docx2txtLoader

        size = sum(part.file_size for part in archive.infolist() if ".xml" in part.filename)
        if size > limits.MAX_EVIDENCE_FILE_BYTES:
            raise ValueError(f"it unpacks to more than {limits.MAX_EVIDENCE_FILE_BYTES // 2**20} MB")
        [whole] = Docx2txtLoader(path.absolute()).load()
        about = (
            archive.read(_WORD_PROPERTIES).decode(errors="replace") if _WORD_PROPERTIES in archive.namelist() else ""
        )
    return {
        "text": whole.page_content,
        "published": _latest(re.findall(r":(?:created|modified)\b[^<>]*>([^<]+)</", about)),
    }


def _latest(stamps: Iterable[str]) -> datetime | None:
    return latest_date({"date": list(stamps)}, [])


@contextmanager
def _loading(path: Path, kind: str) -> Iterator[None]:
    try:
        if path.stat().st_size > limits.MAX_EVIDENCE_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {limits.MAX_EVIDENCE_FILE_BYTES // 2**20} MB")
        # It warns on import that it is no longer maintained, which users can do nothing about.
        with warnings.catch_warnings(action="ignore"):
            import langchain_community  # noqa: F401
        yield
    except Exception as error:  # The parsers raise errors of every type on a damaged file.
        raise InputError(f"cannot be read as {kind}: {str(error)[:200]}") from None
