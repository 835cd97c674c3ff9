"""At intake, a model that can see reads each picture of the input and the library that none has read before."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import AsyncFileLock
from pydantic import TypeAdapter

from ..debate.errors import InputError, ModelError
from ..debate.notices import Notice
from ..debate.pictures import is_only_pictures, key_of, pictures_in
from ..debate.state import Debate, Speaker
from ..debate.subject import DebateInput
from ..documents.evidence import read_passages
from ..evidence.library import identities_under_review
from ..evidence.readings import file_of, kept, readings_for
from ..models.budget import Budget
from ..models.caller import Overflow, Voice, ask, journalled
from ..models.loop import all_of, in_thread
from ..prompts.pictures import transcription
from .run import Run
from .services import Services, too_small

_FILES_AT_ONCE = 4
_MOST_FAILURES = 8
"""After so many, the model is taken to be down or the budget to be spent, and the rest wait for a later debate."""
_USUAL_READING = "A line of a scanned page has about this many words in it, or a few more than that.\n" * 30
_KEYS = TypeAdapter(list[str])
_FIX = "Choose a model that can see (for a server of your own, set `sees = true`), or hand in the text."


def with_pictures_read(given: DebateInput) -> DebateInput:
    """The input with the readings that are in the cache, and with only the notices that still hold. Blocks."""
    readings, notices = readings_for(_texts(given), given.notices)
    return _with(given, readings).model_copy(update={"notices": notices})


def as_if_read(given: DebateInput) -> DebateInput:
    """For estimates: the input with a page of words for each picture that is still to be read."""
    return _with(given, dict.fromkeys(pictures_in(_texts(given), given.notices), _USUAL_READING))


def unread_pictures(given: DebateInput, run: Run, notify: Callable[[str], None]) -> list[str]:
    """The keys of the pictures that would be read for this input. Blocks."""
    in_library = (key for keys in _in_library(given, run, notify).values() for key in keys)
    return list(dict.fromkeys([*pictures_in(_texts(given), given.notices), *in_library]))


def _in_library(given: DebateInput, run: Run, notify: Callable[[str], None]) -> dict[Path, list[str]]:
    return run.library(identities_under_review(given), None, notify).pictures if run.settings.library else {}


async def read_pictures(
    given: DebateInput, keys: list[str], speaker: Speaker, budget: Budget, services: Services
) -> list[Notice]:
    """Put the pictures' readings in the cache, the input's first. Returns a notice if that failed for any."""
    run, errors = services.run, list[str]()
    voice = await in_thread(services.speak_as, speaker, budget)
    voice.models = [(endpoint, price) for endpoint, price in voice.models if endpoint.traits.sees]

    async def read(key: str, picture: str) -> None:
        try:
            if len(errors) < _MOST_FAILURES:
                await _read_once(key, picture, voice, budget)
        except (ModelError, Overflow) as error:
            errors.append(str(error) or too_small(speaker, voice.window))

    async def read_file(path: Path) -> None:
        pictures = await in_thread(_pictures_of, path) if len(errors) < _MOST_FAILURES else []
        await all_of(read(key_of(picture), picture) for picture in pictures)

    async def listed() -> list[str]:
        return keys

    # A resumed debate finds readings in the cache that it paid for, and must still count them.
    for key in await services.once("pictures", _KEYS, listed):
        await journalled(voice, transcription(key, None), budget)
    if keys:
        services.notify(f"Pictures and scanned pages to read: {len(keys)}.")
        await all_of(read(*one) for one in pictures_in(_texts(given), given.notices).items())
        await all_of(map(read_file, await in_thread(_in_library, given, run, services.notify)), _FILES_AT_ONCE)
    return [Notice(text=f"Some pictures could not be read: {error}", kind="unavailable") for error in errors[:1]]


def _pictures_of(path: Path) -> list[str]:
    with suppress(InputError):  # it has just changed, which the library will tell
        return [picture for notice in read_passages(path, recall=readings_for)[1] for picture in notice.pictures]
    return []


async def _read_once(key: str, picture: str, voice: Voice, budget: Budget) -> None:
    """A debate that finds another reading the same picture, in any process, waits for that reading."""
    file, seconds = file_of(key), budget.seconds_left
    try:
        await in_thread(lambda: file.parent.mkdir(mode=0o700, parents=True, exist_ok=True))  # it holds documents' text
        async with AsyncFileLock(file.with_suffix(".lock"), -1 if math.isinf(seconds) else max(seconds, 0)):
            if not await in_thread(kept, key):
                reading = await ask(voice, transcription(key, picture), budget)
                await in_thread(file.write_text, reading.model_dump_json(), "utf-8")
    except TimeoutError:
        raise ModelError("Another debate was still reading one at the deadline.") from None
    except OSError as error:
        raise InputError(
            f"What is read in pictures cannot be kept: {error.strerror}. Set COUNTERPOINT_CACHE to a local folder "
            "that can be written and has room."
        ) from None


def refuse_only_pictures(debate: Debate, failures: list[Notice]) -> None:
    """A proposal of which nothing was read cannot be judged."""
    own = [passage for passage in debate.passages if passage.source == debate.job.subject]
    if is_only_pictures(line for passage in own for line in passage.text.splitlines()):
        causes = " ".join(notice.text for notice in failures or debate.notices)
        if failures:
            raise ModelError(f"The {debate.job.subject} has only pictures. {causes}")
        raise InputError(f"The {debate.job.subject} is scanned, or has only pictures. {causes} {_FIX}")


def _texts(given: DebateInput) -> str:
    return "\n".join(filter(None, [given.proposal, given.motion, given.background]))


def _with(given: DebateInput, readings: dict[str, str]) -> DebateInput:
    provenance = given.provenance.model_copy(update={"readings": given.provenance.readings | readings})
    return given.model_copy(update={"provenance": provenance})
