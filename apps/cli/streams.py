"""Standard output and standard error that never stop a command, so that a paid debate still writes its files."""

import io
import sys
from typing import Any


class ForgivingFile(io.FileIO):
    """Writes to a pipe or a file until that fails. Then it keeps the error, and discards the rest."""

    error: OSError | None = None

    def write(self, data: Any, /) -> int:
        if not self.error:
            try:
                return super().write(data)
            except OSError as error:
                self.error = error
        return len(data)


def make_forgiving(name: str) -> ForgivingFile | None:
    """Have `sys.stdout` or `sys.stderr` write UTF-8. A terminal neither closes early nor fills up, so it is kept."""
    if not (stream := getattr(sys, name)):
        return None
    if stream.isatty():
        return stream.reconfigure(encoding="utf-8", errors="replace")
    file = ForgivingFile(stream.fileno(), "w", closefd=False)
    setattr(sys, name, io.TextIOWrapper(io.BufferedWriter(file), "utf-8", "replace", line_buffering=True))
    return file
