"""Postgres and Redis for one machine: on loopback, behind a random password."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

Process = subprocess.Popen[Any]

_START_SECONDS = 180


class CannotServe(Exception):
    """With the cause and the fix."""


def find(program: str) -> str:
    """On PATH, in Debian's folders for Postgres, or where setup.sh puts conda-forge's builds."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda folder: -float(folder.parent.name))
    places = [os.environ.get("PATH", ""), *debian, Path(sys.prefix, "programs", "bin")]
    if found := shutil.which(program, path=os.pathsep.join(map(str, places))):
        return found
    raise CannotServe(f"{program} is not installed. Run `apt-get install postgresql redis-server`, or put it on PATH.")


def start(command: Sequence[str], log: Path, **options: Any) -> Process:
    # In a session of its own, so that Ctrl-C reaches only the launcher, which stops things in order.
    with log.open("ab") as output:
        return subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)


def wait_until_ready(process: Process, log: Path, is_ready: Callable[[], object]) -> None:
    give_up = time.monotonic() + _START_SECONDS
    while not is_ready():
        if process.poll() is not None or time.monotonic() > give_up:
            ending = "\n".join(log.read_text(errors="replace").strip().splitlines()[-8:])
            raise CannotServe(f"{log.stem} did not start. {log} ends:\n{ending}")
        time.sleep(0.1)


def stop(process: Process) -> None:
    process.send_signal(signal.SIGINT)  # on SIGTERM, Postgres would wait for every client to leave
    process.wait()


@contextmanager
def postgres(folder: Path, connections: int) -> Generator[str]:
    """Yields its URL. The data stays in `folder`."""
    programs, log = Path(find("postgres")).resolve().parent, folder / "postgres.log"
    home, user = folder / "postgres", _unprivileged()
    data, password = home / "data", home / "password"
    try:
        folder.mkdir(mode=0o711, parents=True, exist_ok=True)
        home.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise CannotServe(f"Cannot write to {folder}: {error.strerror}. Choose another with --data.") from None
    if not password.exists():
        password.write_text(secrets.token_hex(24))
    if user:
        for path in (home, password):
            os.chown(path, user["user"], user["group"])
        if subprocess.call(["test", "-w", home, "-a", "-x", programs / "initdb"], **user):
            raise CannotServe(
                f"Postgres does not run as root, and other users cannot reach {home} or {programs}. "
                "Choose another folder with --data, install Debian's postgresql, or run this as an ordinary user."
            )
    options: dict[str, Any] = {"cwd": home, "env": {"PATH": os.defpath, "LC_ALL": "C"}, **user}
    if not (data / "PG_VERSION").exists():
        flags = ["--username=counterpoint", "--auth=scram-sha-256", "--encoding=UTF8", f"--pwfile={password}"]
        if start([str(programs / "initdb"), *flags, str(data)], log, **options).wait():
            raise CannotServe(f"Postgres could not make its database. {log} says why.")
    port = _free_port()
    flags = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "-N", str(connections)]
    process = start([str(programs / "postgres"), "-D", str(data), *flags], log, **options)
    try:
        probe = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        wait_until_ready(process, log, lambda: subprocess.call(probe) == 0)
        yield f"postgresql://counterpoint:{password.read_text()}@127.0.0.1:{port}/postgres"
    finally:
        stop(process)


@contextmanager
def redis(folder: Path) -> Generator[str]:
    """Yields its URL. It saves nothing: the queue is filled again from Postgres."""
    port, password, log = _free_port(), secrets.token_hex(24), folder / "redis.log"
    # Configured through stdin, since anybody can read a command line.
    process = start([find("redis-server"), "-"], log, stdin=subprocess.PIPE, cwd=folder)
    try:
        assert process.stdin
        with process.stdin as settings:
            settings.write(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n'.encode())
        wait_until_ready(process, log, lambda: _listens(port))
        yield f"redis://:{password}@127.0.0.1:{port}/0"
    finally:
        stop(process)


def _unprivileged() -> dict[str, Any]:
    """How to run a process as somebody else, if this one is root's."""
    for name in ("postgres", "nobody") if os.geteuid() == 0 else ():
        with suppress(KeyError):
            account = pwd.getpwnam(name)
            return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return {}


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
