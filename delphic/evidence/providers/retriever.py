"""Any LangChain retriever as a search."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from delphic.domain.errors import DelphicError, InputError, ServiceError
from delphic.domain.question import Document
from delphic.evidence.providers.hits import SECONDS, Hit, Search
from delphic.system.http import Deadline, quotable

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable

# Metadata keys are compared in lower case, without underscores.
_URL_KEYS = "url", "link", "href", "articleurl", "entryid", "source"
_DATE_KEYS = "published", "publisheddate", "publishedat", "publishdate", "publicationdate", "pubdate", "date"
_UPDATE_KEYS = "updated", "updatedat", "modified", "lastmodified"


def from_retriever(retriever: "Runnable[str, Any]", *, name: str = "", seconds: float = SECONDS) -> Search:
    if not hasattr(retriever, "invoke"):
        raise InputError(f"search must be a LangChain retriever, not {type(retriever).__name__}")
    return _Retrieval(name or type(retriever).__name__, retriever, seconds)


@dataclass
class _Retrieval:
    name: str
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
    about = {key.lower().replace("_", "").replace(" ", ""): value for key, value in document.metadata.items()}
    url = next((about[key] for key in _URL_KEYS if about.get(key)), None)
    return Hit(url, about.get("title"), document.page_content, [about.get(key) for key in _DATE_KEYS + _UPDATE_KEYS])
