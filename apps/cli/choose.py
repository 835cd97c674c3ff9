"""`counterpoint choose`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...debate.errors import InputError
from . import options as opt
from .output import ModelNotices, check_reports, out, print_json, say, write_report


@opt.with_settings
def choose(
    files: Annotated[list[Path], Argument(metavar="FILE", help="The options: a file or a folder for each.")],
    *,
    brief: Annotated[Path | None, Option(metavar="FILE", help="What the options are for.")] = None,
    max_cost: Annotated[
        float | None, Option(metavar="DOLLARS", help="The limit for the whole choice, in US dollars.")
    ] = None,
    settings: opt.Given,
    as_of: opt.AsOf = None,
    encoding: opt.Encoding = None,
    as_json: opt.AsJson = False,
    html: opt.Html = None,
    fresh: opt.Fresh = False,
) -> None:
    """Choose among bids or plans for one job.

    \b
    Examples:
      counterpoint choose a.pdf b.docx c.md --brief job.md --library handbook/ --html choice.html
    """
    from ...debate.choice import Choice
    from ...reports.choice import choice_html
    from ...reports.terminal import Printout
    from ...runs.choices import choose as choose_among
    from ...runs.protocols import Withheld
    from .inputs import read_background, read_proposal

    inputs = [*files, *filter(None, [brief])]
    check_reports(html, as_json=as_json, inputs=inputs)
    if len({path.resolve() for path in files}) < len(files):
        raise InputError("One file is named twice. Name each option once.")
    are_names_unique = len({path.name for path in files}) == len(files)
    options = {path.name if are_names_unique else str(path): read_proposal([path], encoding) for path in files}
    say("Reviewing each option, and then comparing them.", "dim")
    choice = choose_among(
        options,
        brief=read_background([brief] if brief else None, encoding),
        context=settings,
        as_of=as_of,
        max_cost=max_cost,
        fresh=fresh,
        on_event=ModelNotices().on_event,
        withheld=Withheld([path for path in (*inputs, html) if path and path != opt.STREAM]),
    )
    if as_json:
        print_json(choice)
    elif html != opt.STREAM:
        out.print(Printout("choice.md", choice=Choice.model_validate(choice)))
    if html:
        write_report(html, choice_html(choice))
