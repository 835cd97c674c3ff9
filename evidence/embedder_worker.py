"""The process that holds the embedding model. Run as a script; it imports nothing from Counterpoint.

It reads lists of texts from stdin and writes replies to stdout, one line of JSON each, and ends when stdin closes.
"""

import base64
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

_BATCH = 16
_PARENT_CHECK_SECONDS = 0.5


def _check_reachable(name: str) -> None:
    """Fail in a moment, rather than after importing torch and a round of retries for every file."""
    import huggingface_hub

    hub: Any = huggingface_hub
    if Path(name).is_dir():
        return
    repository = name if "/" in name else f"sentence-transformers/{name}"
    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    if not isinstance(hub.try_to_load_from_cache(repository, "config.json", cache), str):
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, "config.json"))


def _open(name: str, *, offline: bool) -> Any:
    from sentence_transformers import SentenceTransformer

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


def _load(name: str) -> Any:
    _check_reachable(name)
    try:
        return _open(name, offline=True)
    except Exception:
        if Path(name).is_dir():
            raise
        return _open(name, offline=False)


def _pieces(model: Any, text: str) -> list[str]:
    """Halve a text, between words where it has any, until each piece fits the model's window."""
    if len(text) < 2 or len(model.tokenizer(text, verbose=False)["input_ids"]) <= model.max_seq_length:
        return [text]
    middle = len(text) // 2
    space = text.rfind(" ", middle // 2 + 1, middle + 1)
    cut = space if space > 0 else middle
    return _pieces(model, text[:cut]) + _pieces(model, text[cut:])


def _embed(model: Any, texts: list[str]) -> bytes:
    import numpy as np

    split = [_pieces(model, text) for text in texts]
    pieces = [piece for parts in split for piece in parts]
    vectors = model.encode(pieces, batch_size=_BATCH, normalize_embeddings=True, show_progress_bar=False)
    rows = np.zeros((len(texts), vectors.shape[1]), np.float32)
    owners = [index for index, parts in enumerate(split) for _ in parts]
    for owner, piece, vector in zip(owners, pieces, vectors, strict=True):
        rows[owner] += max(len(piece), 1) * vector
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32).tobytes()


def _end_with_parent(parent: int) -> None:
    """End even while loading, when the parent is killed. Stdin would tell too, but is for the main thread alone:
    on Windows, importing numpy hangs while another thread reads it. There the worker ends once it has loaded.
    """
    while os.getppid() == parent:
        time.sleep(_PARENT_CHECK_SECONDS)
    os._exit(0)


def main(name: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What libraries print must not pass for a reply.
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    try:
        model = _load(name)
        for request in sys.stdin.buffer:
            rows = _embed(model, json.loads(request))
            print(json.dumps({"rows": base64.b64encode(rows).decode()}), file=replies, flush=True)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        print(json.dumps({"error": cause[:300]}), file=replies, flush=True)
    finally:
        os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1])
