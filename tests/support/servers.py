"""The real `langgraph dev`, started from the project's langgraph.json."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]
KEY = "sk-server-0123456789abcdef"
TOKENS = {"ann": "ann-0123456789abcdef", "bob": "bob-0123456789abcdef"}
TOKENS_SETTING = ",".join(f"{name}:{token}" for name, token in TOKENS.items())


def server_environment(folder, model_url, toml="", **more):
    """With none of the developer's keys or settings, and nothing that leaves the machine."""
    (folder / "counterpoint.toml").write_text(toml)
    theirs = ("COUNTERPOINT_", "OPENAI_", "LANG", "DATABASE_URL", "REDIS_URL", "OTEL_")
    return {name: value for name, value in os.environ.items() if not name.startswith(theirs)} | {
        "COUNTERPOINT_CONFIG": str(folder / "counterpoint.toml"),
        "OPENAI_BASE_URL": model_url,
        "OPENAI_API_KEY": KEY,
        "HF_HUB_OFFLINE": "1",
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
        **more,
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return found


@contextmanager
def dev_server(folder, environment):
    """Yields its address. It runs in `folder`, since it keeps its threads where it runs."""
    for name in ("langgraph.json", "apps"):
        (folder / name).symlink_to(ROOT / name)
    port, log = free_port(), folder / "server.log"
    flags = f"dev --no-browser --no-reload --host 127.0.0.1 --port {port} --n-jobs-per-worker 10"
    with log.open("w") as output:
        process = subprocess.Popen(
            [Path(sys.executable).with_name("langgraph"), *flags.split()],
            cwd=folder,
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return client.get("/ok").is_success

    try:
        with httpx.Client(base_url=(url := f"http://127.0.0.1:{port}"), trust_env=False) as client:
            wait_until(is_up)
        yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
