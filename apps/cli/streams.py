"""Standard output and standard error that never stop a command, so that a paid debate still writes its files."""

import io
import sys
from typing import Any, cast


class _Forgiving(io.RawIOBase):
    """Writes to a raw stream until that fails. Then it keeps the error, and discards the rest."""

    def __init__(self, raw: Any) -> None:
        self._raw = raw
        self.error: OSError | None = None

    def write(self, data: Any) -> int | None:
        if not self.error:
            try:
                return self._raw.write(data)
            except OSError as error:
                self.error = error
        return len(data)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._raw.isatty()

    def fileno(self) -> int:
        return self._raw.fileno()


class StandardStreams:
    """Replaces both streams, with UTF-8 as their encoding."""

    def __init__(self) -> None:
        self._raw: dict[str, _Forgiving] = {}
        for name in ("stdout", "stderr"):
            if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
                buffer = cast(Any, stream).buffer
                self._raw[name] = _Forgiving(getattr(buffer, "raw", buffer))
                text = io.TextIOWrapper(io.BufferedWriter(self._raw[name]), "utf-8", "replace", line_buffering=True)
                setattr(sys, name, text)

    def lost_output(self) -> OSError | None:
        """Why standard output was cut short. A reader that had seen enough, as `head` does, is no failure."""
        if not (stdout := self._raw.get("stdout")):
            return None
        sys.stdout.flush()
        return None if isinstance(stdout.error, BrokenPipeError) else stdout.error
