"""Where a command's debates are held and stored: on this machine, or on the server that --server names."""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ...debate.errors import InputError
from ...models.config.folders import data_folder
from ...runs import choices
from ...runs.protocols import Context, DebateStore, Runner, Withheld
from ...runs.runner import LocalRunner
from ...runs.store import Store
from ..server.remote_runner import RemoteRunner
from ..server.remote_store import RemoteStore


class _ThisMachine:
    def store(self) -> DebateStore:
        return Store()

    def store_with(self, debate_id: str) -> DebateStore:
        """The team's store, unless only the store of evaluations or of choices has this debate."""
        others = [home for name in ("evaluations", choices.FOLDER) if (home := data_folder() / name).is_dir()]
        for home in [data_folder(), *others] if others else []:
            with Store(home) as store, suppress(InputError):
                store.entry(debate_id)
                return Store(home)
        return Store()

    @contextmanager
    def runner(self, settings: Context, fresh: bool = False, withheld: Withheld | None = None) -> Generator[Runner]:
        with Store() as store:
            yield LocalRunner(store, settings, fresh=fresh, withheld=withheld)


@dataclass(frozen=True)
class _Server:
    url: str

    def store(self) -> DebateStore:
        return RemoteStore(self.url)

    def store_with(self, debate_id: str) -> DebateStore:
        return self.store()

    @contextmanager
    def runner(self, settings: Context, fresh: bool = False, withheld: Withheld | None = None) -> Generator[Runner]:
        yield RemoteRunner(self.url, settings, fresh)


def backend(server: str | None) -> _ThisMachine | _Server:
    """Both its `store()` and its `runner(settings)` are used in a `with` statement."""
    return _ThisMachine() if server is None else _Server(server)
