"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperArgument, TyperCommand

Given = dict[str, Any]
"""The flags of a group that were given, such as the settings."""

STREAM = Path("-")
"""In place of a file: standard input, output or error."""


class Command(TyperCommand):
    """A command whose help does not show its arguments' Python types. Typer has no option for that."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for parameter in self.params:
            if isinstance(parameter, TyperArgument):
                parameter.display_type_rich = lambda ctx: None
        super().format_options(ctx, formatter)


def _option(kind: Any, metavar: str, description: str, *flags: str) -> Any:
    return Annotated[kind | None, Option(*flags, metavar=metavar, help=description)]


AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Background = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Notes or a table that both sides may cite. Repeatable.")
]
AsOf = Annotated[str | None, Option(metavar="DATE", help="The day to judge on, such as 2026-03-04. Default: today.")]
Fresh = Annotated[bool, Option("--fresh", help="Debate again, even if the store has the answer.")]
Estimate = Annotated[bool, Option("--estimate", help="Print the range of calls, tokens and cost, and call no model.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The text's encoding, such as cp1258, if it cannot be told.")
]
Column = Annotated[str | None, Option(metavar="COLUMN", help="The column that holds the proposal.")]
IdColumn = Annotated[str | None, Option(metavar="COLUMN", help="The column that holds the id.")]
Exclude = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Keep this column from the models and their provider. Repeatable.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Concurrency = Annotated[
    int | None, Option(min=1, metavar="N", help="Debates at a time. Default: 8, or 1 on a one-slot model.")
]
FailOn = Annotated[
    str | None, Option(metavar="VERDICT", help="Exit with 1 on this verdict, a graver one, or one that needs a person.")
]
Html = Annotated[Path | None, Option(metavar="FILE", help="Write the report as one HTML file; - for stdout.")]
Markdown = Annotated[Path | None, Option(metavar="FILE", help="Write the report as Markdown; - for stdout.")]
Log = Annotated[Path | None, Option(metavar="FILE", help="Append state changes as JSON lines; - for stderr.")]
LogText = Annotated[bool, Option("--log-text", help="Put the turns' text in the log too.")]
Server = Annotated[
    str | None, Option(metavar="URL", help="Use this server, with the token in COUNTERPOINT_TOKEN, not this machine.")
]

_SETTINGS: dict[str, Any] = {
    "model": _option(str, "MODEL", "NAME or PROVIDER:NAME. `local` is the small embedded model, to try things out."),
    "preset": _option(str, "NAME", "fast, balanced, thorough, or solo for one reviewer and no debate."),
    "library": _option(list[str], "PATH", "A folder or file of your own documents, to search. Repeatable."),
    "library_exclude": _option(list[str], "PATTERN", "Leave these files or folders out of the library. Repeatable."),
    "search_steps": _option(int, "N", "How many times a debater may search in each turn."),
    "precedents": _option(str, "FILE|store", "Show the nearest past decisions: from a table, or those made here."),
    "criteria": _option(list[str], "TEXT", "A test of your team's own. Repeatable.", "--criterion"),
    "max_rounds": _option(int, "N", "The most rounds, openings included."),
    "judges": _option(int, "N", "How many judges rule."),
    "turn_order": _option(str, "ORDER", "alternating or simultaneous."),
    "language": _option(str, "NAME", "The language to write in. Default: the text's own."),
    "close_call": _option(int, "PERCENT", "Ask for a person when the confidence is lower than this."),
    "human_review": _option(str, "WHEN", "Pause for a person: never, when-needed or always."),
    "fallback_model": _option(str, "MODEL", "The model to ask when a role's own fails."),
    "reasoning_effort": _option(str, "LEVEL", "How hard a model thinks: none, low, medium, high or max."),
    "context_window": _option(int, "TOKENS", "The model's window."),
    "timeout": _option(float, "SECONDS", "The limit for one call."),
    "max_cost": _option(float, "DOLLARS", "The limit for one debate, in US dollars."),
    "max_tokens": _option(int, "TOKENS", "The limit for one debate."),
    "deadline": _option(float, "SECONDS", "The limit for one debate."),
}


def flags_as(group: str, kinds: dict[str, Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Puts these flags in place of a command's parameter `group`, which gets those that were given, by name."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters
        shared = {name: kind for name, kind in kinds.items() if name not in own}  # a command's own flag wins
        keyword = inspect.Parameter.KEYWORD_ONLY
        flags = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in shared.items()]
        parameters = [p.replace(kind=keyword) for name in own for p in (flags if name == group else [own[name]])]

        @wraps(command)
        def run(**options: Any) -> None:
            given = {name: value for name in shared if (value := options.pop(name)) not in (None, [])}
            command(**{group: given}, **options)

        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


with_settings = flags_as("settings", _SETTINGS)
