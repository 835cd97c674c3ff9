"""Locks between processes, which the system frees when a process dies."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout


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


def debate_lock(store_file: Path, fingerprint: str) -> Lock:
    """The lock that is held while a debate runs. It is the same whatever the debate's limits."""
    return Lock(store_file.with_name("locks") / fingerprint.partition("-")[0])
