"""The settings' schema that a server publishes: Studio draws its form from it, and clients read the setup in it."""

from ...debate.errors import InputError
from ...debate.jobs import JOBS
from ...debate.settings import Settings
from ...debate.state import Json
from ...documents import read_text
from ...evidence.files import digest_of
from ...evidence.library import exclusions, library_digest
from ...evidence.precedents import FROM_THE_STORE
from ...graph.context import Context
from ...models.config.load import Config
from ...nodes.run import Bindings, Run
from .admission import BUILT_IN_BRIEFS, admit
from .names import SETUP_KEY

BLANK_FORM = Context.model_json_schema()

_NEVER_SHOWN = ("embedder", "roles")
"""They may hold a path on the server."""


def operators_form(config: Config) -> Json:
    """The form, starting from the values now in force, so that saving it changes nothing. It reads files."""
    run = Run(Bindings(config=config), admit(config, Settings(), None))
    own = run.settings
    if own.precedents == FROM_THE_STORE:
        raise InputError(
            'A server cannot use `precedents = "store"`, which would show callers decisions that are not theirs. '
            "Name a table, or leave it out."
        )
    # A setting that can be left empty stays so, and goes on following the preset and the operator.
    values = own.model_dump(mode="json", include={name for name, value in Settings() if value is not None})
    values |= {name: getattr(own, name) or text for name, text in BUILT_IN_BRIEFS.items()}
    fields = BLANK_FORM["properties"]
    filled = {name: fields[name] | {"default": value} for name, value in values.items() if name not in _NEVER_SHOWN}
    return BLANK_FORM | {"properties": fields | filled, SETUP_KEY: _setup(run)}


def _setup(run: Run) -> str:
    """A digest of the models, prompts, settings, limits and documents. While it holds, a stored debate answers."""
    own = run.settings
    # Studio's form must open with no model named, so that one can be named in it.
    run = Run(run.bindings, run.context.model_copy(update={"model": own.model or "unnamed"}))
    return digest_of(
        [
            [run.setup(job) for job in JOBS],
            own.model_dump_json(),
            run.config.limits.model_dump_json(),
            own.library and library_digest(own.library, exclusions(own, run.config.path)),
            [read_text(path) for path in own.background],
            bool(own.precedents),  # not its rows: a new decision does not make a finished debate run again
        ]
    )
