"""`counterpoint desk`."""

import threading
import webbrowser
from typing import Annotated

from typer import Option

from . import options as opt
from .output import logging_to, out, print_line


@opt.with_settings
def desk(
    *,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond this machine, it needs COUNTERPOINT_TOKENS.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8400,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name that people reach the desk by. Repeatable.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in your browser, when run from a terminal.")] = True,
    daily_cost: Annotated[
        float | None, Option(metavar="DOLLARS", help="The limit for all of a day's debates, in US dollars.")
    ] = None,
    concurrency: opt.Concurrency = None,
    settings: opt.Given,
    background: opt.Background = None,
    exclude: opt.Exclude = None,
    log: opt.Log = None,
    log_text: opt.LogText = False,
) -> None:
    """Open a web page to hand in proposals and decide on them.

    \b
    Examples:
      counterpoint desk --model gpt-6.2-sol --library handbook/ --precedents store
      counterpoint desk --host 0.0.0.0 --daily-cost 20 --exclude Email
    """
    from ..desk.app import DeskOptions, serve
    from .inputs import read_background

    def on_ready(address: str) -> None:
        print_line(f"The desk is at {address} (Ctrl+C stops it, and unfinished debates resume next time).")
        if browser and out.is_terminal:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    options = DeskOptions(
        settings=settings,
        host=host,
        port=port,
        other_names=allow_host or (),
        background=read_background(background, None),
        exclude=exclude or (),
        concurrency=concurrency,
        daily_cost=daily_cost,
    )
    with logging_to(log, log_text):
        serve(options, on_ready)
