"""The real `make serve`. It needs the packages of .venv-serve."""

import re
import signal
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
from servers import ROOT, wait_until


@dataclass
class Cluster:
    url: str
    launcher: psutil.Popen

    @property
    def workers(self):
        alive = [child for child in self.launcher.children() if child.status() != psutil.STATUS_ZOMBIE]
        return [child for child in alive if "--multiprocessing-fork" in child.cmdline()]


@contextmanager
def running(folder, environment, workers=1, jobs=10):
    """The server, with its data and its output in `folder`."""
    options, log = ["--port=0", f"--data={folder}", f"--workers={workers}", f"--jobs={jobs}"], folder / "server.log"
    with log.open("w") as output:
        command = [sys.executable, "-m", "apps.serve", *options]
        launcher = psutil.Popen(command, cwd=ROOT, env=environment, stdout=output, stderr=output)

    def address():
        assert launcher.poll() is None, log.read_text()
        return re.search(r"Serving on (\S+\d)", log.read_text())

    with launcher:
        try:
            yield Cluster(wait_until(address)[1], launcher)
        finally:
            if launcher.poll() is None:
                launcher.send_signal(signal.SIGINT)
