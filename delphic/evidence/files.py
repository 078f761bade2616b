"""Evidence from the user's files and folders."""

import io
import logging
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from delphic.domain import limits
from delphic.domain.errors import InputError
from delphic.domain.question import Document, with_unique_ids
from delphic.evidence.html import read_html
from delphic.sources.native import DOCUMENT, read_document
from delphic.sources.rows import decode, read_bytes, read_rows

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)\1[ \t]*$", re.DOTALL | re.MULTILINE)


def load_evidence(paths: Sequence[Path]) -> list[Document]:
    """The documents in files and folders. In a folder, hidden, unsupported and textless files are passed over."""
    documents: list[Document] = []
    characters = 0
    for document in (document for path in dict.fromkeys(map(Path, paths)) for document in _documents(path)):
        documents.append(document)
        characters += len(document.text)
        if len(documents) > limits.MAX_DOCUMENTS or characters > limits.MAX_EVIDENCE_CHARS:
            bounds = f"{limits.MAX_DOCUMENTS:,} documents or {limits.MAX_EVIDENCE_CHARS:,} characters"
            raise InputError(f"The evidence passes the limit of {bounds}. Name fewer files.")
    return list(with_unique_ids(tuple(documents)))


def _documents(path: Path) -> Iterator[Document]:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    if not path.is_dir() and path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: this kind of file is not supported. Evidence can be {', '.join(_READERS)}.")
    found = False
    for file in _files_in(path) if path.is_dir() else [path]:
        documents = _READERS[file.suffix.lower()](file)
        if not documents and file != path:
            logging.getLogger(__name__).warning("%s has no text, and is left out of the evidence.", file)
        found = found or bool(documents)
        yield from documents
    if not found:
        hint = " A scan needs text recognition first." if path.suffix.lower() == ".pdf" else ""
        raise InputError(f"{path}: holds no text to use as evidence.{hint}")


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in _READERS and file.is_file()
        if not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def _text_of(path: Path) -> str:
    data = read_bytes(path, limits.MAX_EVIDENCE_FILE_BYTES)
    try:
        return decode(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _short_id(path: Path) -> str:
    return re.sub(r"[^\w.]+", "-", path.stem)[:60].strip("-")


def _single(path: Path, fields: Mapping[str, Any]) -> list[Document]:
    if not fields["text"].strip():
        return []
    try:
        return [Document.parse({**fields, "id": _short_id(path)})]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_text(path: Path) -> list[Document]:
    text, fields = _text_of(path), {}
    if (header := _FRONT_MATTER.match(text)) and (fields := _front_matter(path, header[1], header[2])):
        text = text[header.end() :]
    heading = re.match(r"\s*# +(.+)", text)
    title = fields.get("title") or (heading and heading[1])
    return _single(path, {"title": title, "text": text, "url": fields.get("url"), "published": fields.get("published")})


def _front_matter(path: Path, fence: str, source: str) -> dict[str, Any]:
    import yaml

    if not re.search(r"^\w[\w -]*[:=]", source, re.MULTILINE):
        return {}  # Text between two rules.
    if len(source) > limits.MAX_FRONT_MATTER_CHARS:
        raise InputError(f"{path}: the front matter is longer than {limits.MAX_FRONT_MATTER_CHARS:,} characters.")
    try:
        # BaseLoader leaves every value as text, so that one place reads dates.
        given = tomllib.loads(source) if fence == "+++" else yaml.load(source, yaml.BaseLoader)
        if not isinstance(given, dict):
            return {}
        # Lists are not spelled out, since YAML's aliases can make them vast. `published: true` marks no date.
        plain = {name: "[...]" if isinstance(value, list | dict) else str(value) for name, value in given.items()}
        return DOCUMENT.read({name: value for name, value in plain.items() if value.lower() not in ("true", "false")})
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: the front matter cannot be read: {' '.join(str(error).split())[:200]}") from None


def _read_page(path: Path) -> list[Document]:
    html = _text_of(path)
    try:
        page = read_html(html)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return [page.model_copy(update={"id": _short_id(path)})] if page.text else []


def _read_pdf(path: Path) -> list[Document]:
    from pypdf import PdfReader

    data = read_bytes(path, limits.MAX_EVIDENCE_FILE_BYTES)
    # Its warnings about faults that it repairs would be noise beside our one message.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pdf = PdfReader(io.BytesIO(data))
        if len(pdf.pages) > limits.MAX_PDF_PAGES:
            raise ValueError(f"it has more than {limits.MAX_PDF_PAGES:,} pages")
        text = "\n\n".join(page.extract_text() for page in pdf.pages)
        title = str((pdf.metadata and pdf.metadata.title) or "")
    except Exception as error:  # pypdf raises errors of every type on a damaged file.
        raise InputError(f"{path}: cannot be read as a PDF: {str(error)[:200]}") from None
    return _single(path, {"title": title, "text": text.encode(errors="replace").decode()})


def _read_records(path: Path) -> list[Document]:
    rows = DOCUMENT.with_plain_dates(read_rows(path, ("text", "content", "page_content", "body"), allow_empty=True))
    try:
        documents = [row.read(read_document) for row in rows]
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    ids = [_short_id(path)] if len(rows) == 1 else [f"{_short_id(path)}-{count}" for count in range(1, len(rows) + 1)]
    return [one.model_copy(update={"id": one.id or name}) for one, name in zip(documents, ids, strict=True)]


_READERS: dict[str, Callable[[Path], list[Document]]] = (
    dict.fromkeys((".txt", ".md", ".markdown", ".rst"), _read_text)
    | dict.fromkeys((".html", ".htm"), _read_page)
    | dict.fromkeys((".json", ".jsonl", ".ndjson"), _read_records)
    | {".pdf": _read_pdf}
)
