"""What models have read in pictures, kept in the cache by each picture's bytes so that none is paid for twice."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..debate.notices import Notice
from ..debate.pictures import Reading, key_of, pictures_in
from ..documents.omissions import listing, quoted
from ..models.config.folders import cache_folder


def file_of(key: str) -> Path:
    return cache_folder() / "pictures" / f"{key}.json"


def kept(key: str) -> Reading | None:
    with suppress(OSError, ValueError):  # one that is half written is not there yet
        return Reading.model_validate_json(file_of(key).read_bytes())
    return None


def forget(keys: Iterable[str]) -> None:
    for key in filter(str.isalnum, keys):  # a record may come from elsewhere
        with suppress(OSError):
            file_of(key).unlink()


def readings_for(text: str, notices: Sequence[Notice]) -> tuple[dict[str, str], list[Notice]]:
    """By key, what has been read of a text's pictures. Then the notices that still hold, with the unread pictures."""
    marked = pictures_in(text, notices)
    readings = {key: reading for key in marked if (reading := kept(key))}
    unread = {picture for key, picture in marked.items() if key not in readings}
    left: list[Notice] = []
    for notice in notices:
        own = [readings.get(key_of(picture)) for picture in notice.pictures]
        if not own or None in own:
            left.append(notice.model_copy(update={"pictures": tuple(filter(unread.__contains__, notice.pictures))}))
        elif unclear := [quoted(reading.doubt) for reading in own if reading and reading.doubt]:
            said = f"{notice.text} A model has read them since, but could not make out: {listing(unclear)}."
            left.append(Notice(text=said, kind="unread", part=notice.part))
    return {key: reading.text for key, reading in readings.items()}, left
