"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Given = dict[str, Any]
"""The settings that were given as flags."""

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Background = Annotated[Path | None, Option(metavar="FILE", help="Notes that both sides may cite.")]
Fresh = Annotated[bool, Option("--fresh", help="Debate again, even if the store has the answer.")]
Estimate = Annotated[bool, Option("--estimate", help="Print the range of calls, tokens and cost, and call no model.")]
Encoding = Annotated[str | None, Option(help="The text's encoding, such as cp1258, if it cannot be told.")]
Column = Annotated[str | None, Option(help="The column that holds the proposal.")]
IdColumn = Annotated[str | None, Option(help="The column that holds the id.")]
Sheet = Annotated[str | None, Option(help="The workbook's sheet.")]
Concurrency = Annotated[int | None, Option(min=1, help="Debates at a time. Default: 8, or 1 on a one-slot model.")]
FailOn = Annotated[str | None, Option(metavar="VERDICT", help="Exit with 1 on this verdict or a graver one.")]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write the report as one HTML file.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Write the report as Markdown.")]
Log = Annotated[Path | None, Option(metavar="FILE", help="Append state changes as JSON lines; - for stderr.")]
LogText = Annotated[bool, Option("--log-text", help="Put the turns' text in the log too.")]
Server = Annotated[
    str | None, Option(metavar="URL", help="Use this server, with the token in COUNTERPOINT_TOKEN, not this machine.")
]

_SETTINGS: dict[str, Any] = {
    "model": Annotated[
        str | None, Option(help="NAME, PROVIDER:NAME or local:REPO_OR_PATH. Default: the embedded model.")
    ],
    "preset": Annotated[str | None, Option(help="fast, balanced or thorough.")],
    "max_rounds": Annotated[int | None, Option(help="The most rounds, openings included.")],
    "judges": Annotated[int | None, Option(help="How many judges rule.")],
    "turn_order": Annotated[str | None, Option(help="alternating or simultaneous.")],
    "language": Annotated[str | None, Option(help="The language to write in. Default: the text's own.")],
    "criteria": Annotated[list[str] | None, Option("--criterion", help="A test of your team's own. Repeatable.")],
    "human_review": Annotated[str | None, Option(help="Pause for a person: never, when-needed or always.")],
    "fallback_model": Annotated[str | None, Option(help="The model to ask when a role's own fails.")],
    "context_window": Annotated[int | None, Option(help="The model's window, in tokens.")],
    "timeout": Annotated[float | None, Option(help="Seconds for one call.")],
    "max_cost": Annotated[float | None, Option(help="US dollars for one debate.")],
    "max_tokens": Annotated[int | None, Option(help="Tokens for one debate.")],
    "deadline": Annotated[float | None, Option(help="Seconds for one debate.")],
}


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Puts a flag for each setting in place of the command's `settings` parameter, unless it has its own."""
    own = inspect.signature(command).parameters
    shared = {name: annotation for name, annotation in _SETTINGS.items() if name not in own}
    keyword = inspect.Parameter.KEYWORD_ONLY
    flags = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in shared.items()]
    parameters = [p.replace(kind=keyword) for name in own for p in (flags if name == "settings" else [own[name]])]

    @wraps(command)
    def run(**options: Any) -> None:
        given = {name: value for name in shared if (value := options.pop(name)) not in (None, [])}
        command(settings=given, **options)

    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
