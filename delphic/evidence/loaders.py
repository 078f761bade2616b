"""PDF and Word files, through langchain-community's loaders."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from delphic.domain import limits
from delphic.domain.errors import InputError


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
    return {"title": whole.metadata.get("title"), "text": whole.page_content.encode(errors="replace").decode()}


def load_word(path: Path) -> dict[str, Any]:
    with _loading(path, "a Word file"), ZipFile(path) as archive:
        from langchain_community.document_loaders import Docx2txtLoader

        size = sum(part.file_size for part in archive.infolist() if ".xml" in part.filename)
        if size > limits.MAX_EVIDENCE_FILE_BYTES:
            raise ValueError(f"it unpacks to more than {limits.MAX_EVIDENCE_FILE_BYTES // 2**20} MB")
        [whole] = Docx2txtLoader(path.absolute()).load()
    return {"text": whole.page_content}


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
