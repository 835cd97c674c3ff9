"""A sentence-transformers model as LangChain `Embeddings`."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from logging import ERROR, getLogger
from pathlib import Path
from typing import Any

import numpy as np
from langchain_core.embeddings import Embeddings

from ..debate.errors import ModelError

_BATCH = 16  # Few, so that a check takes its turn amid a long document's passages.
_LONGEST_CAUSE = 200
_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # Or transformers asks the Hub to convert older models.
    "TOKENIZERS_PARALLELISM": "false",
    "OMP_WAIT_POLICY": "PASSIVE",  # Spinning threads would take the cores from the embedded chat model.
}


class SentenceEmbeddings(Embeddings):
    """The model is loaded by the first thread that uses it. After a failure, the next use tries again."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._model: Any = None
        self._loading = threading.Lock()
        # One thread encodes, first come first served. A tokenizer cannot be used by two at once.
        self._encoder = ThreadPoolExecutor(1, "counterpoint-embedder")

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """A text longer than the model's window is read in pieces, which are averaged."""
        with self._loading:
            if self._model is None:
                self._model = _load(self._name)
        whole = [text.encode(errors="replace").decode() for text in texts]  # Tokenizers refuse lone surrogates.
        # A batch is padded to its longest text, so those with like numbers of tokens go together.
        ordered = self._encoder.submit(sorted, whole, key=self._tokens).result()
        batches = (ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH))
        rows = [row for batch in batches for row in self._encoder.submit(self._encode, batch).result()]
        by_text = dict(zip(ordered, rows, strict=True))
        return [by_text[text] for text in whole]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def _encode(self, texts: list[str]) -> list[list[float]]:
        split = [self._pieces(text) for text in texts]
        pieces = [piece for own in split for piece in own]
        rows = iter(self._model.encode(pieces, batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False))
        return [np.average([next(rows) for _ in own], 0, [len(one) or 1 for one in own]).tolist() for own in split]

    def _tokens(self, text: str) -> int:
        return len(self._model.tokenizer(text, verbose=False)["input_ids"])

    def _pieces(self, text: str) -> list[str]:
        """Halve a text, between words where it has any, until each piece fits the model's window."""
        if len(text) < 2 or self._tokens(text) <= self._model.max_seq_length:
            return [text]
        middle = len(text) // 2
        space = text.rfind(" ", middle // 2 + 1, middle + 1)
        cut = space if space > 0 else middle
        return self._pieces(text[:cut]) + self._pieces(text[cut:])


def _load(name: str) -> Any:
    for variable, value in _ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    try:
        _check_reachable(name)
        try:
            return _open(name, offline=True)
        except Exception:
            if Path(name).is_dir():
                raise
            return _open(name, offline=False)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_CAUSE]
        raise ModelError(
            f"The embedder {name!r} is not available ({cause}). Set `embedder` to a sentence-transformers model's "
            "name or folder. A model given by name needs the Hugging Face Hub the first time."
        ) from None


def _check_reachable(name: str) -> None:
    """Fail in a moment, rather than after importing torch and a round of retries for every file."""
    import huggingface_hub
    from huggingface_hub import constants

    hub: Any = huggingface_hub
    constants.HF_HUB_DISABLE_TELEMETRY = True  # It may have been imported before the variable was set.
    repository = name if "/" in name else f"sentence-transformers/{name}"
    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    if not Path(name).is_dir() and not isinstance(hub.try_to_load_from_cache(repository, "config.json", cache), str):
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, "config.json"))


def _open(name: str, *, offline: bool) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    getLogger("sentence_transformers").setLevel(ERROR)  # It warns of half precision, which is widened below.
    model: Any = SentenceTransformer(name, device="cpu", local_files_only=offline)
    # Without its files, as after an interrupted download, a tokenizer loads with special tokens alone.
    if len(model.tokenizer) <= len(model.tokenizer.all_special_tokens) + 1:
        raise FileNotFoundError("the tokenizer's files are missing")
    _widen(model)
    return model


def _widen(model: Any) -> None:
    """Half precision is slow on most processors. Lookup tables stay as stored, since they are most of the memory."""
    import torch

    def to_float(_layer: Any, _input: Any, output: Any) -> Any:
        return output.float()

    for layer in model.modules():
        if isinstance(layer, torch.nn.Embedding):
            layer.register_forward_hook(to_float)
            continue
        for tensor in (*layer.parameters(recurse=False), *layer.buffers(recurse=False)):
            if tensor.is_floating_point():
                tensor.data = tensor.data.float()
