"""Runs Postgres, Redis and workers on this machine until Ctrl-C."""
# pyright: basic, reportMissingImports=false

import argparse
import asyncio
import os
import signal
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import uvicorn
from dotenv import load_dotenv
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from counterpoint.apps.server.form import operators_form
from counterpoint.debate.errors import InputError
from counterpoint.debate.settings import Settings
from counterpoint.models.config.folders import data_folder
from counterpoint.models.config.load import load_config
from counterpoint.models.config.tokens import TOKENS_HELP, users_by_token
from counterpoint.models.roster import Roster

from .services import CannotServe, postgres, redis

_CONNECTIONS_PER_WORKER = 50  # Aegra's two pools, when full
_DEFAULTS = {
    "WORKER_COUNT": "1",
    "STUCK_PENDING_THRESHOLD_SECONDS": "20",
    "WORKER_DRAIN_TIMEOUT": "15",
    "LOG_LEVEL": "WARNING",
    "ENV_MODE": "PRODUCTION",
}


class Workers(Multiprocess):
    """Uvicorn's supervisor, which replaces a worker that dies. Closing the terminal stops it."""

    handle_hup = Multiprocess.handle_term

    def keep_subprocess_alive(self) -> None:
        for process in self.processes:
            process.child_conn.close()  # or a worker that dies during its health check is missed until that times out
        super().keep_subprocess_alive()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def arguments() -> argparse.Namespace:
    # Postgres runs as another user, who cannot enter root's home.
    data = Path("/var/lib/counterpoint") if os.geteuid() == 0 else data_folder() / "server"
    parser = argparse.ArgumentParser("make serve ARGS=", description=__doc__)
    parser.add_argument("--workers", type=positive, default=2, help="processes (2)")
    parser.add_argument("--jobs", type=positive, default=32, help="debates at a time in each (32)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
    parser.add_argument("--port", type=int, default=2026, help="the port (2026)")
    parser.add_argument("--data", type=Path, default=data, help=f"the folder for the database ({data})")
    parser.add_argument(
        "--check", action="store_true", help="check the tokens and counterpoint.toml, and start nothing"
    )
    return parser.parse_args()


def check() -> None:
    """Refuse to start on what would fail every debate, or let anybody in."""
    if not users_by_token():
        raise CannotServe(f"A server needs tokens. {TOKENS_HELP}")
    if bool(os.environ.get("DATABASE_URL")) != bool(os.environ.get("REDIS_URL")):
        raise CannotServe("Workers must share both Postgres and Redis. Set DATABASE_URL and REDIS_URL, or neither.")
    config = load_config()
    operators_form(config)
    try:
        Roster(config, config.resolve(Settings()), {}).choices()
    except InputError:
        raise CannotServe("A server needs a model, as in `COUNTERPOINT_MODEL=gpt-6.2-sol make serve`.") from None


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CannotServe(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port.") from None


def serve(options: argparse.Namespace) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit())  # so that a stop during the start leaves no database running
    folder = options.data.resolve()
    os.environ.update(_DEFAULTS | os.environ, REDIS_BROKER_ENABLED="true", N_JOBS_PER_WORKER=str(options.jobs))
    os.environ["AEGRA_CONFIG"] = str(Path(__file__).parents[2] / "langgraph.json")
    with listen(options.host, options.port) as listener, ExitStack() as databases:
        if not os.environ.get("DATABASE_URL"):
            connections = _CONNECTIONS_PER_WORKER * (options.workers + 1)
            os.environ["DATABASE_URL"] = databases.enter_context(postgres(folder, connections))
            os.environ["REDIS_URL"] = databases.enter_context(redis(folder))
            print(f"The database is in {folder}.", file=sys.stderr)
        from . import database, worker  # Aegra reads the environment as it is imported

        asyncio.run(database.set_up())
        config = uvicorn.Config(
            f"{worker.__name__}:app",
            workers=options.workers,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=2,  # progress streams last as long as their debates
            timeout_worker_healthcheck=120,  # a worker that loads the embedder is slow, and not dead
        )
        host = f"[{options.host}]" if ":" in options.host else options.host
        print(f"Serving on http://{host}:{listener.getsockname()[1]}. Ctrl-C stops it.", flush=True)
        (workers := Workers(config, [listener])).run()
        if any(one.exitcode == STARTUP_FAILURE for one in workers.processes):
            raise CannotServe("A worker could not start. The cause is above.")


load_dotenv(".env")
try:
    options = arguments()
    check()
    if not options.check:
        serve(options)
except (CannotServe, InputError) as error:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(2)
