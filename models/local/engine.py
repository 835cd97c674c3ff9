"""Run a GGUF model in this process with llama.cpp, behind the OpenAI API on loopback."""

import atexit
import json
import math
import os
import secrets
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...debate.errors import InputError, ModelError
from .weights import DEFAULT_MODEL, identity, prepare

__all__ = ["DEFAULT_MODEL", "Server", "compact_grammar", "identity", "serve"]

# Denied the space that it expects after a colon, a small model writes "," for a text and picks labels at random.
_SPACING = {"whitespace_flexible": False, "key_separator": ": ", "item_separator": ", "}
_DEFAULT_WINDOW = 8192
_PROMPT_CACHE_MIB = 256
# A convention, not a measured limit: the usual "7B" models are just above it.
_SMALL_BELOW_WEIGHTS = 6_500_000_000


@dataclass(frozen=True)
class Server:
    """A running model. It lives until the process ends."""

    base_url: str
    """The OpenAI-compatible address, ending in /v1."""
    api_key: str = field(repr=False)
    """Random, and known only to this process."""
    window: int
    """The tokens that a prompt and its reply really have together, which may differ from what was asked for."""
    weights: int = 0
    """How many parameters the model has."""

    @property
    def is_small(self) -> bool:
        """Whether the model is too small for its verdicts to be relied on."""
        return self.weights < _SMALL_BELOW_WEIGHTS


_starting = threading.Lock()
_servers: dict[str, Server] = {}
_engines: list[object] = []  # an engine stops when its last reference goes
atexit.register(_engines.clear)


def serve(source: str, window: int | None, notify: Callable[[str], None]) -> Server:
    """Start the model at `source`, preparing it first if need be, or return its server if it is running already.

    Blocks, and is safe to call from several threads. The first call for a source sets its window.
    """
    if window is not None and not 0 < window < 2**31:
        raise InputError(f"A context window of {window} tokens is not possible. Try {_DEFAULT_WINDOW}.")
    key = identity(source)
    if key not in _servers:
        with _starting:
            if key not in _servers:
                threads = _threads()
                file = prepare(source, notify)
                notify(f"Loading {source}")
                _servers[key] = _start(file, window or _DEFAULT_WINDOW, threads)
    return _servers[key]


def compact_grammar(schema: dict[str, Any]) -> str:
    """A request's `grammar`, to send instead of `response_format`: the same JSON without tokens spent on indentation.

    llama.cpp ignores a grammar that it cannot compile (`uniqueItems`, an empty `enum`), so validate the reply.
    """
    return "%llguidance {}\nstart: %json " + json.dumps({**schema, "x-guidance": _SPACING})


def _start(file: Path, window: int, threads: int) -> Server:
    llama, api_key = _llama(), secrets.token_urlsafe(32)
    params = llama.CommonParams()
    params.model.path = str(file)
    params.model_alias = {"embedded"}
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [api_key]
    params.ui = params.endpoint_slots = params.warmup = False
    params.verbosity = -1
    # A reply follows a grammar from its first token, so a template must not open a block of thoughts.
    params.enable_reasoning = 0
    params.n_ctx, params.n_parallel = window, 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.n_threads_http = 4
    # Copies of a few earlier prompts let a debate's prefix outlast a call that starts differently.
    params.cache_prompt, params.cache_ram_mib, params.cache_idle_slots = True, _PROMPT_CACHE_MIB, False
    # Weights are repacked for the CPU as they load, so mapping the file would hold them twice.
    params.load_mode = llama.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # A dropped request or an exit is noticed only between batches.
    params.n_batch = params.n_ubatch = 64
    # On a CPU, flash attention halves the speed of a reply to a long prompt.
    params.flash_attn_type = llama.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    # 8-bit keys save a quarter of the window's memory, but only heads whose size is a multiple of 32 can have them.
    for keys in (llama.ggml_type.GGML_TYPE_Q8_0, llama.ggml_type.GGML_TYPE_F16):
        params.cache_type_k = keys
        with suppress(RuntimeError):
            engine = llama.Server(params)
            break
    else:
        raise ModelError(
            f"llama.cpp could not load {file}. If the file is damaged, delete it and fetch it again. Otherwise it is "
            f"not a GGUF chat model that this llama.cpp knows, or it does not fit in memory with a window of {window}."
        )
    _engines.append(engine)
    address = engine.listening_address
    # llama.cpp cuts the window down to what the model was trained for.
    served_window = _get(address, "/props", api_key)["default_generation_settings"]["n_ctx"]
    weights = _get(address, "/v1/models", api_key)["data"][0]["meta"]["n_params"]
    return Server(f"{address}/v1", api_key, min(window, served_window), weights)


def _llama() -> Any:
    # By default an OpenMP thread spins for milliseconds at each of a token's hundreds of barriers, and on a busy
    # machine it starves the very thread that it waits for. OpenMP reads this once, when it is first loaded.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    try:
        import xllamacpp
    except ImportError as error:
        raise ModelError(
            f"llama.cpp cannot run here: {error}. Reinstall xllamacpp (on Debian or Ubuntu it needs libgomp1), "
            "or name a hosted model with --model."
        ) from error
    return xllamacpp


def _get(address: str, path: str, api_key: str) -> Any:
    from http.client import HTTPConnection  # unlike urllib, it never goes through a proxy

    with closing(HTTPConnection(address.removeprefix("http://"), timeout=30)) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {api_key}"})
        return json.load(connection.getresponse())


def _threads() -> int:
    if not (setting := os.environ.get("COUNTERPOINT_THREADS", "").strip()):
        return _cores()
    if not setting.isdecimal() or not 1 <= int(setting) <= 512:
        raise InputError(f"COUNTERPOINT_THREADS is {setting!r}. Set it to a whole number from 1 to 512, or unset it.")
    return int(setting)


def _cores(system: Path = Path("/sys")) -> int:
    """Physical cores that this process may use: one thread too many makes every other thread wait."""
    affinity: Callable[[int], set[int]] | None = getattr(os, "sched_getaffinity", None)
    if affinity is None:  # macOS and Windows, where about half are hyperthreads or efficiency cores
        count = os.cpu_count() or 1
        return count if count <= 4 else max(4, count // 2)
    cpus = affinity(0)
    cores = len(cpus)
    with suppress(OSError):
        cores = len({(system / f"devices/system/cpu/cpu{n}/topology/thread_siblings_list").read_text() for n in cpus})
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # a container's quota, v2 and v1
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((system / "fs/cgroup" / name).read_text() for name in files).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
