"""Errors as a server's caller gets them: with their message, unless it is about the operator's files."""

import logging
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ...debate import errors
from ...debate.settings import Settings
from ...models.config.folders import cache_folder, data_folder
from ...models.config.load import Config, load_config

_log = logging.getLogger("counterpoint")


# The Agent Server sends a caller the name of an error's class, but its message only if it is of some built-in kinds.
class ModelError(errors.ModelError, RuntimeError):
    pass


class AccessError(errors.AccessError, RuntimeError):
    pass


def operators_config() -> Config:
    """Read counterpoint.toml while serving. What is wrong with it goes to the log, and not to the caller."""
    try:
        return load_config()
    except errors.InputError as error:
        raise _operators_fault(error) from None


def operators_paths(config: Config) -> set[str]:
    """The full path of each file and folder of the operator's. Blocks."""
    own = config.resolve(Settings())
    named = [*own.library, *own.background, own.precedents, config.path, cache_folder(), data_folder()]
    paths = [Path(path).expanduser() for path in named if path]
    return {str(full) for path in paths for full in (path.absolute(), path.resolve())}


@contextmanager
def for_the_caller(paths: set[str]) -> Generator[None]:
    """Raise a debate's error again, in the form that the server passes on. One that names any of `paths` is logged."""
    try:
        yield
    except (errors.InputError, errors.ModelError) as error:
        if any(path in str(error) for path in paths):
            raise _operators_fault(error) from None
        if isinstance(error, errors.InputError):
            raise
        raise (AccessError if isinstance(error, errors.AccessError) else ModelError)(str(error)) from None


def _operators_fault(error: Exception) -> AccessError:
    _log.error("%s", error)
    return AccessError("This server cannot read its own settings or files. Its operator has the cause in the log.")
