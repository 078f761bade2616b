"""A retriever that notes what it is asked."""

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

SEARCHED = []


class Archive(BaseRetriever):
    shelf: str

    def _get_relevant_documents(self, query, *, run_manager):
        SEARCHED.append((self.shelf, query))
        return [
            Document(f"{self.shelf} note {n} {query}", metadata={"date": "2025-12-01", "url": f"https://a.test/{n}"})
            for n in range(6)
        ]
