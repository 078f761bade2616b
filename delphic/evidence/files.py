"""Evidence from the user's files and folders."""

import logging
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from delphic.domain import limits
from delphic.domain.document import Document, with_unique_ids
from delphic.domain.errors import InputError
from delphic.evidence.html import read_html
from delphic.evidence.loaders import load_pdf, load_word
from delphic.sources.documents import DOCUMENT, document_fields, latest_date, read_document
from delphic.sources.rows import read_rows
from delphic.sources.text import decode, read_bytes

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
    if not path.is_dir() and path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: this kind of file is not supported. Evidence can be {', '.join(_SUFFIXES)}.")
    found = False
    for file in _files_in(path) if path.is_dir() else [path]:
        documents = _read_records(file) if file.suffix.lower() in _RECORDS else _read_whole(file)
        if not documents and file != path:
            logging.getLogger(__name__).warning("%s has no text, and is left out of the evidence.", file)
        found = found or bool(documents)
        yield from documents
    if not found:
        hint = " A scan needs text recognition first." if path.suffix.lower() == ".pdf" else ""
        raise InputError(f"{path}: holds no text to use as evidence.{hint}")


def _files_in(folder: Path) -> list[Path]:
    """Word keeps a hidden `~$` file beside one that is open."""
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in _SUFFIXES and file.is_file()
        if not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    )


def _text_of(path: Path) -> str:
    return decode(read_bytes(path, limits.MAX_EVIDENCE_FILE_BYTES))


def _short_id(path: Path) -> str:
    return re.sub(r"[^\w.]+", "-", path.stem)[:60].strip("-")


def _read_whole(path: Path) -> list[Document]:
    try:
        document = Document.parse(_LOADERS[path.suffix.lower()](path) | {"id": _short_id(path)})
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    return [document] if document.text else []


def _load_text(path: Path) -> dict[str, Any]:
    text, fields = _text_of(path), {}
    if (header := _FRONT_MATTER.match(text)) and (fields := _front_matter(header[1], header[2])):
        text = text[header.end() :]
    heading = re.match(r"\s*# +(.+)", text)
    return fields | {"title": fields.get("title") or (heading and heading[1]), "text": text}


def _front_matter(fence: str, source: str) -> dict[str, Any]:
    import yaml

    if not re.search(r"^\w[\w -]*[:=]", source, re.MULTILINE):
        return {}  # Text between two rules.
    if len(source) > limits.MAX_FRONT_MATTER_CHARS:
        raise InputError(f"the front matter is longer than {limits.MAX_FRONT_MATTER_CHARS:,} characters.")
    try:
        # BaseLoader leaves every value as text, so that one place reads dates.
        given = tomllib.loads(source) if fence == "+++" else yaml.load(source, yaml.BaseLoader)
        if not isinstance(given, dict):
            return {}
        # Lists are not spelled out, since YAML's aliases can make them vast. They are still searched for dates.
        nested = {name: value for name, value in given.items() if isinstance(value, list | dict)}
        fields = document_fields({name: value for name, value in given.items() if name not in nested})
        return fields | {"published": latest_date(nested, list(filter(None, [fields["published"]])))}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"the front matter cannot be read: {' '.join(str(error).split())[:200]}") from None


def _read_records(path: Path) -> list[Document]:
    rows = DOCUMENT.with_plain_dates(read_rows(path, ("text", "content", "page_content", "body"), allow_empty=True))
    try:
        documents = [row.read(read_document) for row in rows]
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    ids = [_short_id(path)] if len(rows) == 1 else [f"{_short_id(path)}-{count}" for count in range(1, len(rows) + 1)]
    return [one.model_copy(update={"id": one.id or name}) for one, name in zip(documents, ids, strict=True)]


_LOADERS: dict[str, Callable[[Path], dict[str, Any]]] = {
    **dict.fromkeys((".txt", ".md", ".markdown", ".rst"), _load_text),
    **dict.fromkeys((".html", ".htm"), lambda path: dict(read_html(_text_of(path)))),
    ".pdf": load_pdf,
    ".docx": load_word,
}
_RECORDS = ".json", ".jsonl", ".ndjson"
_SUFFIXES = *_LOADERS, *_RECORDS
