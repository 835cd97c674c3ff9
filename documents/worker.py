"""A second process that reads files under a cap on memory and time.

A small file can unpack to gigabytes or crash a native library, and PDFium may not be used from two threads.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from ..debate.errors import InputError
from .files import damage_reported

MAX_SECONDS = 120
MAX_MEMORY_BYTES = 2 * 10**9

_Result = TypeVar("_Result")
_lock = threading.Lock()


def read_capped(read: Callable[..., _Result], data: bytes, name: str, *options: Any) -> _Result:
    """What `read(data, name, *options)` gives in the worker, which stays for the next file."""
    with _lock:
        if _worker().poll() is not None:
            _stop()
        try:
            pickle.dump((MAX_SECONDS, read, data, name, options), _worker().stdin)
            _worker().stdin.flush()
            result = pickle.load(_worker().stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            _stop()
            raise InputError(
                f"{name} could not be read within the limits of {MAX_SECONDS} seconds and "
                f"{MAX_MEMORY_BYTES // 10**9} GB of memory. Split it, or export it again."
            ) from None
        except BaseException:
            _stop()  # or its late answer would be taken for the next file's
            raise
    if isinstance(result, Exception):
        raise result
    return result


@cache
def _worker() -> Any:
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    )


@atexit.register
def _stop() -> None:
    if _worker.cache_info().currsize:
        with suppress(OSError), _worker() as worker:
            worker.kill()
        _worker.cache_clear()


def serve() -> None:
    """Answer requests until the pipe closes. Running out of memory or time ends the process."""
    with suppress(ImportError, ValueError):  # Windows and macOS have no such cap, and a lower one stays
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        seconds, read, data, name, options = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            with damage_reported(name):
                result = read(data, name, *options)
        except (InputError, ImportError) as error:
            result = error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(result, answers)
        answers.flush()
