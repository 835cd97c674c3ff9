"""One Aegra process, which answers requests on the port that it inherits and takes runs from the queue."""
# pyright: basic, reportMissingImports=false

import socket
import sys
from pathlib import Path

import uvicorn
from aegra_api.core.auth_middleware import get_auth_instance
from aegra_api.main import app


class Worker(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            Path(sys.argv[2]).touch()


if __name__ == "__main__":
    if get_auth_instance() is None:
        sys.exit("The auth hook in langgraph.json did not load, and Aegra would admit everybody. Restore it.")
    # Progress streams last as long as their debates, so a stop does not wait for them.
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
    Worker(config).run([socket.socket(fileno=int(sys.argv[1]))])
