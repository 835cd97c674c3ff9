"""`counterpoint doctor` and `counterpoint trust`."""

import json

import typer

from . import options as opt
from .output import print_json, print_line


@opt.with_settings
def doctor(*, settings: opt.Given, as_json: opt.AsJson = False) -> None:
    """Check the settings and the models.

    It shows the settings in force, and tries each model with one small call.

    \b
    Example:
      counterpoint doctor --model gpt-6.2-sol
    """
    from ...runs.doctor import diagnose

    found = diagnose(settings)
    if as_json:
        print_json(found)
    else:
        for name, setting in found.settings.items():
            if setting.value not in (None, [], {}):
                print_line(f"{name} = {json.dumps(setting.value, ensure_ascii=False)}  ({setting.source})")
        print_line("")
        for check in found.checks:
            print_line(f"{'ok' if check.ok else 'FAILED'}  {check.name}: {check.detail}")
            for warning in check.warnings:
                print_line(f"WARNING  {check.name}: {warning}")
    raise typer.Exit(max(check.exit_code for check in found.checks))


def trust() -> None:
    """Trust the counterpoint.toml in this folder.

    Until then it cannot name an address, a key, a price, a model to download, or files outside this folder.
    Read it first. After any edit it is untrusted again.

    \b
    Example:
      counterpoint trust
    """
    from ...models.config.load import trust_current_folder

    allowed = trust_current_folder()
    print_line("Trusted counterpoint.toml, until it is edited.")
    for risk in allowed:
        print_line(f"It {risk}.")
