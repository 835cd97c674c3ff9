"""Checks what a caller binds to a graph."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool

from ..debate.errors import InputError
from ..debate.settings import Settings
from ..evidence.embedder import from_embeddings
from ..evidence.sources import arguments_of
from ..nodes.run import Bindings

Models = BaseChatModel | Mapping[str, BaseChatModel] | None


def as_settings(settings: Settings | Mapping[str, Any] | None) -> Settings:
    return settings if isinstance(settings, Settings) else Settings(**(settings or {}))


def bind(
    models: Models = None,
    settings: Settings | Mapping[str, Any] | None = None,
    embedder: Embeddings | None = None,
    sources: Sequence[Runnable[Any, Any]] = (),
) -> Bindings:
    """The arguments of `build_graph` as `Bindings`, or an `InputError`."""
    named: dict[str, Any] = dict(models) if isinstance(models, Mapping) else {"default": models} if models else {}
    if not all(isinstance(model, BaseChatModel) for model in named.values()):
        raise InputError("`models` takes LangChain chat models. To name a model, use `model` in the context.")
    if embedder is not None and not hasattr(embedder, "embed_documents"):
        raise InputError("`embedder` takes LangChain `Embeddings`. To name a model, use `embedder` in the settings.")
    listed = [sources] if isinstance(sources, Runnable) else list(sources or ())
    if not all(isinstance(source, Runnable) for source in cast(list[object], listed)):
        raise InputError("`sources` takes LangChain retrievers and tools. For files, use `library` in the settings.")
    for source in listed:
        if isinstance(source, BaseTool):
            arguments_of(source)
    return Bindings(named, as_settings(settings), None if embedder is None else from_embeddings(embedder), listed)
