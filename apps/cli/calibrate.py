"""`counterpoint calibrate`."""

from typing import Annotated, Any

import typer
from typer import Option

from ...debate.errors import InputError, StoreError
from . import labelled
from . import options as opt


@opt.with_settings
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
    background: opt.Background = None,
    verdict_column: labelled.VerdictColumn = None,
    include: labelled.Include = None,
    column: opt.Column = None,
    id_column: opt.IdColumn = None,
    sheet: opt.Sheet = None,
    encoding: opt.Encoding = None,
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
    from ...models.config.calibrations import calibration_file, calibration_setups
    from ...reports.evaluation import calibration_to_text
    from .output import ModelNotices, print_json, print_line, say, warn_unused

    table = {"column": column, "id_column": id_column, "sheet": sheet, "encoding": encoding}
    setup = Target(context=settings).describe()["setup"]
    outdated = [other for other in calibration_setups() if other != setup]
    if show or remove or remove_outdated:
        flag = "--list" if show else "--remove" if remove else "--remove-outdated"
        if source or dry_run or show + remove + remove_outdated > 1:
            raise InputError(f"{flag} takes no cases and no other action. Give it only the settings, such as --model.")
        fitting = {"match": match, "concurrency": concurrency, "verdict_column": verdict_column, "include": include}
        warn_unused(f"with {flag}", **table, **fitting, background=background)
        if show:
            return _print_list(setup, as_json)
        return _remove(setup, outdated, as_json) if remove else _remove_outdated(outdated, as_json)
    if outdated:
        say("These calibrations do not fit these settings. --remove-outdated removes them.", "yellow")
        for other in outdated:
            say(f"  {_line(_describe(other))}", "yellow")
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
        on_event=ModelNotices().on_event,
    )
    print_json(calibration) if as_json else print_line(calibration_to_text(calibration.model_dump()))
    in_force = f"In force for these models, prompts and settings: {calibration_file(calibration.setup)}"
    say("A dry run: no calibration was changed." if dry_run else in_force)
    raise typer.Exit(progress.exit_code)


def _describe(setup: str) -> dict[str, Any]:
    from ...models.config.calibrations import load_calibration

    try:
        calibration = load_calibration(setup)
    except StoreError as error:
        return {"setup": setup, "error": str(error)}
    return calibration.model_dump(include={"setup", "models", "created_at", "cases"}) if calibration else {}


def _line(about: dict[str, Any]) -> str:
    if "models" not in about:
        return about.get("error", "")
    return f"{about['setup']}  {about['created_at'][:10]}  {about['cases']} cases  {', '.join(about['models'])}"


def _print_list(setup: str, as_json: bool) -> None:
    from ...models.config.calibrations import calibration_setups
    from .output import print_json, print_line, say

    found = [_describe(other) | {"fits": other == setup} for other in calibration_setups()]
    if as_json:
        print_json(found)
    elif found:
        for about in found:
            print_line(f"{'in force' if about['fits'] else 'outdated'}  {_line(about)}")
    else:
        say("There is no calibration.")


def _remove(setup: str, outdated: list[str], as_json: bool) -> None:
    from ...models.config.calibrations import remove_calibration
    from .output import print_json, print_line

    if not remove_calibration(setup):
        fix = " --list shows those of other settings, and --remove-outdated removes them." if outdated else ""
        raise InputError(f"These settings have no calibration.{fix}")
    print_json({"removed": setup}) if as_json else print_line("The calibration was removed.")


def _remove_outdated(outdated: list[str], as_json: bool) -> None:
    from ...models.config.calibrations import remove_calibration
    from .output import print_json, print_line

    removed = [setup for setup in outdated if remove_calibration(setup)]
    print_json({"removed": removed}) if as_json else print_line(f"Outdated calibrations removed: {len(removed)}.")


def _share(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"{text!r} is not a share. Write it as 0.95 or 95%.") from None
    return number / 100 if text.endswith("%") or number > 1 else number
