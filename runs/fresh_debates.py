"""The debates that an unfinished `batch --fresh` has begun, so that the same command does not pay for them again."""

from pathlib import Path

from .database import explained


class FreshDebates:
    """Their ids, in a file that exists until a run reaches every proposal."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with explained(path):
            self.ids = set(path.read_text("ascii", "ignore").split() if path.exists() else [])

    def add(self, debate_id: str) -> None:
        if debate_id not in self.ids:
            self.ids.add(debate_id)
            with explained(self._path), self._path.open("a") as file:
                file.write(f"\n{debate_id}")

    def forget(self) -> None:
        with explained(self._path):
            self._path.unlink(missing_ok=True)
