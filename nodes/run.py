"""What a graph is built with, and what one run of it resolves from that: its settings, models and embedder."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from ..debate.errors import ModelError
from ..debate.jobs import JOBS
from ..debate.passages import Precedent
from ..debate.record import JobName
from ..debate.settings import Settings
from ..debate.state import ResolvedSettings
from ..debate.subject import DebateInput
from ..evidence.embedder import Embedder, embedder
from ..evidence.library import Library, exclusions, identities_under_review, open_library
from ..models.caller import Journal
from ..models.config.load import Config, load_config
from ..models.roster import Roster
from ..prompts.digest import shaping


@dataclass(frozen=True)
class Bindings:
    """What `build_graph` was given, and what a store or a server adds."""

    models: Mapping[str, BaseChatModel] = field(default_factory=dict[str, BaseChatModel])
    settings: Settings = field(default_factory=Settings)
    embedder: Embedder | None = None
    sources: Sequence[Runnable[Any, Any]] = ()
    config: Config | None = None
    """The operator's configuration, if it has been read already. Otherwise each run reads it."""
    journal: Journal | None = None
    past_decisions: Callable[[], list[Precedent]] | None = None
    """A store's decisions, oldest first, for `precedents = "store"`."""
    admit: Callable[[Config, Settings, DebateInput], object] | None = None
    """A server's check of a caller's settings and input, which may have come with different runs."""


@dataclass
class Run:
    """One `invoke` or `stream`. Its properties are worked out once, on first use, and block."""

    bindings: Bindings
    context: Settings = field(default_factory=Settings)
    can_pause: bool = True
    """Whether there is a checkpointer to resume from."""
    failures: dict[str, ModelError] = field(default_factory=dict[str, ModelError])
    """By speaker, the errors that wait until the speakers beside it have finished."""

    @cached_property
    def config(self) -> Config:
        return self.bindings.config or load_config()

    @cached_property
    def settings(self) -> ResolvedSettings:
        return self.config.resolve(self.context.over(self.bindings.settings), bool(self.bindings.models))

    @property
    def roster(self) -> Roster:
        return Roster(self.config, self.settings, self.bindings.models)

    @property
    def has_library(self) -> bool:
        return bool(self.settings.library or self.bindings.sources)

    def library(
        self,
        under_review: Sequence[str],
        embedder: Embedder | None = None,
        notify: Callable[[str], None] = lambda _: None,
    ) -> Library:
        """The library as it is now, without what is under review or left out. Blocks."""
        exclude = exclusions(self.settings, self.config.path)
        return open_library(self.settings.library, embedder, notify, exclude=exclude, under_review=under_review)

    def library_digest(self, given: DebateInput) -> str:
        """It changes only with what this input's debate could find in the library, or would miss. Blocks."""
        return self.library(identities_under_review(given)).digest if self.settings.library else ""

    def embedder(self, settings: Settings) -> Embedder | None:
        """The embedder under these settings. It loads nothing until it is used."""
        return None if settings.embedder == "off" else self.bindings.embedder or embedder(settings.embedder)

    def setup(self, job: JobName = "review") -> str:
        """A digest of the models, prompts, schemas and settings that shape this job's decisions."""
        roster, own_embedder = self.roster, self.bindings.embedder
        settings = self.settings.model_copy(update={"embedder": own_embedder.name} if own_embedder else {})
        return roster.setup(shaping(JOBS[job], settings, self.has_library, roster.has_narrow_schemas))
