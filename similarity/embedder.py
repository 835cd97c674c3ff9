"""Sentence vectors from a model in a process of its own, since importing torch would hold up this one for seconds."""

import atexit
import base64
import contextlib
import json
import os
import subprocess
import sys
import threading
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from ..debate.errors import ModelError

Vectors = NDArray[np.float32]

_WORKER = Path(__file__).with_name("embedder_worker.py")
_CACHED_TEXTS = 1_000  # Points, which are of no use once their debate has ended.
_CACHED_PASSAGES = 20_000  # Every round searches a long document again.
_TEXTS_PER_REQUEST = 16  # Few, so that a check takes its turn amid a long document's passages.
_WORKER_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # Or transformers asks the Hub to convert older models.
    "TOKENIZERS_PARALLELISM": "false",
    "OMP_WAIT_POLICY": "PASSIVE",  # Spinning threads would take the cores from the embedded chat model.
}


class Embedder:
    """One sentence-transformers model. Get it from `embedder`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._loaded = False
        self._failure: str | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._texts: OrderedDict[str, Vectors] = OrderedDict()
        self._passages: OrderedDict[str, Vectors] = OrderedDict()
        self._cache_lock = threading.Lock()
        # One thread talks to the worker, first come first served. None asks it to load the model.
        self._requests: SimpleQueue[tuple[list[str], Future[Vectors]] | None] = SimpleQueue()
        self._requests.put(None)
        threading.Thread(target=self._serve, name="counterpoint-embedder", daemon=True).start()
        atexit.register(self._stop)

    @property
    def ready(self) -> bool:
        """Whether the model is loaded, so that `embed` will not wait for it."""
        return self._loaded

    def embed(self, texts: Sequence[str], *, passages: bool = False) -> Vectors:
        """One row of unit length for each text. Blocks, and may be called from any thread.

        A text longer than the model's window is read in pieces, which are averaged. `passages` are cached apart.
        Raises `ModelError` if the model cannot be had.
        """
        cache, most = (self._passages, _CACHED_PASSAGES) if passages else (self._texts, _CACHED_TEXTS)
        with self._cache_lock:
            rows = {text: cache[text] for text in texts if text in cache}
        missing = sorted(set(texts) - rows.keys(), key=lambda text: (len(text), text))  # Like lengths pad least.
        for start in range(0, len(missing), _TEXTS_PER_REQUEST):
            batch = missing[start : start + _TEXTS_PER_REQUEST]
            reply: Future[Vectors] = Future()
            self._requests.put((batch, reply))
            rows.update((text, row.copy()) for text, row in zip(batch, reply.result(), strict=True))
        with self._cache_lock:
            for text, row in rows.items():
                cache[text] = row
                cache.move_to_end(text)
            while len(cache) > most:
                cache.popitem(last=False)
        return np.stack([rows[text] for text in texts]) if texts else np.empty((0, 0), np.float32)

    def retry(self) -> None:
        """Load the model again, in the background, if it has failed."""
        if self._failure:
            self._requests.put(None)

    def _serve(self) -> None:
        while True:
            request = self._requests.get()
            if request is None:
                self._load()
            elif (rows := self._ask(request[0])) is not None:
                request[1].set_result(rows)
            else:
                request[1].set_exception(ModelError(self._failure))

    def _load(self) -> None:
        if self._loaded:
            return
        self._failure = None
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", str(_WORKER), self.name],  # -P: no module of ours shadows a library's.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _WORKER_ENVIRONMENT,
                start_new_session=True,  # Ctrl-C is for the parent to handle.
            )
        except (OSError, ValueError) as error:
            self._fail(f"its process did not start: {error}")
        self._loaded = self._ask(["Ready?"]) is not None

    def _ask(self, texts: list[str]) -> Vectors | None:
        """The worker's reply, or None with `_failure` set."""
        process = self._process
        if process is None or process.stdin is None or process.stdout is None:
            return None
        whole = [text.encode(errors="replace").decode() for text in texts]  # Tokenizers refuse lone surrogates.
        try:
            with contextlib.suppress(BrokenPipeError):  # A worker that has ended may have said why.
                process.stdin.write(json.dumps(whole).encode() + b"\n")
                process.stdin.flush()
            reply = json.loads(process.stdout.readline())
            if "error" not in reply:
                return np.frombuffer(base64.b64decode(reply["rows"]), np.float32).reshape(len(texts), -1)
            self._fail(reply["error"])
        except (OSError, ValueError):
            self._fail("its process ended, perhaps for lack of memory")
        return None

    def _fail(self, cause: str) -> None:
        self._loaded = False
        self._failure = (
            f"The embedder {self.name!r} is not available ({cause}). Set `embedder` to a sentence-transformers "
            "model's name or folder. A model given by name needs the Hugging Face Hub the first time."
        )
        self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.kill()
            with contextlib.suppress(OSError), process:  # Closes the pipes and reaps it.
                pass


_embedders: dict[tuple[int, str], Embedder] = {}
_embedders_lock = threading.Lock()


def embedder(name: str) -> Embedder:
    """This process's embedder of that name. Returns at once; loading starts, or after a failure starts again."""
    key = (os.getpid(), name)  # A forked child cannot use its parent's.
    with _embedders_lock:
        if key in _embedders:
            _embedders[key].retry()
        else:
            _embedders[key] = Embedder(name)
        return _embedders[key]
