"""What the commands that read labelled cases share: their options, their source and their progress."""

from collections import Counter
from os.path import lexists
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...debate.errors import InputError
from . import options as opt
from .exits import BAD_INPUT, MODEL_FAILED
from .output import say

if TYPE_CHECKING:
    from ...evals import Case

Source = Annotated[
    str | None,
    Argument(
        metavar="FILE_OR_DATASET",
        help="A table with a verdict column, or a LangSmith dataset. Default: the decisions that you recorded.",
    ),
]
VerdictColumn = Annotated[str | None, Option(metavar="COLUMN", help="The column that holds people's verdict.")]
Include = Annotated[list[str] | None, Option(metavar="COLUMN", help="Show the models this column too. Repeatable.")]
Match = Annotated[
    str | None,
    Option(metavar="WHAT", help="What counts as agreeing: verdict or approval. Default: what the labels can tell."),
]
with_table = opt.flags_as(
    "table",
    {
        "background": opt.Background,
        "verdict_column": VerdictColumn,
        "include": Include,
        "column": opt.Column,
        "id_column": opt.IdColumn,
        "sheet": opt.Sheet,
        "encoding": opt.Encoding,
    },
)

_DATASET = "langsmith:"


def cases_from(source: str | None, background: list[Path] | None = None, **table: Any) -> "list[Case] | str":
    """The cases in a file, those recorded with `decide`, or else the name of a LangSmith dataset."""
    from ...documents.files import SUFFIXES
    from ...evals import read_cases, recorded_cases
    from .inputs import read_background

    # A mistyped file name must not be sent to LangSmith as a dataset's.
    is_file = source and (lexists(source) or Path(source).suffix.lower() in SUFFIXES or bool({"/", "\\"} & set(source)))
    if source and is_file and not source.startswith(_DATASET):
        notes = read_background(background, table.get("encoding"))
        return read_cases(source, background=notes, **table)
    if flag := next(iter(table), "background" if background else None):
        raise InputError(f"--{flag.replace('_', '-')} is for a file, and none was named. Name one, or leave it out.")
    return recorded_cases() if source is None else source.removeprefix(_DATASET)


class CaseProgress:
    """A line on stderr for each answer."""

    def __init__(self) -> None:
        self.exit_code, self._done = 0, Counter[str]()

    def on_answer(self, system: str, case_id: str, answer: dict[str, Any]) -> None:
        self._done[system] += 1
        if answer["error"]:
            self.exit_code = max(self.exit_code, MODEL_FAILED if answer["model_failed"] else BAD_INPUT)
        line = f"[{system} {self._done[system]}] {case_id}: {answer['error'] or answer['verdict']}"
        say(line, "red" if answer["error"] else "")
