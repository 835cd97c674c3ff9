"""`counterpoint calibrate`."""

from typing import Annotated, Any

import typer
from typer import Option

from ...debate.errors import InputError, StoreError
from . import labelled
from . import options as opt
from .output import ModelNotices, print_json, print_line, say


@opt.with_settings
@labelled.with_table
def calibrate(
    source: labelled.Source = None,
    *,
    agreement: Annotated[
        str, Option(metavar="SHARE", help="What you ask of decisions that nobody reviews: 0.95 or 95%.")
    ] = "95%",
    certainty: Annotated[str, Option(metavar="SHARE", help="How sure it must be that they reach it.")] = "95%",
    dry_run: Annotated[bool, Option("--dry-run", help="Report it, and do not put it in force.")] = False,
    remove: Annotated[bool, Option("--remove", help="Remove the calibration of these settings.")] = False,
    remove_outdated: Annotated[
        bool, Option("--remove-outdated", help="Remove every calibration that does not fit these settings.")
    ] = False,
    show: Annotated[bool, Option("--list", help="List the calibrations, and which one fits these settings.")] = False,
    as_json: opt.AsJson = False,
    match: labelled.Match = None,
    concurrency: opt.Concurrency = None,
    settings: opt.Given,
    table: opt.Given,
) -> None:
    """Fit confidence to your team's own decisions.

    It also finds the confidence above which a decision needs no person.

    \b
    Examples:
      counterpoint calibrate decided.csv --agreement 95%
      counterpoint calibrate --list
      counterpoint calibrate --remove-outdated
    """
    from ...evals import Target
    from ...evals import calibrate as fit_to
    from ...models.config.calibrations import calibration_file, calibration_setups, remove_calibration
    from ...reports.evaluation import calibration_to_text

    setup = Target(context=settings).describe()["setup"]
    outdated = [other for other in calibration_setups() if other != setup]
    if actions := show + remove + remove_outdated:
        if source or table or match or concurrency or dry_run or actions > 1:
            raise InputError("--list, --remove and --remove-outdated each take only the settings, such as --model.")
        if show:
            return _print_list(setup, as_json)
        removed = [one for one in ([setup] if remove else outdated) if remove_calibration(one)]
        if remove and not removed:
            raise InputError("These settings have no calibration. --list shows those of other settings.")
        return print_json({"removed": removed}) if as_json else print_line(f"Calibrations removed: {len(removed)}.")
    if outdated:
        say("Some calibrations do not fit these settings. --list shows them, and --remove-outdated removes them.")
    progress = labelled.CaseProgress()
    calibration = fit_to(
        labelled.cases_from(source, **table),
        agreement=_share(agreement),
        certainty=_share(certainty),
        context=settings,
        match=match,
        concurrency=concurrency,
        save=not dry_run,
        on_answer=progress.on_answer,
        on_event=ModelNotices().on_event,
    )
    print_json(calibration) if as_json else print_line(calibration_to_text(calibration.model_dump()))
    in_force = f"In force for these models, prompts and settings: {calibration_file(calibration.setup)}"
    say("A dry run: no calibration was changed." if dry_run else in_force)
    raise typer.Exit(progress.exit_code)


def _print_list(fitting: str, as_json: bool) -> None:
    from ...models.config.calibrations import calibration_setups, load_calibration

    listed: list[dict[str, Any]] = []
    lines: list[str] = []
    for setup in calibration_setups():
        try:
            if not (one := load_calibration(setup)):
                continue
            about = one.model_dump(include={"models", "created_at", "cases"})
            line = f"{setup}  {one.created_at[:10]}  {one.cases} cases  {', '.join(one.models)}"
        except StoreError as error:
            about, line = {"error": str(error)}, str(error)
        listed.append({"setup": setup, "fits": setup == fitting, **about})
        lines.append(f"{'in force' if setup == fitting else 'outdated'}  {line}")
    print_json(listed) if as_json else print_line("\n".join(lines) or "There is no calibration.")


def _share(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"{text!r} is not a share. Write it as 0.95 or 95%.") from None
    return number / 100 if text.endswith("%") or number > 1 else number
