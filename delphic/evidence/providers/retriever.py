"""Any LangChain retriever as a search."""

import re
import weakref
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from delphic.domain.document import Document
from delphic.domain.errors import DelphicError, InputError, ServiceError
from delphic.domain.fingerprint import fingerprint
from delphic.evidence.providers.dates import latest_meaning
from delphic.evidence.providers.hits import SECONDS, Hit, Search
from delphic.models.descriptions import describe
from delphic.sources.dates import dates_in
from delphic.sources.rows import compact
from delphic.system.http import Deadline, quotable

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

# Metadata keys are compared in lower case, without underscores.
_URL_KEYS = "url", "link", "href", "articleurl", "entryid", "source"
_DATE_KEY = re.compile(
    r"(article|og|date|last)*(pub(lish(ed)?|lication)?|updated?|mod(ified)?|creat(ed|ion)|posted|date|timestamp)"
    r"(date|time|at|on)?"
)
_tokens: dict[int, str] = {}


def from_retriever(retriever: "Runnable[str, Any]", *, name: str = "", seconds: float = SECONDS) -> Search:
    if isinstance(retriever, _Retrieval):
        return retriever
    if not hasattr(retriever, "invoke"):
        raise InputError(f"search must be a LangChain retriever, not {type(retriever).__name__}")
    description = describe(retriever)
    identity = fingerprint(description.digest, description.complete or _token_of(retriever))
    return _Retrieval(name or type(retriever).__name__, identity, not description.complete, retriever, seconds)


def _token_of(retriever: object) -> str:
    """The same for one object, and for no other in any process."""
    if id(retriever) not in _tokens:
        _tokens[id(retriever)] = uuid4().hex
        weakref.finalize(retriever, _tokens.pop, id(retriever))
    return _tokens[id(retriever)]


@dataclass
class _Retrieval:
    name: str
    identity: str
    is_opaque: bool
    retriever: "Runnable[str, Any]"
    seconds: float

    def __call__(self, query: str, *, as_of: datetime | None, limit: int) -> list[Document]:
        try:
            found = Deadline(self.name, self.seconds).run(lambda: self.retriever.invoke(query))
            return [_hit(document).document() for document in found[:limit]]
        except DelphicError:
            raise
        except Exception as error:
            raise ServiceError(f"{self.name} failed with {type(error).__name__}: {quotable(error)}.") from None


def _hit(document: Any) -> Hit:
    about = {compact(key): value for key, value in document.metadata.items()}
    url = next((about[key] for key in _URL_KEYS if about.get(key)), None)
    # A date under another name, perhaps of birth, can make a hit later, but cannot vouch for one that has no date.
    dates = [(one.name, one.moment or one.value) for one in dates_in(document.metadata) if not one.looks_ahead]
    dates += [(key, value) for key, value in about.items() if _DATE_KEY.fullmatch(key)]
    is_dated = any(
        _DATE_KEY.fullmatch(compact(name.rpartition(".")[2])) and latest_meaning(when) for name, when in dates
    )
    return Hit(url, about.get("title"), document.page_content, [when for _, when in dates if is_dated])
