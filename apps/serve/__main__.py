"""Runs Postgres, Redis and workers on this machine until Ctrl-C."""
# pyright: basic, reportMissingImports=false

import argparse
import os
import signal
import sys
import time
from pathlib import Path

from dotenv import load_dotenv

from counterpoint.apps.server.form import operators_form
from counterpoint.debate.errors import InputError
from counterpoint.debate.settings import Settings
from counterpoint.models.config.folders import data_folder
from counterpoint.models.config.load import load_config
from counterpoint.models.config.tokens import TOKENS_HELP, users_by_token

from .cluster import running
from .services import CannotServe

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
    parser.add_argument("--data", type=Path, default=data, help=f"the folder for the database and logs ({data})")
    parser.add_argument(
        "--check", action="store_true", help="check the tokens and counterpoint.toml, and start nothing"
    )
    return parser.parse_args()


def leave(*_: object) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # a second one would cut the clean-up short
    sys.exit()


def serve(options: argparse.Namespace) -> None:
    if not users_by_token():
        raise CannotServe(f"A server needs tokens. {TOKENS_HELP}")
    config = load_config()
    operators_form(config)  # what a worker checks as it starts
    if options.check:
        return
    if not config.resolve(Settings()).model:
        print("No `model` is set, so each worker will load the small embedded one by default.", file=sys.stderr)
    folder, sizes = options.data.resolve(), {"workers": options.workers, "jobs": options.jobs}
    for number in _STOP_SIGNALS:
        signal.signal(number, leave)
    with running(folder, os.environ, host=options.host, port=options.port, **sizes) as cluster:
        print(f"Serving on {cluster.url}. Data and logs are in {folder}. Ctrl-C stops it.", flush=True)
        while True:
            time.sleep(1)
            for worker in [worker for worker in cluster.workers if worker.poll() is not None]:
                print(f"Worker {worker.pid} ended with {worker.returncode}. Starting another.", file=sys.stderr)
                cluster.workers.remove(worker)
                cluster.add_worker()


load_dotenv(".env")
try:
    serve(arguments())
except (CannotServe, InputError) as error:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(2)
