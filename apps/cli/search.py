"""`counterpoint search`."""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from ...debate.errors import InputError, ModelError
from . import options as opt
from .output import print_json, print_line, say


def search(
    query: Annotated[str, Argument(metavar="QUERY", help="What to look for, in any language.")],
    library: Annotated[
        list[str] | None, Option(metavar="PATH", help="A folder or file. Repeatable. Default: the `library` setting.")
    ] = None,
    library_exclude: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Files to leave out of the library. Repeatable.")
    ] = None,
    top: Annotated[int, Option(min=1, max=1000, metavar="N", help="How many passages to show.")] = 5,
    embedder: Annotated[
        str | None, Option(metavar="MODEL", help="The embedding model, or off to go by wording alone.")
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Show the passages that a debater would find in the library.

    \b
    Example:
      counterpoint search "notice period of the carrier" --library handbook/ --top 3
    """
    from ...debate.settings import Settings
    from ...evidence.embedder import embedder as load_embedder
    from ...evidence.library import exclusions, open_library
    from ...models.config.load import load_config

    if not query.strip():
        raise InputError("The query is empty. Say what to look for.")
    given: dict[str, Any] = {"library": library, "library_exclude": library_exclude, "embedder": embedder}
    config = load_config()
    settings = config.resolve(Settings(**{name: value for name, value in given.items() if value}))
    exclude = exclusions(settings, config.path)
    model = None if settings.embedder == "off" else load_embedder(settings.embedder)
    try:
        opened = open_library(settings.library, model, say, exclude=exclude)
        found = opened.search(query, top)
    except ModelError as error:
        say(f"Warning: {error} The search went by wording alone.", "yellow")
        opened = open_library(settings.library, None, say, exclude=exclude)
        found = opened.search(query, top)
    for name, gap in opened.gaps.items():
        say(f"Warning: {name}: {gap.cause}", "yellow")
    if as_json:
        print_json([asdict(passage) for passage in found])
        return
    if not found:
        say("No passage has any of those words.")
    for number, passage in enumerate(found, 1):
        place = [passage.heading, passage.page and f"page {passage.page}", passage.row and f"row {passage.row}"]
        place.append(passage.line and f"line {passage.line}")
        print_line(f"{number}. " + ", ".join(str(part) for part in (passage.source, *place) if part))
        for line in passage.text.splitlines():
            print_line(f"   {line}")
