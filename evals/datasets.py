"""Cases in LangSmith: the only module that talks to the service by itself."""
# pyright: reportUnknownMemberType=false

import logging
import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from langsmith import Client, utils
from langsmith.schemas import Example, ExampleCreate, ExampleUpdate
from pydantic import BaseModel
from requests import RequestException

from ..debate.errors import AccessError, InputError, ModelError
from .cases import Case, case_from, content_of, distinct

_ACCOUNT = ("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY", "LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT")
_LOGIN_PROFILES = "~/.langsmith/config.json"
_FORBIDDEN = "403"


@dataclass
class Dataset:
    """Cases, each beside the example that LangSmith knows it as."""

    cases: list[Case]
    examples: list[Example]
    client: Client | None = None
    """Set if the results are to be uploaded."""
    lost: list[Exception] = field(default_factory=list[Exception])
    """Uploads that failed in the background."""

    @property
    def files(self) -> list[str]:
        return sorted({case.file for case in self.cases if case.file})


class Pushed(BaseModel):
    dataset: str
    """Its name."""
    created: int
    """Proposals that were new to it."""
    updated: int
    """Proposals whose label changed."""
    unchanged: int
    """Proposals that it had already, or that were given twice."""


@contextmanager
def explained(dataset: str) -> Generator[None]:
    """LangSmith's own messages about access show part of the key, so they are not passed on."""
    try:
        yield
    except utils.LangSmithNotFoundError:
        raise InputError(f"{dataset!r} is neither a file nor a LangSmith dataset. Check the name.") from None
    except utils.LangSmithAuthError:
        raise AccessError("LangSmith refused the key. Check LANGSMITH_API_KEY.") from None
    except utils.LangSmithConnectionError:
        raise AccessError("LangSmith cannot be reached. Check the network and LANGSMITH_ENDPOINT.") from None
    except (utils.LangSmithError, RequestException) as error:
        cause = str(error).partition("\n")[0][:300]
        if f"{_FORBIDDEN} Client Error" in str(error):
            raise AccessError(
                f"LangSmith refused access ({_FORBIDDEN}). Check LANGSMITH_API_KEY, its workspace "
                "(LANGSMITH_WORKSPACE_ID), and that LANGSMITH_ENDPOINT is that of the account's region."
            ) from None
        raise ModelError(f"LangSmith failed: {cause}. Check the key's workspace, or try again later.") from None


def _connect(lost: list[Exception] | None = None) -> Client:
    has_login = Path(os.environ.get("LANGSMITH_CONFIG_FILE") or _LOGIN_PROFILES).expanduser().is_file()
    if not (has_login or any(map(os.environ.get, _ACCOUNT))):
        raise InputError(
            "A LangSmith dataset needs LANGSMITH_API_KEY, or a login with LangSmith's own command. Set it, or name a "
            "file that exists."
        )
    logging.getLogger("langsmith.client").addFilter(_is_not_about_info)
    return Client(auto_batch_tracing=lost is not None, tracing_error_callback=None if lost is None else lost.append)


def _is_not_about_info(record: logging.LogRecord) -> bool:
    """The client logs a failure to read the service's version. The request that follows fails too, and is explained."""
    return not record.getMessage().startswith("Failed to get info")


def _case(example: Example) -> Case:
    name = (example.metadata or {}).get("source_id") or example.id
    return case_from(str(name), example.inputs or {}, example.outputs or {})


def open_dataset(source: Sequence[Case] | str, upload: bool) -> Dataset:
    """Only a dataset's name leads to the network."""
    if isinstance(source, str):
        lost: list[Exception] = []
        with explained(source):
            client = _connect(lost if upload else None)
            examples = list(client.list_examples(dataset_name=source))
        dataset = Dataset(list(map(_case, examples)), examples, client if upload else None, lost)
    else:
        dataset = Dataset(list(source), [Example(id=uuid4(), inputs=c.inputs, outputs=c.reference) for c in source])
    if not dataset.cases:
        raise InputError("There are no cases to evaluate. Add proposals with their verdicts.")
    return dataset


def push(cases: Iterable[Case], dataset: str) -> Pushed:
    """Adds the cases to a LangSmith dataset, which is made if need be. A proposal that it has is only relabelled."""
    given = list(cases)
    if error := next((case.error for case in given if case.error), None):
        raise InputError(error)
    wanted = distinct(given)
    with explained(dataset):
        client = _connect()
        try:
            found = client.read_dataset(dataset_name=dataset)
        except utils.LangSmithNotFoundError:
            found = client.create_dataset(dataset, description="Proposals, and the verdicts that people gave them.")
        # Examples of other shapes, or with no label yet, may share the dataset.
        there = {content_of(example.inputs or {}): example for example in client.list_examples(dataset_id=found.id)}
        new = [
            ExampleCreate(inputs=case.inputs, reference_outputs=case.reference, metadata={"source_id": case.id})
            for case in wanted
            if case.content not in there
        ]
        changed = [
            ExampleUpdate(id=old.id, outputs=outputs)
            for case in wanted
            if (old := there.get(case.content)) and (outputs := (old.outputs or {}) | case.reference) != old.outputs
        ]
        if new:
            client.create_examples(dataset_id=found.id, examples=new)
        if changed:
            client.update_examples(dataset_id=found.id, updates=changed)
    unchanged = len(given) - len(new) - len(changed)
    return Pushed(dataset=dataset, created=len(new), updated=len(changed), unchanged=unchanged)
