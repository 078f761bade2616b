"""Embeddings of your own, as an arm. Any LangChain `Embeddings` will do, such as `OpenAIEmbeddings()`."""

from pathlib import Path

from langchain_core.embeddings import Embeddings
from sklearn.feature_extraction.text import HashingVectorizer

from delphic import Arm, Settings, build_forecast_graph, run_backtest


class WordCounts(Embeddings):
    def embed_documents(self, texts):
        return HashingVectorizer(n_features=512).transform(texts).toarray().tolist()

    def embed_query(self, text):
        return self.embed_documents([text])[0]


arms = ["episodic", Arm("words", Settings(preset="episodic"), build_forecast_graph(embeddings=WordCounts()))]
results = run_backtest(Path(__file__).with_name("resolved.jsonl"), "runs/embeddings", arms)
print(results.comparisons.to_markdown())
