"""List and download the files of a Hugging Face repository."""

import io
import logging
from collections.abc import Generator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any

from ...debate.errors import InputError, ModelError
from .progress import Notify, progress

_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


def look_up(repo: str) -> tuple[str | None, list[str]]:
    """The repository's current revision, and the names of its files."""
    from huggingface_hub import HfApi

    with _downloading(repo):
        info = HfApi().model_info(repo, timeout=30)
    return info.sha, sorted(file.rfilename for file in info.siblings or [])


def was_refused(error: BaseException | None) -> bool:
    """Whether a failure came from the hub saying no, and not from the network or the disk."""
    from huggingface_hub.errors import HfHubHTTPError

    if isinstance(error, HfHubHTTPError):
        return error.response.status_code in _REFUSALS
    return error is not None and was_refused(error.__cause__)


def download(repo: str, revision: str | None, names: list[str], notify: Notify) -> list[Path]:
    import huggingface_hub
    from tqdm import tqdm

    hub: Any = huggingface_hub

    def fetch(name: str) -> Path:
        report = progress(f"Downloading {name}", "MB", notify)

        class Bar(tqdm):  # pyright: ignore[reportMissingTypeArgument]
            def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
                super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)  # pyright: ignore[reportUnknownMemberType]

            def display(self, msg: str | None = None, pos: int | None = None) -> None:
                report(int(self.n), int(self.total or 0))

            def update_transfer(self, _: int = 0) -> None:
                """Having this method spares us a second bar, for compressed bytes."""

            def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None: ...

        return Path(hub.hf_hub_download(repo, name, revision=revision, tqdm_class=Bar))

    with _downloading(repo):
        return [fetch(name) for name in names]


@contextmanager
def _downloading(repo: str) -> Generator[None]:
    from huggingface_hub import constants, errors

    # The library reads its environment variable only on import, which may have happened already.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    # It prints its retries and its advice by a handler of its own.
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"{repo} is neither a path here nor a Hugging Face repository that you may read. "
            "Check the name; for a private or gated repository, set HF_TOKEN."
        ) from error
    except Exception as error:  # the hub's transports raise unrelated kinds
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise ModelError(
            f"Could not download {repo}: {cause}. Check the network and the free disk space and run again, "
            "or use a file that you have, with --model local:PATH."
        ) from error
    finally:
        logger.setLevel(level)
