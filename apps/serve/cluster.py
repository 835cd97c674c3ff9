"""Aegra's workers behind one port, with the Postgres and Redis that they share."""

import socket
import sys
from collections.abc import Generator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from . import services
from .services import CannotServe, Process

_ROOT = Path(__file__).parents[2]
_CONNECTIONS_PER_WORKER = 50  # Aegra's two pools, when full
_DEFAULTS = {
    "WORKER_COUNT": "1",
    "STUCK_PENDING_THRESHOLD_SECONDS": "20",
    "WORKER_DRAIN_TIMEOUT": "15",
    "LOG_LEVEL": "WARNING",
    "ENV_MODE": "PRODUCTION",
}


@dataclass
class Cluster:
    folder: Path
    listener: socket.socket
    environment: dict[str, str]
    workers: list[Process] = field(default_factory=list[Process])

    @property
    def url(self) -> str:
        host, port = self.listener.getsockname()[:2]
        return f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def add_worker(self) -> None:
        """One at a time, because the first to meet a new database sets it up."""
        log, ready, port = self.folder / "workers.log", self.folder / "ready", self.listener.fileno()
        ready.unlink(missing_ok=True)
        command = [sys.executable, "-m", "apps.serve.worker", str(port), str(ready)]
        self.workers.append(services.start(command, log, cwd=_ROOT, env=self.environment, pass_fds=[port]))
        services.wait_until_ready(self.workers[-1], log, ready.exists)


@contextmanager
def running(
    folder: Path, environment: Mapping[str, str], *, workers: int, jobs: int, host: str = "127.0.0.1", port: int = 0
) -> Generator[Cluster]:
    """Starts its own Postgres and Redis, unless DATABASE_URL and REDIS_URL name others."""
    if bool(environment.get("DATABASE_URL")) != bool(environment.get("REDIS_URL")):
        raise CannotServe("Workers must share both Postgres and Redis. Set DATABASE_URL and REDIS_URL, or neither.")
    with ExitStack() as stack:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = stack.enter_context(socket.create_server((host, port), family=family, backlog=2048))
        except OSError as error:
            raise CannotServe(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None
        try:
            folder.mkdir(mode=0o711, parents=True, exist_ok=True)
            (folder / "workers.log").touch(mode=0o600)
        except OSError as error:
            raise CannotServe(f"Cannot write to {folder}: {error.strerror}. Choose another with --data.") from None
        settings = _DEFAULTS | dict(environment)
        settings["AEGRA_CONFIG"] = str(_ROOT / "langgraph.json")
        settings |= {"REDIS_BROKER_ENABLED": "true", "N_JOBS_PER_WORKER": str(jobs)}
        if not settings.get("DATABASE_URL"):
            settings["REDIS_URL"] = stack.enter_context(services.redis(folder))
            connections = _CONNECTIONS_PER_WORKER * (workers + 1)
            settings["DATABASE_URL"] = stack.enter_context(services.postgres(folder, connections))
        cluster = Cluster(folder, listener, settings)
        stack.callback(services.stop, cluster.workers)
        for _ in range(workers):
            cluster.add_worker()
        yield cluster
