"""Sentence vectors: from MiniLM, computed on this machine, or from a user's LangChain `Embeddings`."""

import os
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from delphic.domain.errors import InputError, ServiceError

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

Vectors = NDArray[np.float32]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# Twice as fast as the full weights, a quarter of the download, and loaded in a sixth of the time.
WEIGHTS = "onnx/model_quantized.onnx"
WIDTH = 384
MAX_TOKENS = 64
# Vectors stored under another signature are not comparable with these.
SIGNATURE = f"{REPOSITORY}/{WEIGHTS}/{MAX_TOKENS}"

MAX_CHARS = 16 * MAX_TOKENS  # The tokenizer would read a whole text before truncating it.
# One text at a time: dozens of threads in the model would leave the event loop no core.
_running = threading.Lock()


class Embedder:
    """Whatever keeps vectors keeps them by embedder, since those of two embedders cannot be compared."""

    def __init__(self, embeddings: "Embeddings | None" = None) -> None:
        self.embeddings = embeddings

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit row for each text."""
        if self.embeddings is None or not texts:
            return embed(texts)
        name = type(self.embeddings).__name__
        try:
            rows = np.array(self.embeddings.embed_documents(list(texts)), dtype=np.float32)
        except Exception as error:  # Each provider has errors of its own.
            raise ServiceError(f"The embeddings {name} failed: {str(error)[:200]}") from error
        if rows.shape[:-1] != (len(texts),) or not np.isfinite(rows).all():
            raise InputError(f"The embeddings {name} must give one list of finite numbers for each text.")
        return unit(rows)


MINILM = Embedder()


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def embed(texts: Sequence[str]) -> Vectors:
    """From MiniLM, one unit row for the start of each text. A row never depends on the other texts."""
    return np.array([_embed_one(text[:MAX_CHARS]) for text in texts], dtype=np.float32).reshape(-1, WIDTH)


@lru_cache(maxsize=4096)  # Several nodes and arms embed the same question.
def _embed_one(text: str) -> Vectors:
    # Never batched: the model scales its activations over the whole batch, which moves every vector.
    with _running:
        tokenizer, session = _load()
        ids = np.array([tokenizer.encode(text.encode(errors="replace").decode()).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vectors = session.run(None, inputs)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


@cache
def _load() -> tuple[Any, Any]:
    # onnxruntime reports its use to Microsoft unless told not to before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Runs on the caller's thread, so there is no pool to spin.
    options.log_severity_level = 3
    try:
        tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
        session = onnxruntime.InferenceSession(_fetch(WEIGHTS), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # The three libraries share no narrower base class.
        raise ServiceError(
            f"Could not download or load the embedding model {REPOSITORY} (23 MB), which memory needs: "
            f"{str(error).partition(chr(10))[0][:200]} Check the connection to Hugging Face and its cache folder, "
            "or forecast without memory: --set memory=none"
        ) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer, session


def _fetch(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, name)
    return cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, name)
