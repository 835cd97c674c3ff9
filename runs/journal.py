"""What lets a debate resume. It starts over, and the journal answers whatever it had already asked."""

from collections.abc import Generator
from contextlib import contextmanager, suppress

from pydantic import ValidationError

from ..debate.errors import StoreError
from ..debate.ledger import Turn
from ..debate.usage import Call
from .database import Database

_TURN = "turn: "
"""How the key of a remembered turn begins."""


class Journal:
    """An unfinished debate's attempts at calls, and whatever else must be the same when it resumes.

    A failed write is reported but does not stop the debate, since the calls so far are paid for and a decision can
    still be shown.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self.failures: dict[str, StoreError] = {}
        """The last write that failed, by debate."""

    def attempts(self, debate: str, request: str) -> list[tuple[Call, str | None]]:
        with self._best_effort(debate):
            return self._attempts("debate = ? AND request = ? ORDER BY attempt", debate, request)
        return []

    def keep(self, debate: str, call: Call, reply: str | None) -> None:
        row = (debate, call.request, call.attempt, call.model_dump_json(), reply)
        with self._best_effort(debate), self._database.writing() as connection:
            connection.execute("INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?, ?)", row)

    def recall(self, debate: str, key: str) -> str | None:
        with self._best_effort(debate), self._database.reading() as connection:
            found = connection.execute("SELECT text FROM memos WHERE debate = ? AND key = ?", (debate, key)).fetchone()
            return found and found[0]
        return None

    def remember(self, debate: str, key: str, text: str) -> None:
        with self._best_effort(debate), self._database.writing() as connection:
            connection.execute("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)", (debate, key, text))

    def keep_turn(self, debate: str, turn: Turn) -> None:
        """Resuming needs no turns. They are for the trace of a debate that has no record yet."""
        self.remember(debate, f"{_TURN}{turn.step} {turn.speaker}", turn.model_dump_json())

    def turns(self, debate: str) -> list[Turn]:
        return [Turn.model_validate_json(text) for text in self.memos(debate, _TURN)]

    def memos(self, debate: str, start: str) -> list[str]:
        """What was remembered under the keys with this start, oldest first."""
        query = "SELECT text FROM memos WHERE debate = ? AND key LIKE ? ORDER BY rowid"
        with self._database.reading() as connection:
            return [text for (text,) in connection.execute(query, (debate, f"{start}%"))]

    def calls(self, debate: str) -> list[Call]:
        return sorted((call for call, _ in self._attempts("debate = ?", debate)), key=lambda call: call.started)

    def forget(self, debate: str) -> None:
        with self._database.writing() as connection:
            connection.execute("DELETE FROM attempts WHERE debate = ?", (debate,))
            connection.execute("DELETE FROM memos WHERE debate = ?", (debate,))

    def _attempts(self, where: str, *values: str) -> list[tuple[Call, str | None]]:
        with self._database.reading() as connection:
            rows = connection.execute(f"SELECT call, reply FROM attempts WHERE {where}", values).fetchall()
        attempts: list[tuple[Call, str | None]] = []
        for call, reply in rows:
            with suppress(ValidationError):  # A damaged attempt is made again.
                attempts.append((Call.model_validate_json(call), reply))
        return attempts

    @contextmanager
    def _best_effort(self, debate: str) -> Generator[None]:
        try:
            yield
        except StoreError as error:
            self.failures[debate] = error
