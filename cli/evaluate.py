"""`counterpoint eval`."""

import typer

group = typer.Typer(help="Measure the product on labelled data.", no_args_is_help=True, rich_markup_mode=None)


def register(app: typer.Typer) -> None:
    app.add_typer(group, name="eval")
