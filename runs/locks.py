"""Locks between processes, which the system frees when a process dies."""

import asyncio
import itertools
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .database import explained

_POLL_SECONDS = 0.1
_POLLS_BEFORE_NOTICE = 3
"""A listing holds a debate's lock for a moment, which is not worth a notice."""


class Lock:
    """A lock whose file exists only while it is held, or after its holder was killed."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, FileLock(path, thread_local=False)

    def take(self) -> bool:
        """Take it without waiting. False if somebody else holds it."""
        with suppress(Timeout):
            self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def release(self) -> None:
        if self._lock.is_locked:
            # The file goes while it is still held: filelock refuses a lock on a file that has been removed.
            with suppress(OSError):
                self._path.unlink()
            self._lock.release()

    @asynccontextmanager
    async def held(self, on_wait: Callable[[], object] = lambda: None) -> AsyncGenerator[None]:
        """Wait for it, and hold it. `on_wait` is called once, if that takes a while."""
        try:
            for polls in itertools.count(1):
                with explained(self._path):
                    if self.take():
                        break
                if polls == _POLLS_BEFORE_NOTICE:
                    on_wait()
                await asyncio.sleep(_POLL_SECONDS)
            yield
        finally:
            self.release()


def debate_lock(store_file: Path, fingerprint: str) -> Lock:
    """The lock that is held while a debate runs. It is the same whatever the debate's limits."""
    return Lock(store_file.with_name("locks") / fingerprint.partition("-")[0])
