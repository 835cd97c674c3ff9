"""The line to the embedding model's process. Importing torch in this one would hold up every debate for seconds."""

import atexit
import base64
import contextlib
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path
from queue import SimpleQueue

from ..debate.errors import ModelError

_WORKER = Path(__file__).with_name("embedder_worker.py")
_LOAD_SECONDS = 900  # The first load downloads the model.
_REPLY_SECONDS = 300
_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # Or transformers asks the Hub to convert older models.
    "TOKENIZERS_PARALLELISM": "false",
    "OMP_WAIT_POLICY": "PASSIVE",  # Spinning threads would take the cores from the embedded chat model.
}


class WorkerProcess:
    """One thread talks to the worker, first come first served. Unlike a pool's, it does not hold up the exit."""

    def __init__(self, name: str) -> None:
        self.is_loaded = False
        self.failure: str | None = None
        """Why the model cannot be had. While it is set, every request fails at once."""
        self._name = name
        self._process: subprocess.Popen[bytes] | None = None
        self._requests: SimpleQueue[tuple[list[str], Future[bytes]]] = SimpleQueue()
        threading.Thread(target=self._serve, name="counterpoint-embedder", daemon=True).start()
        atexit.register(self._stop)

    def submit(self, texts: list[str]) -> Future[bytes]:
        """The texts' vectors as float32 bytes, or a `ModelError`. Every request ends, by a timeout at the latest."""
        reply: Future[bytes] = Future()
        self._requests.put((texts, reply))
        return reply

    def _serve(self) -> None:
        while True:
            texts, reply = self._requests.get()
            if not (failure := self.failure):
                try:
                    reply.set_result(self._ask(texts))
                    continue
                except Exception as error:
                    self._stop()
                    failure = self.failure = (
                        f"The embedder {self._name!r} is not available ({error}). Set `embedder` to a "
                        "sentence-transformers model's name or folder. A model given by name needs the Hugging Face "
                        "Hub the first time."
                    )
            reply.set_exception(ModelError(failure))

    def _ask(self, texts: list[str]) -> bytes:
        process = self._process = self._process or subprocess.Popen(
            # -P: no module of ours shadows a library's.
            [sys.executable, "-P", str(_WORKER), self._name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ENVIRONMENT,
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        assert process.stdin and process.stdout
        whole = [text.encode(errors="replace").decode() for text in texts]  # Tokenizers refuse lone surrogates.
        seconds, timed_out = _REPLY_SECONDS if self.is_loaded else _LOAD_SECONDS, threading.Event()
        timer = threading.Timer(seconds, lambda: (timed_out.set(), process.kill()))
        timer.daemon = True
        timer.start()
        with contextlib.suppress(OSError):  # A worker that has ended may have said why.
            process.stdin.write(json.dumps(whole).encode() + b"\n")
            process.stdin.flush()
        line = process.stdout.readline()
        timer.cancel()
        if timed_out.is_set():
            raise ModelError(f"it gave no answer in {seconds} seconds")
        if not line.endswith(b"\n"):
            raise ModelError("its process ended, perhaps for lack of memory")
        if "error" in (reply := json.loads(line)):
            raise ModelError(reply["error"])
        self.is_loaded = True
        return base64.b64decode(reply["rows"])

    def _stop(self) -> None:
        process, self._process, self.is_loaded = self._process, None, False
        if process is not None:
            process.kill()
            with contextlib.suppress(OSError), process:  # Closes the pipes and reaps it.
                pass
