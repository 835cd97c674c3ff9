"""Where a command's debates are held and stored: on this machine, or on the server that --server names."""

from collections.abc import Generator
from contextlib import contextmanager, suppress

from ...debate.errors import InputError
from ...models.config.folders import data_folder
from ...runs import choices
from ...runs.protocols import Context, Runner, Withheld
from ...runs.runner import LocalRunner
from ...runs.store import Store
from ..server.remote_runner import RemoteRunner
from ..server.remote_store import RemoteStore

DebateStore = Store | RemoteStore


def open_store(server: str | None, holding: str | None = None) -> DebateStore:
    """The team's store, unless only the store of evaluations or of choices is `holding` that debate."""
    if server is not None:
        return RemoteStore(server)
    others = [home for name in ("evaluations", choices.FOLDER) if (home := data_folder() / name).is_dir()]
    if holding and others:
        for home in [data_folder(), *others]:
            with Store(home) as store, suppress(InputError):
                store.entry(holding)
                return Store(home)
    return Store()


@contextmanager
def open_runner(server: str | None, settings: Context, withheld: Withheld, fresh: bool = False) -> Generator[Runner]:
    if server is not None:
        yield RemoteRunner(server, settings, fresh)
    else:
        with Store() as store:
            yield LocalRunner(store, settings, fresh=fresh, withheld=withheld)
