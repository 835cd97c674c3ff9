"""Calibrations on disk: one JSON file for each setup, in the data folder."""

import json
import secrets
from pathlib import Path

from ...debate.calibration import CALIBRATION_VERSION, Calibration, calibrated, uncalibrated
from ...debate.errors import StoreError
from ...debate.record import Decision, Record
from ...debate.state import Json
from .folders import data_folder


def calibration_file(setup: str) -> Path:
    return data_folder() / "calibrations" / f"{setup}.json"


def calibration_setups() -> list[str]:
    """The setups that have a calibration's file, whether or not it can be read."""
    return sorted(file.stem for file in (data_folder() / "calibrations").glob("*.json"))


def load_calibration(setup: str) -> Calibration | None:
    file = calibration_file(setup)
    try:
        stored = json.loads(file.read_bytes())
        if stored["format_version"] > CALIBRATION_VERSION:
            raise StoreError(f"The calibration {file} was written by a newer Counterpoint. Upgrade this one.")
        if (calibration := Calibration.model_validate(stored)).setup == setup:
            return calibration
        problem = "was made with other models or prompts"
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise StoreError(f"The calibration {file} cannot be read: {error.strerror}. Check its permissions.") from None
    except (ValueError, KeyError, TypeError):
        problem = "is damaged"
    raise StoreError(f"The calibration {file} {problem}. Delete it, then run `counterpoint calibrate` again.")


def save_calibration(calibration: Calibration) -> None:
    file = calibration_file(calibration.setup)
    try:
        data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        file.parent.mkdir(exist_ok=True)
        draft = file.with_suffix(f".{secrets.token_hex(4)}.part")
        draft.write_text(calibration.model_dump_json(indent=2), "utf-8")
        draft.replace(file)
    except OSError as error:
        raise StoreError(f"Cannot write {file}: {error.strerror}. Check the disk and the permissions.") from None


def remove_calibration(setup: str) -> bool:
    """Remove a setup's calibration, and tell whether there was one."""
    file = calibration_file(setup)
    try:
        file.unlink()
    except FileNotFoundError:
        return False
    except OSError as error:
        raise StoreError(f"Cannot remove {file}: {error.strerror}. Check the permissions.") from None
    return True


def with_calibration(decision: Decision, setup: str) -> Decision:
    """The decision under its setup's calibration, or with a request for a person if only others exist."""
    if not decision.verdict:
        return decision
    return calibrated(decision, load_calibration(setup), bool(calibration_setups()))


def recalibrated(stored: Json) -> Json:
    """A stored record under the calibration of today, whichever one it was made under."""
    record = Record.model_validate(stored)
    decision = with_calibration(uncalibrated(record), record.setup)
    return stored | {"decision": decision.model_dump(mode="json")}
