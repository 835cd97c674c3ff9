"""`counterpoint calibrate`."""

from typing import Annotated

import typer
from typer import Option

from ..debate.errors import InputError
from . import labelled
from . import options as opt


@opt.with_settings
def calibrate(
    source: labelled.Source = None,
    *,
    agreement: Annotated[str, Option(help="What you ask of decisions that nobody reviews: 0.95 or 95%.")] = "95%",
    certainty: Annotated[str, Option(help="How sure it must be that they reach it.")] = "95%",
    dry_run: Annotated[bool, Option("--dry-run", help="Report it, and do not put it in force.")] = False,
    remove: Annotated[bool, Option("--remove", help="Remove the calibration of these settings.")] = False,
    as_json: opt.AsJson = False,
    match: labelled.Match = None,
    concurrency: opt.Concurrency = None,
    settings: opt.Given,
    background: opt.Background = None,
    verdict_column: labelled.VerdictColumn = None,
    include: labelled.Include = None,
    column: opt.Column = None,
    id_column: opt.IdColumn = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
) -> None:
    """Fit confidence to your team's decisions, and find which need no person."""
    from ..config.calibrations import calibration_file, remove_calibration
    from ..evals import calibrate as fit_to
    from ..evals.decisions import describe_setup
    from ..reports.evaluation import calibration_to_text
    from .output import print_json, print_line, say

    if remove:
        if source or dry_run:
            raise InputError("--remove takes no cases and no --dry-run. Give it only the settings, such as --model.")
        if not remove_calibration(setup := describe_setup(settings, None)["setup"]):
            raise InputError("These settings have no calibration. Give the --model and others that it was made with.")
        return print_json({"removed": setup}) if as_json else print_line("The calibration was removed.")
    table = {"column": column, "id_column": id_column, "sheet": sheet, "encoding": encoding}
    progress = labelled.CaseProgress()
    calibration = fit_to(
        labelled.cases_from(source, background, verdict_column=verdict_column, include=include, **table),
        agreement=_share(agreement),
        certainty=_share(certainty),
        context=settings,
        match=match,
        concurrency=concurrency,
        save=not dry_run,
        on_answer=progress.on_answer,
        on_event=progress.on_event,
    )
    print_json(calibration) if as_json else print_line(calibration_to_text(calibration.model_dump()))
    in_force = f"In force for these models, prompts and settings: {calibration_file(calibration.setup)}"
    say("A dry run: no calibration was changed." if dry_run else in_force)
    raise typer.Exit(progress.exit_code)


def _share(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"{text!r} is not a share. Write it as 0.95 or 95%.") from None
    return number / 100 if text.endswith("%") or number > 1 else number
