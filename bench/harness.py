"""Starts the server and the contenders, each in a process of its own, and reads their accounts. Linux only."""

import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from typing import IO, Any, Self
from urllib.request import getproxies

HERE = Path(__file__).resolve().parent
PROPOSAL_BYTES = 5800
"""About 1,200 tokens."""
PRICE_IN, PRICE_CACHED, PRICE_CACHE_WRITE, PRICE_OUT = 2, 0.1, 2.5, 10
"""Those of gpt-6.2-sol."""

Json = dict[str, Any]

_NOTHING_LEAVES = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TESTING": "true",  # Or its first run on a machine collects a trace and offers to upload it.
    "CREWAI_TRACING_ENABLED": "false",
    "OTEL_SDK_DISABLED": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_USERS_SETTINGS = ("COUNTERPOINT_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_", "PYTHONDONTWRITEBYTECODE")


class Bench(ExitStack):
    """A running server, and a scratch folder in which contenders run with default settings."""

    def __enter__(self) -> Self:
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(_USERS_SETTINGS)} | _NOTHING_LEAVES
        self._loads = [os.getloadavg()[0]]
        server = self.start([sys.executable, HERE / "server.py"])
        self._port = int(_line_from(server))
        self.environment |= {
            "OPENAI_BASE_URL": f"http://127.0.0.1:{self._port}/v1",
            "OPENAI_API_KEY": "none",
            "COUNTERPOINT_HOME": str(self.folder / "home"),
            "CREWAI_STORAGE_DIR": str(self.folder / "crewai"),
        }
        if proxies := getproxies():
            self.environment["no_proxy"] = f"127.0.0.1,{proxies.get('no', '')}"
        return self

    def start(
        self, command: Sequence[str | Path], errors: IO[str] | None = None, **variables: str
    ) -> subprocess.Popen[str]:
        pipes: Json = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment | variables, text=True, **pipes)
        return self.enter_context(process)

    def plan(self, model: str, **behaviour: Any) -> None:
        self._ask("PUT", f"/plans/{model}", behaviour)

    def calls(self, model: str) -> list[Json]:
        self._loads.append(os.getloadavg()[0])
        return self._ask("GET", f"/calls/{model}", {})

    def _ask(self, method: str, path: str, body: Json) -> Any:
        connection = HTTPConnection("127.0.0.1", self._port)
        try:
            connection.request(method, path, json.dumps(body))
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def machine(self) -> str:
        names = (
            line.partition(": ")[2] for line in Path("/proc/cpuinfo").read_text().splitlines() if "model n" in line
        )
        return (
            f"{len(os.sched_getaffinity(0))} cores of {next(names, platform.machine())}, "
            f"Python {platform.python_version()}, load average {min(self._loads):.1f} to {max(self._loads):.1f}."
        )


class Contender:
    """One module of contenders/, which holds one debate at a time under a model name of its own."""

    def __init__(self, bench: Bench, module: str, python: str | Path = sys.executable, like: str = "") -> None:
        """`like` is a real model's name to end its own with, so that it is asked as that model would be."""
        self._bench, self._process = bench, bench.start([python, HERE / "contenders", module])
        self.pid, self._model = self._process.pid, f"bench-{self._process.pid}/{like}".rstrip("/")

    def debate(self, proposal: str, settings: Json | None = None, stored: bool = False, **behaviour: Any) -> Json:
        self._bench.plan(self._model, **behaviour)
        job = {"proposal": proposal, "model": self._model, "settings": settings or {}, "stored": stored}
        print(json.dumps(job), file=self._process.stdin, flush=True)
        result = json.loads(_line_from(self._process))
        return result | {"calls": self._bench.calls(self._model)}


def _line_from(process: subprocess.Popen[str]) -> str:
    if process.stdout and (line := process.stdout.readline()):
        return line
    raise SystemExit(f"{process.args} ended early. Its error is above.")


def cpu_seconds(pid: int) -> float:
    fields = _read(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()
    return sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    peak = _read(Path(f"/proc/{pid}/status")).partition("VmHWM:")[2].split()
    return int(peak[0]) * 1024 / 1e6 if peak else 0


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):  # The thread or the process has just ended.
        return ""


def total(calls: Iterable[Json], key: str) -> int:
    return sum(call.get(key, 0) for call in calls)


def dollars(calls: Sequence[Json], cold: bool = False) -> float:
    """What the calls cost. `cold` is with nothing in the cache from earlier debates."""
    read, stored = (total(calls, f"cold_{key}" if cold else key) for key in ("cached", "cache_writes"))
    prompts = (total(calls, "prompt_tokens") - read - stored) * PRICE_IN + read * PRICE_CACHED
    return (prompts + stored * PRICE_CACHE_WRITE + total(calls, "written") * PRICE_OUT) / 1e6


def longest_chain(calls: Iterable[Json]) -> float:
    """The server's seconds for the calls of one debate that must wait for each other, by the rules of debate."""
    steps: dict[object, float] = {}
    for number, call in enumerate(calls):
        # A second judge is asked only after the first.
        is_alone = call["role"] in ("peer", "judge")
        step = number if is_alone else (call["round"], call["round"] == 1 or call["role"])
        steps[step] = max(steps.get(step, 0), call["seconds"])
    return sum(steps.values())


def print_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    print("", lines[0], "|---" * len(head) + "|", *lines[1:], sep="\n", flush=True)
